"""The verdict, a row a launch."""
