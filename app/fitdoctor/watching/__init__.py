"""Runs that are still training: when to look, what is worth saying, and whether to stop."""
