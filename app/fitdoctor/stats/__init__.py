"""How far chance can move a score: intervals, differences, metrics from examples, and slices.

Everything here works on losses, for which lower is better. Only scipy.special is used, and it is imported late:
scipy.stats and sklearn.metrics each take longer to load than a whole comparison takes.
"""
