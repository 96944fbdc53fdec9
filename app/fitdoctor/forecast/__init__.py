"""What real outcomes say: where a run is going, what a change to it would give, and how far more data lowers an error.

Errors in, errors out, lower being better. The fitted numbers come from scripts/; docs/accuracy.md gives their record.
"""
