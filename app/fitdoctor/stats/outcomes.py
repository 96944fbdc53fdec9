"""How each example went, as arrays that can be scored, and the metrics that those arrays allow."""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import (
    Categories,
    Cells,
    Codes,
    Examples,
    Numbers,
    align_classes,
    as_grades,
    categories_of,
    class_key,
    name_of,
)
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.stats import scoring
from fitdoctor.stats.intervals import is_pass_or_fail
from fitdoctor.stats.scoring import Classified, Graded, Outcomes, Regressed, Scored, Scorer
from fitdoctor.stats.two_classes import Tie, customary, tie

Mask = NDArray[np.bool_]

# Whole numbers with up to this many values are classes. With more they are, unless they count from 0 or 1, amounts.
_FEW_CLASSES = 20
# Squares of misses up to this stay below the largest score.
_LARGEST = MAX_MAGNITUDE**0.5 / 2
# Single precision can put a probability a hair past 0 or 1.
_ROUNDING = 1e-6
_AVERAGE = re.compile("macro|micro|weighted", re.IGNORECASE)
_AMONG_OTHERS = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "precision",
    "recall",
    "roc_auc",
    "log_loss",
    "rmse",
    "mae",
    "r2",
)


class Measure(NamedTuple):
    name: str
    higher_is_better: bool
    scorer: Scorer


class Judged(NamedTuple):
    outcomes: Outcomes
    measure: Measure
    is_labelled: Mask
    is_answered: Mask
    """False where a label has no finite prediction or score."""


def read_outcomes(request: Examples) -> Judged:
    if request.score is not None:
        return _graded(request, request.score)
    assert request.label is not None
    metric = find_metric(request.metric) if request.metric else None
    base = metric.name.removeprefix("neg_") if metric else None
    is_regression = base in scoring.OF_NUMBERS or (not request.metric and _are_amounts(request, request.label))
    outcomes, is_labelled, is_answered = (_regressed if is_regression else _classified)(request, request.label)
    name = request.metric or _default_metric(outcomes)
    if measure := find_measure(outcomes, name):
        return Judged(outcomes, measure, is_labelled, is_answered)
    raise InputError(
        f"metric: {quoted(name)} cannot be computed from these labels and predictions. Choose one of "
        f"{', '.join(_scorers(outcomes))}, or send each example's own score."
    )


def find_measure(outcomes: Outcomes, name: str) -> Measure | None:
    metric = find_metric(name)
    base = metric.name.removeprefix("neg_") if metric else ""
    if metric is None or (scorer := _scorers(outcomes).get(base)) is None:
        return None
    if base in scoring.AVERAGED and (average := _AVERAGE.search(name)):
        scorer = partial(scorer, average=average[0].lower())  # type: ignore[call-arg]
    return Measure(metric.name, metric.higher_is_better, scorer if base == metric.name else partial(_negated, scorer))


def other_measures(outcomes: Outcomes, judged: str) -> list[Measure]:
    """The usual metrics beside the judged one. Ranking many classes one by one is too slow to do unasked."""
    has_one_class = isinstance(outcomes, Classified) and outcomes.positive is not None
    names = [name for name in _AMONG_OTHERS if has_one_class or name not in ("precision", "recall", "roc_auc")]
    return [measure for name in names if name != judged and (measure := find_measure(outcomes, name))]


def _negated(scorer: Scorer, outcomes: Outcomes) -> Scored | None:
    scored = scorer(outcomes)
    return scored and replace(scored, to_score=lambda loss: -scored.to_score(loss))


def _scorers(outcomes: Outcomes) -> dict[str, Scorer]:
    if not isinstance(outcomes, Classified):
        return scoring.OF_NUMBERS if isinstance(outcomes, Regressed) else {}
    scorers = {} if outcomes.prediction is None else scoring.OF_CLASSES
    if outcomes.probability is None:
        return scorers
    return scorers | scoring.OF_RANKINGS | (scoring.OF_PROBABILITIES if outcomes.are_probabilities else {})


def _default_metric(outcomes: Outcomes) -> str:
    if not isinstance(outcomes, Classified):
        return "rmse"
    return "roc_auc" if outcomes.is_thresholded or outcomes.prediction is None else "accuracy"


def _graded(request: Examples, cells: Cells) -> Judged:
    grades = as_grades(cells)
    if grades is None:
        assert isinstance(cells, Categories)
        text = next(name for name in cells.names if as_grades(categories_of([name])) is None)
        raise InputError(
            f"score: {quoted(text)} in row {_first_row(cells, text):,} is neither a number nor a pass or a fail. "
            "Write 1 or 0, true or false, or leave it blank."
        )
    is_answered = np.abs(grades) <= MAX_MAGNITUDE
    given = grades[is_answered]
    passes = is_pass_or_fail(given)
    name = request.metric or ("accuracy" if passes else "score")
    metric = find_metric(name)
    if metric and metric.name in ("rmse", "rmsle", "r2", "perplexity", "roc_auc"):
        raise InputError(f"metric: {metric.name} is no mean of each example's score. Send labels and predictions.")
    # Scores under a name of the caller's own are taken to be grades, unless the caller says that they are losses.
    higher_is_better = metric.higher_is_better if metric else request.higher_is_better is not False
    if passes and metric and metric.name == "error_rate":
        # A 1 stands for a pass whichever way round the rate is asked for.
        grades = 1 - grades
    is_rate = bool(((given >= 0) & (given <= 1)).all()) and (metric is None or metric.is_rate)
    scorer = partial(scoring.mean_grade, higher_is_better=higher_is_better, is_rate=is_rate)
    return Judged(Graded(grades), Measure(name, higher_is_better, scorer), np.ones(len(grades), bool), is_answered)


def further_grades(name: str, cells: Cells) -> Judged:
    """Higher is better, unless the name is that of a loss."""
    metric = find_metric(name)
    is_loss = metric is not None and not metric.higher_is_better
    return _graded(Examples.model_construct(metric="score", higher_is_better=not is_loss), cells)


def _first_row(cells: Categories, name: str) -> int:
    return int((cells.codes == cells.names.index(name)).argmax()) + 1


def _are_amounts(request: Examples, label: Cells) -> bool:
    prediction = request.prediction
    if isinstance(label, Categories):
        # Amounts with a slip among them, which is then named.
        return isinstance(prediction, np.ndarray) and _has_fractions(prediction) and len(label.names) > 2
    if prediction is None or request.probability is not None:
        return False
    values = np.unique(label[np.isfinite(label)])
    if len(values) <= 2:
        return _has_fractions(values)
    if _has_fractions(values) or isinstance(prediction, Categories):
        return _has_fractions(values)
    are_counted = values[0] in (0, 1) and values[-1] < 2 * len(values)
    are_classes = len(values) <= _FEW_CLASSES or are_counted or 2 * (label == prediction).sum() > len(label)
    return _has_fractions(prediction) or not are_classes


def _has_fractions(values: Numbers) -> bool:
    return bool((np.floor(values) < values).any())


def _regressed(request: Examples, label: Cells) -> tuple[Outcomes, Mask, Mask]:
    predicted = request.prediction if request.prediction is not None else request.probability
    assert predicted is not None
    truth, prediction = _as_numbers("label", label), _as_numbers("prediction", predicted)
    return Regressed(truth, prediction), np.abs(truth) <= _LARGEST, np.abs(prediction) <= _LARGEST


def _as_numbers(field: str, cells: Cells) -> Numbers:
    if not isinstance(cells, Categories):
        if cells.ndim == 1:
            return cells
        raise InputError("metric: class probabilities give accuracy, log_loss, brier or roc_auc. Choose one of them.")
    if (numbers := as_grades(cells)) is not None:
        return numbers
    text = next(name for name in cells.names if as_grades(categories_of([name])) is None)
    raise InputError(
        f"{field}: {quoted(text)} in row {_first_row(cells, text):,} is not a number. "
        "Correct it or, if these are classes, set metric to accuracy."
    )


def _classified(request: Examples, label: Cells) -> tuple[Outcomes, Mask, Mask]:
    prediction, probability = request.prediction, request.probability
    if isinstance(prediction, np.ndarray) and _has_fractions(prediction) and not _has_fractional_classes(label):
        prediction, probability = None, prediction if probability is None else probability
    listed_classes = categories_of(request.classes or [])
    truth, named, *predicted = align_classes(label, listed_classes, *([] if prediction is None else [prediction]))
    labelled = np.flatnonzero(np.bincount(truth.codes + 1, minlength=1)[1:])
    if predicted:
        _require_common_classes(truth, labelled, predicted[0])
    positive = _positive(request, truth.names, labelled)
    # A blank prediction is a wrong one, in a class of its own.
    blank = len(truth.names)
    guesses = np.where(predicted[0].codes < 0, blank, predicted[0].codes) if predicted else None
    outcomes = Classified(truth.codes, guesses, None, blank + 1, positive)
    if probability is None or (probability.ndim == 1 and positive is None and predicted):
        return outcomes, truth.codes >= 0, np.ones(len(truth), bool)
    if probability.ndim == 2:
        outcomes = _with_table(outcomes, probability, truth.names, named.codes if request.classes else labelled)
    else:
        outcomes = _with_probability(outcomes, probability, truth.names, labelled, request.positive is not None)
    return outcomes, truth.codes >= 0, np.isfinite(probability if probability.ndim == 1 else probability.sum(axis=1))


def _has_fractional_classes(label: Cells) -> bool:
    return not isinstance(label, Categories) and _has_fractions(label)


def _require_common_classes(truth: Categories, labelled: NDArray[np.intp], predicted: Categories) -> None:
    guessed = np.flatnonzero(np.bincount(predicted.codes + 1, minlength=1)[1:])
    if len(labelled) > 1 and len(guessed) > 1 and not np.isin(guessed, labelled).any():
        labels, guesses = (listed(truth.names[code] for code in codes[:5]) for codes in (labelled, guessed))
        raise InputError(
            f"No prediction is spelled like any label: the labels include {labels}, and the predictions {guesses}. "
            "Write both with the same class names."
        )


def _positive(request: Examples, names: list[str], labelled: NDArray[np.intp]) -> int | None:
    keys = list(map(class_key, names))
    if request.positive is None:
        if len(labelled) != 2:
            return None
        return int(labelled[0 if customary([names[code] for code in labelled]) == 0 else 1])
    if (key := class_key(name_of(request.positive))) not in keys:
        raise InputError(f"positive: there is no class {quoted(request.positive)}. Choose one of {listed(names)}.")
    return keys.index(key)


def _are_probabilities(values: Numbers) -> bool:
    return not ((values < -_ROUNDING) | (values > 1 + _ROUNDING))[np.isfinite(values)].any()


def _with_probability(
    outcomes: Classified, given: Numbers, names: list[str], labelled: NDArray[np.intp], is_named: bool
) -> Classified:
    positive, prediction = outcomes.positive, outcomes.prediction
    if positive is None or len(labelled) != 2:
        raise InputError(
            f"One probability for each example needs two classes, but the labels are "
            f"{listed(names[code] for code in labelled)}. Send the predicted class, or a probability for each class. "
            "If the labels are amounts, set metric to rmse."
        )
    are_probabilities = _are_probabilities(given)
    if prediction is not None and _is_confidence(given):
        given = np.where(prediction == positive, given, 1 - given)
    elif not is_named and labelled[_tie(given, outcomes.label, prediction, names, labelled).place] != positive:
        given = 1 - given
    if prediction is not None:
        return replace(outcomes, probability=given, are_probabilities=are_probabilities)
    if are_probabilities:
        prediction = np.where(given > 0.5, positive, labelled[labelled != positive][0])
    return replace(
        outcomes, prediction=prediction, probability=given, are_probabilities=are_probabilities, is_thresholded=True
    )


def _is_confidence(given: Numbers) -> bool:
    """The confidence in whichever class was predicted never falls below a half."""
    return _are_probabilities(given) and not (given < 0.5).any()


def _tie(given: Numbers, label: Codes, prediction: Codes | None, names: list[str], labelled: Codes) -> Tie:
    def places(codes: Codes) -> Codes:
        return np.select([codes == code for code in labelled], [0, 1], -1)

    return tie(
        [names[code] for code in labelled], given, places(label), None if prediction is None else places(prediction)
    )


def assumed_class(request: Examples) -> str | None:
    """A sentence on the class that a lone probability was taken to be of, where that was in doubt."""
    label, prediction, given = request.label, request.prediction, request.probability
    if isinstance(prediction, np.ndarray) and _has_fractions(prediction):
        prediction, given = None, prediction if given is None else given
    if request.positive is not None or not isinstance(label, Categories) or given is None or given.ndim > 1:
        return None
    truth, *predicted = align_classes(label, *([] if prediction is None else [prediction]))
    labelled = np.flatnonzero(np.bincount(truth.codes + 1, minlength=1)[1:])
    if len(labelled) != 2 or (predicted and _is_confidence(given)):
        return None
    place, reason = _tie(given, truth.codes, predicted[0].codes if predicted else None, truth.names, labelled)
    name = quoted(truth.names[labelled[place]])
    return reason and f"Took the probability to be of {name}, as {reason}. If it is not, name its class in positive."


def _with_table(outcomes: Classified, given: Numbers, names: list[str], classes: NDArray[np.intp]) -> Classified:
    """`classes` says which class each column of probabilities belongs to."""
    unknown = np.setdiff1d(outcomes.label[outcomes.label >= 0], classes)
    if len(classes) != given.shape[1] or len(unknown) or len(set(classes.tolist()) - {-1}) < len(classes):
        fault = f"none is for the label {quoted(names[unknown[0]])}" if len(unknown) else f"{len(classes)} classes"
        raise InputError(
            f"There are {given.shape[1]} probabilities for each example, but {fault}. "
            "Name the class of each in classes or, in a file, in its header, as in prob_cat."
        )
    is_thresholded = outcomes.prediction is None and len(classes) == 2
    prediction = classes[given.argmax(axis=1)] if outcomes.prediction is None else outcomes.prediction
    outcomes = replace(
        outcomes, prediction=prediction, are_probabilities=_are_probabilities(given), is_thresholded=is_thresholded
    )
    if len(classes) == 2 and outcomes.positive in classes:
        return replace(outcomes, probability=given[:, classes.tolist().index(outcomes.positive)])
    columns = np.zeros(outcomes.classes, np.intp)
    columns[classes] = np.arange(len(classes))
    return replace(outcomes, probability=given, columns=columns)
