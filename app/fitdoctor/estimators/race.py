"""Changes race on the same folds. Losers are dropped early, and the next round starts from the winner."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitdoctor.estimators.changes import Dials, Settings
from fitdoctor.estimators.copying import copy_of
from fitdoctor.estimators.folds import Folds
from fitdoctor.runs.refits import Refit

ROUNDS = 5
# Every change gets so many folds, and the best few get the rest.
_FIRST_FOLDS, _FINALISTS = 2, 3
# A class under this share is rare enough for a threshold of a half to be wrong.
_RARE = 0.3
_THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)


def race(folds: Folds, dials: Dials, given: Refit, fitted: Sequence[Any], advance: Callable[[], None]) -> list[Refit]:
    """`fitted` is the model as it was given, on each fold."""
    tried = _thresholds(folds, fitted)
    best = max([given, *tried], key=_mean)
    seen: list[Settings] = []
    for place in range(ROUNDS):
        changes = [(each, best.threshold) for each in dials.around(best.settings, not place) if each not in seen]
        if not place and _decides_on_a_rare_class(folds, tried):
            positives = np.mean(folds.each[0].y == np.unique(folds.each[0].y)[1])
            changes += [(each, None) for each in dials.class_weights((1 - positives) / positives)]
        # A step back to where the model began is no change.
        changes = [change for change in changes if all(dials.start.get(name) != new for name, new in change[0].items())]
        seen += [settings for settings, _ in changes]
        tried += _heat(folds, changes, best)
        advance()
        leader = max((each for each in [best, *tried] if len(each.scores) == len(given.scores)), key=_mean)
        if leader is best:
            break
        best = leader
    return tried


def _heat(folds: Folds, changes: Sequence[tuple[Settings, float | None]], best: Refit) -> list[Refit]:
    def run_on(refits: Sequence[Refit], places: range) -> list[Refit]:
        models = [(copy_of(folds.estimator, **refit.settings), refit.threshold) for refit in refits]
        tasks = [(model, folds.each[place], threshold) for model, threshold in models for place in places]
        scores = folds.map(lambda task: folds.attempt(*task), tasks)
        rows = np.reshape(scores, (len(refits), len(places)))
        longer = (refit._replace(scores=np.r_[refit.scores, row]) for refit, row in zip(refits, rows, strict=True))
        return sorted((each for each in longer if np.isfinite(each.scores).all()), key=_mean, reverse=True)

    ranked = run_on([Refit(*change, np.empty(0)) for change in changes], range(_FIRST_FOLDS))
    # A parameter that does not bind, such as a depth that no tree reaches, would take a finalist's place.
    ranked = [each for each in ranked if not np.array_equal(each.scores, best.scores[:_FIRST_FOLDS])]
    return run_on(ranked[:_FINALISTS], range(_FIRST_FOLDS, len(folds.each))) + ranked[_FINALISTS:]


def _thresholds(folds: Folds, fitted: Sequence[Any]) -> list[Refit]:
    """None where the score does not depend on the decision, as an AUC does not."""
    if not (shares := _shares_of_two_classes(folds)) or min(shares) >= _RARE or not hasattr(fitted[0], "predict_proba"):
        return []
    thresholds = [each if shares[1] < shares[0] else round(1 - each, 2) for each in _THRESHOLDS]
    pairs = zip(fitted, folds.each, strict=True)
    scores = np.array(folds.map(lambda pair: folds.score_at(pair[0], pair[1], thresholds), pairs)).T
    if (scores == scores[0]).all():
        return []
    return [Refit({}, threshold, row) for threshold, row in zip(thresholds, scores, strict=True)]


def _decides_on_a_rare_class(folds: Folds, thresholds: Sequence[Refit]) -> bool:
    shares = _shares_of_two_classes(folds)
    return bool(shares) and min(shares) < _RARE and (bool(thresholds) or not hasattr(folds.estimator, "predict_proba"))


def _shares_of_two_classes(folds: Folds) -> list[float]:
    counts = np.unique(folds.each[0].y, return_counts=True)[1] if folds.is_labelled else ()
    return [count / sum(counts) for count in counts] if len(counts) == 2 else []


def _mean(refit: Refit) -> float:
    return float(refit.scores.mean())
