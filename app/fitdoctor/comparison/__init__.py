"""Whether a change made a model worse, by more than seeds, folds or examples explain."""

from fitdoctor.comparison.logs import compare_logs, side_bytes
from fitdoctor.comparison.scores import compare
from fitdoctor.comparison.sequence import compare_runs

__all__ = ["compare", "compare_logs", "compare_runs", "side_bytes"]
