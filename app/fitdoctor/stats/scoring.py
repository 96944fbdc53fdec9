"""Metrics from one row per example, with scikit-learn's definitions.

Each metric is turned into one loss per example, whose mean gives the score, so that intervals, paired differences
and slices work alike for all of them. A metric that is no mean, such as f1, gives each example its influence: by
how much the score would change if that example weighed more. For roc_auc that is DeLong's method.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.stats.intervals import Floats

Classes = NDArray[np.intp]
Rows = NDArray[Any]
"""A mask, or the places of rows."""

# As in scikit-learn: keeps the logarithm of a probability of 0, and a share of a label of 0, finite.
_TINY = float(np.finfo(float).eps)
# By Hanley and McNeil's formula, an area under a curve is about as sure as a share of this many times the rarer class.
_TRIALS_PER_RARE_EXAMPLE = 3


def _itself(loss: float) -> float:
    return loss


def _complement(loss: float) -> float:
    return 1 - loss


@dataclass(frozen=True)
class Scored:
    losses: Floats
    to_score: Callable[[float], float] = _itself
    """From a mean loss to the metric. It either always rises or always falls."""
    is_rate: bool = False
    """Whether the mean loss lies between 0 and 1."""
    is_mean: bool = True
    """Whether the losses of some of the examples give the metric on those."""
    most_trials: float = math.inf
    """A perfect recall of six positives is no surer for a thousand negatives beside them."""

    @property
    def score(self) -> float:
        return self.to_score(float(self.losses.mean()))


def _from_influence(score: float, influence: Floats, most_trials: float = math.inf, is_rate: bool = True) -> Scored:
    return Scored(1 - score - (influence - influence.mean()), _complement, is_rate, False, most_trials)


@dataclass(frozen=True)
class Classified:
    label: Classes
    prediction: Classes | None
    probability: Floats | None
    """Of the positive class, or with one column for each class. A ranking needs no more than their order."""
    classes: int
    positive: int | None
    """The class that the score is about. Without one, the classes are averaged."""
    are_probabilities: bool = True
    """False for scores that only rank the examples, such as logits."""
    is_thresholded: bool = False
    """No class was predicted: it was taken from the probability of one of two."""
    columns: Classes = field(default_factory=lambda: np.empty(0, np.intp))
    """For a table of probabilities: the column of each class."""

    def __getitem__(self, rows: Rows) -> Self:
        return replace(
            self,
            label=self.label[rows],
            prediction=None if self.prediction is None else self.prediction[rows],
            probability=None if self.probability is None else self.probability[rows],
        )

    def dummy(self, seen: Self) -> Self:
        """What a model would predict that knows only how common each class was among `seen`."""
        rows, shares = len(self.label), np.bincount(seen.label, minlength=self.classes) / len(seen.label)
        probability: Floats | None = None
        if self.probability is not None:
            is_table = self.probability.ndim == 2
            prior = np.bincount(self.columns, shares, self.probability.shape[1]) if is_table else shares[self.positive]
            probability = np.broadcast_to(np.asarray(prior, float), self.probability.shape)
        return replace(self, prediction=np.full(rows, shares.argmax()), probability=probability)


@dataclass(frozen=True)
class Regressed:
    label: Floats
    prediction: Floats

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, label=self.label[rows], prediction=self.prediction[rows])

    def dummy(self, seen: Self) -> Self:
        return replace(self, prediction=np.full(len(self.label), seen.label.mean()))


@dataclass(frozen=True)
class Graded:
    """Examples that come with their score."""

    grade: Floats

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, grade=self.grade[rows])


Outcomes = Classified | Regressed | Graded
Scorer = Callable[[Any], Scored | None]
"""Gives None where the metric is not defined, as roc_auc is not on one class."""


def mean_grade(graded: Graded, higher_is_better: bool, is_rate: bool) -> Scored:
    if not higher_is_better:
        return Scored(graded.grade, is_rate=is_rate)
    return Scored(1 - graded.grade, _complement, is_rate=True) if is_rate else Scored(-graded.grade, operator.neg)


# Predicted classes


def _mistakes(rows: Classified, to_score: Callable[[float], float]) -> Scored:
    return Scored((rows.label != rows.prediction).astype(float), to_score, is_rate=True)


def _counts(rows: Classified) -> tuple[Classes, NDArray[np.bool_], Floats, Floats, Floats]:
    """The predictions and which are right; and for each class the shares of hits, of labels and of predictions."""
    assert rows.prediction is not None
    right = rows.label == rows.prediction
    hits, labelled, predicted = (
        np.bincount(classes, minlength=rows.classes) / len(right)
        for classes in (rows.label[right], rows.label, rows.prediction)
    )
    return rows.prediction, right, hits, labelled, predicted


def _hit_rate(rows: Classified, recall_weight: float, average: str = "") -> Scored | None:
    """Each class's hits over a mix of its labels and its predictions: recall at a weight of 1, precision at 0."""
    if average == "micro":
        return _mistakes(rows, _complement)
    prediction, right, hits, labelled, predicted = _counts(rows)
    if average == "weighted":
        weights = labelled
    elif average or rows.positive is None:
        counted = labelled > 0 if average == "labelled" else labelled + predicted > 0
        weights = counted / counted.sum()
    else:
        weights = (np.arange(rows.classes) == rows.positive).astype(float)
        if not labelled[rows.positive] and (recall_weight == 1 or not predicted[rows.positive]):
            return None
    base = recall_weight * labelled + (1 - recall_weight) * predicted
    inverse = np.divide(1, base, out=np.zeros(rows.classes), where=base > 0)
    rates = hits * inverse
    per_hit, per_base = weights * inverse, weights * inverse * rates
    influence = right * per_hit[rows.label] - recall_weight * per_base[rows.label]
    influence -= (1 - recall_weight) * per_base[prediction]
    if average == "weighted":
        influence += rates[rows.label]
    most_trials = len(right) / max(float(weights @ per_hit) * max(recall_weight, 1 - recall_weight), 1.0)
    return _from_influence(float(weights @ rates), influence, most_trials if per_hit.any() else 1.0)


def _specificity(rows: Classified) -> Scored | None:
    if rows.positive is None or rows.prediction is None:
        return None
    label, prediction = ((classes == rows.positive).astype(np.intp) for classes in (rows.label, rows.prediction))
    return _hit_rate(Classified(label, prediction, None, 2, positive=0), recall_weight=1)


def _agreement(rows: Classified, is_kappa: bool) -> Scored:
    """Cohen's kappa and Matthews' coefficient are both the agreement beyond chance, over different scales."""
    prediction, right, hits, labelled, predicted = _counts(rows)
    chance = float(labelled @ predicted)
    chance_influence = predicted[rows.label] + labelled[prediction]
    label_mix, prediction_mix = 1 - float(labelled @ labelled), 1 - float(predicted @ predicted)
    scale = 1 - chance if is_kappa else math.sqrt(max(label_mix * prediction_mix, 0.0))
    if scale <= _TINY:
        return _from_influence(0.0, np.zeros(len(right)), is_rate=False)
    shrinking = (
        chance_influence / scale
        if is_kappa
        else labelled[rows.label] / label_mix + predicted[prediction] / prediction_mix
    )
    score = (float(hits.sum()) - chance) / scale
    return _from_influence(score, (right - chance_influence) / scale + score * shrinking, is_rate=False)


# Probabilities


def _of_true_class(rows: Classified) -> Floats:
    assert rows.probability is not None
    if rows.probability.ndim == 1:
        return np.where(rows.label == rows.positive, rows.probability, 1 - rows.probability)
    return rows.probability[np.arange(len(rows.label)), rows.columns[rows.label]]


def _log_loss(rows: Classified, to_score: Callable[[float], float] = _itself) -> Scored:
    return Scored(-np.log(_of_true_class(rows).clip(_TINY, 1 - _TINY)), to_score)


def _brier(rows: Classified) -> Scored:
    assert rows.probability is not None
    true = _of_true_class(rows)
    if rows.probability.ndim == 1:
        return Scored((1 - true) ** 2)
    return Scored(((rows.probability**2).sum(axis=1) - 2 * true + 1) / (2 if rows.classes == 2 else 1))


def _ranking(
    rows: Classified, measure: Callable[[Floats, Floats], tuple[float, Floats, Floats]], average: str = ""
) -> Scored | None:
    """Each class against the rest. `measure` takes the counts of both at each distinct score, lowest score first,
    and gives the metric with the influence of one more of either there."""
    assert rows.probability is not None
    count = len(rows.label)
    present = np.flatnonzero(np.bincount(rows.label))
    if len(present) < 2 or (rows.positive is not None and rows.positive not in present):
        return None
    judged = present.tolist() if rows.positive is None else [rows.positive]
    total, influence = 0.0, np.zeros(count)
    for positive in judged:
        is_positive = rows.label == positive
        scores = rows.probability if rows.probability.ndim == 1 else rows.probability[:, rows.columns[positive]]
        _, levels = np.unique(scores, return_inverse=True)
        positives = np.bincount(levels, is_positive).astype(float)
        score, of_positive, of_negative = measure(positives, np.bincount(levels) - positives)
        is_weighted = average == "weighted" and len(judged) > 1
        weight = float(is_positive.mean()) if is_weighted else 1 / len(judged)
        total += weight * score
        influence += weight * count * np.where(is_positive, of_positive[levels], of_negative[levels])
        if is_weighted:
            influence += score * is_positive
    sizes = np.bincount(rows.label)[judged]
    return _from_influence(total, influence, _TRIALS_PER_RARE_EXAMPLE * int(np.minimum(sizes, count - sizes).sum()))


def _roc_auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
    beaten_by = 1 - (positives.cumsum() - positives / 2) / positives.sum()
    area = float(positives @ beaten / positives.sum())
    return area, (beaten - area) / positives.sum(), (beaten_by - area) / negatives.sum()


def _average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    flagged = (positives + negatives)[::-1].cumsum()[::-1]
    precision = positives[::-1].cumsum()[::-1] / flagged
    area = float(positives @ precision / positives.sum())
    # One more example changes the precision at every threshold up to its own score.
    gained, lost = ((positives * share / flagged).cumsum() for share in (1 - precision, precision))
    return area, (precision - area + gained) / positives.sum(), -lost / positives.sum()


# Predicted numbers


def _squared(rows: Regressed, to_score: Callable[[float], float] = _itself) -> Scored:
    return Scored((rows.label - rows.prediction) ** 2, to_score)


def _squared_log(rows: Regressed, to_score: Callable[[float], float] = _itself) -> Scored | None:
    if min(rows.label.min(), rows.prediction.min()) <= -1:
        return None
    return _squared(Regressed(np.log1p(rows.label), np.log1p(rows.prediction)), to_score)


def _r2(rows: Regressed) -> Scored | None:
    """A slice is measured against the spread of all labels, or every narrow one would look bad."""
    variance = float(rows.label.var())
    return _squared(rows, lambda loss: 1 - loss / variance) if variance else None


def _absolute(rows: Regressed, is_relative: bool = False) -> Scored:
    misses = np.abs(rows.label - rows.prediction)
    return Scored(misses / np.abs(rows.label).clip(min=_TINY) if is_relative else misses)


# Scorers whose name is in AVERAGED also take `average`: macro, micro or weighted.
OF_CLASSES: dict[str, Scorer] = {
    "accuracy": partial(_mistakes, to_score=_complement),
    "error_rate": partial(_mistakes, to_score=_itself),
    "balanced_accuracy": partial(_hit_rate, recall_weight=1, average="labelled"),
    "f1": partial(_hit_rate, recall_weight=0.5),
    "precision": partial(_hit_rate, recall_weight=0),
    "recall": partial(_hit_rate, recall_weight=1),
    "specificity": _specificity,
    "cohen_kappa": partial(_agreement, is_kappa=True),
    "matthews_corrcoef": partial(_agreement, is_kappa=False),
}
OF_RANKINGS: dict[str, Scorer] = {
    "roc_auc": partial(_ranking, measure=_roc_auc),
    "average_precision": partial(_ranking, measure=_average_precision),
}
OF_PROBABILITIES: dict[str, Scorer] = {
    "log_loss": _log_loss,
    "loss": _log_loss,
    "perplexity": partial(_log_loss, to_score=math.exp),
    "brier": _brier,
}
OF_NUMBERS: dict[str, Scorer] = {
    "rmse": partial(_squared, to_score=math.sqrt),
    "mse": _squared,
    "mae": _absolute,
    "mape": partial(_absolute, is_relative=True),
    "r2": _r2,
    "msle": _squared_log,
    "rmsle": partial(_squared_log, to_score=math.sqrt),
}
AVERAGED = frozenset({"f1", "precision", "recall", *OF_RANKINGS})
