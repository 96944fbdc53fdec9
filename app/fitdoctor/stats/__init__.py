"""Scores as errors, and how far chance can move them: intervals, trends, differences, metrics from examples, slices.

Past scale.py, everything here works on errors, for which lower is better. It needs nothing but numpy.
"""
