"""Durable running of decompositions and floors: the only code that knows the database."""
