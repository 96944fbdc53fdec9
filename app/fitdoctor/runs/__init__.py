"""Runs and experiments: what every input is converted to, once.

experiment.py gathers runs into seeds and picks the one to judge. from_log.py and from_request.py make each run, and
ask pairing.py which series is judged, alignment.py for its points, restarts.py for their order, and checkpoint.py
which one was kept.
"""
