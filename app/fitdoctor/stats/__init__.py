"""Scores as errors, and how far chance can move them: intervals, trends, differences, metrics from examples, slices.

Past scale.py, everything here works on errors, for which lower is better. Only scipy.special is used, and it is
imported late: scipy.stats and sklearn.metrics each take longer to load than a whole comparison takes.
"""
