"""Tells why a model fails and what to do next."""
