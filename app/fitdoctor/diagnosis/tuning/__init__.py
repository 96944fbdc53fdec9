"""The next run: values.py knows settings, trials.py the runs that were made, and planning.py what is left to try."""
