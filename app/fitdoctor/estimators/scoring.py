"""Any of scikit-learn's scorers, or a metric by fitdoctor's name for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.quoting import quoted

# scikit-learn's scorers of these take the label 1 for the positive class, and fail where there is none.
_OF_ONE_CLASS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
}
_FOR_MANY_CLASSES = {
    "roc_auc": "roc_auc_ovr",
    "f1": "f1_macro",
    "precision": "precision_macro",
    "recall": "recall_macro",
}


class Scorer(NamedTuple):
    name: str
    """Under which a higher score is better."""
    score: Callable[[Any, Any, Any], float]
    sign: int = 1
    """-1 where the user named the loss itself, and so writes a target as a loss."""


def scorer_for(metric: Any, y: Any, is_labelled: bool) -> Scorer:
    classes, counts = np.unique(y, return_counts=True) if is_labelled else ((), ())
    if callable(metric):
        return Scorer("score", metric)
    metric = metric or (
        "neg_root_mean_squared_error" if not is_labelled else "roc_auc" if len(classes) == 2 else "accuracy"
    )
    name, sign = _known_as(str(metric))
    name = _FOR_MANY_CLASSES.get(name, name) if len(classes) > 2 else name
    if name in _OF_ONE_CLASS and len(classes) == 2 and 1 not in list(classes):
        function, method = _OF_ONE_CLASS[name]
        return Scorer(name, metrics.make_scorer(function, response_method=method, pos_label=classes[np.argmin(counts)]))
    return Scorer(name, metrics.get_scorer(name), sign)


def _known_as(metric: str) -> tuple[str, int]:
    names = sorted(metrics.get_scorer_names(), key=len)
    if metric in names:
        return metric, 1
    for wanted, sign in ((find_metric(metric), 1), (find_metric(f"neg_{metric}"), -1)):
        if wanted and (name := next((name for name in names if find_metric(name) == wanted), None)):
            return name, sign
    raise InputError(f"metric: scikit-learn has no scorer for {quoted(metric)}. Pass one from make_scorer.")


class Decided(ClassifierMixin, BaseEstimator):
    """A classifier's probabilities for the scored rows, so that each threshold costs no further prediction."""

    def __init__(self, classes: Any, probabilities: Any, threshold: float) -> None:
        self.classes_, self.probabilities, self.threshold = classes, probabilities, threshold

    def predict(self, _: Any) -> Any:
        return self.classes_[(self.probabilities[:, 1] >= self.threshold).astype(int)]

    def predict_proba(self, _: Any) -> Any:
        return self.probabilities
