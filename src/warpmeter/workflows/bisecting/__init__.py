"""Finds the commit or the CUDA release that changed a quantity, and what changed in it."""
