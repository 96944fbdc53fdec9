"""What real outcomes say: how far more data lowers an error, and which way to turn a model's capacity.

Errors in, errors out, 0 being perfect. The fitted numbers come from scripts/; docs/accuracy.md gives their record.
"""
