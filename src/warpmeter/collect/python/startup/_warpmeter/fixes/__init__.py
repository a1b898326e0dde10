"""The fixes that warpmeter brings, one a file. docs/try.md says what such a file defines."""
