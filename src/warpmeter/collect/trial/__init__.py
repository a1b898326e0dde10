"""Trials: runs of a program with fixes patched in, timed with no tracing, behind a shield."""
