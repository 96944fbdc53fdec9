"""Durable running of decompositions: the only code that knows the database."""
