"""Which launches get exact counters or regions, and what those passes need."""
