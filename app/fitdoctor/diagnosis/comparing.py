"""Examined runs, as the scores that a comparison takes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitdoctor.comparison.groups import Figure, RunScores, measure_runs, shared_metrics
from fitdoctor.comparison.steps import FOLDS_TO_PAIR
from fitdoctor.diagnosis.examination import Examination, examine_each, examine_whole
from fitdoctor.diagnosis.sequence import Entry, RunSequence
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.comparison import CompareRules
from fitdoctor.schemas.observations import Metrics, OtherScore
from fitdoctor.schemas.seed_names import is_fold
from fitdoctor.stats.scale import Scale, as_array

# A run that was still improving, with under this share of the steps of its longest sibling, was cut off.
_CUT_OFF = 0.5


def examine_sequence(experiment: Experiment) -> tuple[Examination, RunSequence]:
    """The last run, and how the runs compare."""
    seeds = [examine_each(run) for run in experiment.compared]
    scores = list(map(scores_of, seeds))
    wholes = [examine_whole(run.name, own) for run, own in zip(experiment.compared, seeds, strict=True)]
    # A tolerance is in the metric that is judged.
    tolerance = wholes[-1].run.request.tolerance
    scales = shared_metrics(
        [each for own in scores for each in own], experiment.metric_is_chosen or tolerance is not None
    )
    entries = [
        Entry(run.name, whole.observed.pair, whole.judgement, len(own), _mean_error(own, scales[0]))
        for run, whole, own in zip(experiment.compared, wholes, scores, strict=True)
    ]
    rules = CompareRules()
    return wholes[-1], RunSequence(
        scales[0],
        entries,
        lambda old, new, tail: measure_runs(scores[old], scores[new], scales, rules, tail),
        tolerance,
    )


def scores_of(seeds: Sequence[Examination]) -> list[RunScores]:
    longest = max(map(_length, seeds))
    return [
        each for seed in seeds for each in _folds_of(seed, _is_improving(seed) and _length(seed) < _CUT_OFF * longest)
    ]


def _folds_of(seed: Examination, is_cut_off: bool) -> Iterator[RunScores]:
    run, observed = seed.run, seed.observed
    pairs = [pair for pair in (observed.pair, *observed.other_metrics) if pair]
    figures = {
        pair.scale.metric.name: Figure(pair.scale, pair.train and pair.train.error, pair.validation.error)
        for pair in pairs
    } or {observed.criteria.scale.metric.name: Figure(observed.criteria.scale, None, np.nan)}
    broken = seed.broken or ("unfinished" if is_cut_off else None)
    rows = observed.pair.validation.rows if observed.pair else None
    whole = RunScores(run.name, figures, seed.judgement.verdict, broken, run.source, is_fold(run.name), rows)
    if not isinstance(request := run.request, Metrics) or not isinstance(request.validation, list):
        yield whole
        return
    folds = len(request.validation)
    given_scores: list[Metrics | OtherScore] = [request, *(request.secondary or ())]
    written = {pair.scale.metric.name: given for pair, given in zip(pairs, given_scores, strict=True)}
    for fold in range(folds):
        own = {name: _in_fold(figure, written[name], fold, folds) for name, figure in figures.items()}
        yield whole._replace(
            name=f"{run.name} ({fold + 1})", figures=own, is_fold=whole.is_fold or folds >= FOLDS_TO_PAIR
        )


def _in_fold(mean: Figure, written: Metrics | OtherScore, fold: int, folds: int) -> Figure:
    """A score that is given only once stands for every fold."""
    train, validation = (
        float(mean.scale.error(as_array([side[fold]]))[0]) if isinstance(side, list) and len(side) == folds else None
        for side in (written.train, written.validation)
    )
    train = train if train is not None and math.isfinite(train) else mean.train
    return Figure(mean.scale, train, mean.validation if validation is None else validation)


def _mean_error(runs: Sequence[RunScores], scale: Scale) -> float | None:
    errors = [run.figures[scale.metric.name].validation for run in runs if not run.broken]
    errors = list(filter(math.isfinite, errors))
    return sum(errors) / len(errors) if errors else None


def _length(seed: Examination) -> float:
    return float(np.ptp(seed.run.steps)) if isinstance(seed.run, TrainingRun) else 0.0


def _is_improving(seed: Examination) -> bool:
    return isinstance(seed.run, TrainingRun) and seed.run.trend in ("improving", "too_short")
