"""Starts a program with the collector in it, and sees each execution to its end."""
