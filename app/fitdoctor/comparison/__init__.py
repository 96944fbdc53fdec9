"""Whether a change made a model worse, by more than seeds, folds or examples explain. Every comparison is made here.

steps.py measures one difference, groups.py and versions.py two groups of runs or two sets of examples, measured.py says
which of that decides, and answer.py gives the gate and the words.
"""

from fitdoctor.comparison.groups import compare

__all__ = ["compare"]
