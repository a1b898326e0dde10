"""A job on several nodes: a warpmeter on each writes a part, and the parts become one run."""
