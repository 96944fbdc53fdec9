"""Examined runs, as the scores that a comparison takes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fitdoctor.comparison.groups import Figure, RunScores, first_metric, measure_runs
from fitdoctor.comparison.measured import Subject
from fitdoctor.comparison.steps import FOLDS_TO_PAIR
from fitdoctor.diagnosis.examination import Examination, cut_off, examine_each, examine_whole
from fitdoctor.diagnosis.sequence import Entry, RunSequence
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.run import Run
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.comparison import CompareRules
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.observations import Metrics, OtherScore
from fitdoctor.schemas.seed_names import is_fold
from fitdoctor.stats.scale import Scale, as_array, own_scale


def examine_sequence(experiment: Experiment) -> tuple[list[Examination], RunSequence]:
    """Each run, and how they compare."""
    seeds = [examine_each(run) for run in experiment.compared]
    scores = list(map(scores_of, seeds))
    wholes = [examine_whole(run.name, own) for run, own in zip(experiment.compared, seeds, strict=True)]
    # A tolerance is in the metric that is judged.
    tolerance = wholes[-1].run.request.tolerance
    is_chosen = experiment.metric_is_chosen
    scale = first_metric([each for own in scores for each in own], is_chosen or tolerance is not None)
    entries = [
        Entry(run.name, whole.observed.pair, whole.judgement, len(own), _mean_error(own, scale))
        for run, whole, own in zip(experiment.compared, wholes, scores, strict=True)
    ]
    rules = CompareRules.model_construct(max_drop=tolerance or 0.0)
    return wholes, RunSequence(
        scale, entries, lambda old, new, tail: measure_runs(scores[old], scores[new], scale, rules, is_chosen, tail)
    )


def scores_of(seeds: Sequence[Examination]) -> list[RunScores]:
    short = cut_off(seeds)
    return [each for seed in seeds for each in _folds_of(seed, seed in short)]


def _folds_of(seed: Examination, is_cut_off: bool) -> Iterator[RunScores]:
    run, observed = seed.run, seed.observed
    scale, pairs = observed.criteria.scale, [pair for pair in (observed.pair, *observed.other_metrics) if pair]
    figures = [
        Figure(_of_metric(pair.scale), pair.train and pair.train.error, pair.validation.error) for pair in pairs
    ] or [Figure(_of_metric(scale), None, observed.unseen.error if observed.unseen else np.nan)]
    if observed.run and not observed.run.is_validated and not observed.unseen and not seed.broken:
        raise InputError(
            f"{run.name or 'A run'} has no validation scores, and a training loss over several epochs cannot show "
            "which model is better. Log a validation score, or diagnose each run by itself."
        )
    sets = {name: estimate.error for name, estimate in observed.other_sets.items()}
    sets |= {"test": observed.test.error} if observed.test else {}
    figures += [Figure(Subject(name, "set", scale), None, error) for name, error in sets.items()]
    broken = seed.broken or ("unfinished" if is_cut_off else None)
    rows = observed.pair.validation.rows if observed.pair else None
    whole = RunScores(run.name, {}, seed.judgement.verdict, broken, run.source, is_fold(run.name), rows, run.left_out)
    if not isinstance(request := run.request, Metrics) or not isinstance(request.validation, list):
        at = run.judged or 0 if isinstance(run, TrainingRun) else 0
        yield whole._replace(figures=_by_name([*figures, *_further(run, slice(at + 1))]))
        return
    folds = len(request.validation)
    are_folds = folds >= FOLDS_TO_PAIR if run.are_folds is None else run.are_folds
    given: list[Metrics | OtherScore] = [request, *(request.secondary or ())]
    for fold in range(folds):
        own = [_in_fold(figure, written, fold, folds) for figure, written in zip(figures, given, strict=False)]
        own += [*figures[len(given) :], *_further(run, slice(fold, fold + 1))]
        yield whole._replace(name=f"{run.name} ({fold + 1})", figures=_by_name(own), is_fold=whole.is_fold or are_folds)


def _of_metric(scale: Scale) -> Subject:
    return Subject(scale.metric.name, "metric", scale)


def _by_name(figures: Sequence[Figure]) -> dict[str, Figure]:
    return {figure.subject.name: figure for figure in figures}


def _further(run: Run, reach: slice) -> Iterator[Figure]:
    """The last that was logged within this reach, of each score that only a comparison looks at."""
    for name, metric, is_set, points in run.further:
        scale = own_scale("metric", metric.name, metric.higher_is_better, {"validation": points.scores})
        if len(logged := points.scores[reach][~points.missing[reach]]):
            yield Figure(Subject(name, "set" if is_set else "metric", scale), None, float(scale.error(logged)[-1]))


def _in_fold(mean: Figure, written: Metrics | OtherScore, fold: int, folds: int) -> Figure:
    """A score that is given only once stands for every fold."""
    scale = mean.subject.scale
    train, validation = (
        float(scale.error(as_array([side[fold]]))[0]) if isinstance(side, list) and len(side) == folds else None
        for side in (written.train, written.validation)
    )
    train = train if train is not None and math.isfinite(train) else mean.train
    return Figure(mean.subject, train, mean.validation if validation is None else validation)


def _mean_error(runs: Sequence[RunScores], scale: Scale) -> float | None:
    errors = [run.figures[scale.metric.name].validation for run in runs if not run.broken]
    errors = list(filter(math.isfinite, errors))
    return sum(errors) / len(errors) if errors else None
