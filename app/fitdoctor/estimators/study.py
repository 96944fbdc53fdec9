"""From a model and its data to a learning curve and its refits, which the ordinary diagnosis then judges."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import Progress
from scipy.sparse import issparse
from sklearn.base import is_classifier

from fitdoctor.decomposition.cores import count_cores
from fitdoctor.decomposition.estimator import is_plain
from fitdoctor.diagnosis import assess
from fitdoctor.estimators import references, table
from fitdoctor.estimators.changes import Dials
from fitdoctor.estimators.columns import Columns
from fitdoctor.estimators.folds import Fold, Folds, fit, part_of
from fitdoctor.estimators.race import ROUNDS, race
from fitdoctor.estimators.scoring import Scorer, scorer_for
from fitdoctor.estimators.splits import Rows, split
from fitdoctor.options import from_flat
from fitdoctor.runs.experiment import experiment_of
from fitdoctor.runs.refits import Refit, Refits
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.estimator_names import family_named
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.observations import LearningCurve, Options

# The shares of the training rows in the learning curve, which together cost less than one more fit.
_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_ROWS = 30
# The model, its curve, the other models, and the rounds of changes.
_STAGES = 3 + ROUNDS


class Asked(NamedTuple):
    model: Any
    x: Any
    y: Any
    metric: Any
    cv: Any
    groups: Any
    time: str | None
    seed: int
    cores: int | None
    progress: Callable[[float], None] | None


def study(asked: Asked, flat_options: Mapping[str, Any]) -> Diagnosis:
    options = from_flat(Options, dict(flat_options))
    rows, columns = _read(asked, options)
    scorer, splits = scorer_for(asked.metric, rows.y, rows.is_labelled), split(rows, asked.cv, asked.seed)
    with _progress(asked.progress) as advance, warnings.catch_warnings():
        # Each would come once for every fit, and mostly of models that the user did not ask for.
        warnings.simplefilter("ignore")
        folds = Folds(asked.model, rows, splits, scorer, asked.seed, count_cores(asked.cores))
        fitted = folds.map(lambda fold: fit(folds.estimator, fold), folds.each)
        whole = np.array(folds.map(lambda pair: _both_scores(folds, *pair), zip(fitted, folds.each, strict=True)))
        if not np.isfinite(whole).all():
            raise InputError(f"A fold has no {scorer.name}. Each needs rows of every class: use fewer folds.")
        advance()
        curve = _smaller_fits(folds, rows, asked.seed) | {_mean_size(folds, 1): whole}
        advance()
        leaks = list(table.leaks(columns, rows, splits[0], folds.each[0], fitted[0])) if columns else []
        others = (
            {} if leaks else references.other_models(folds, splits, columns.features if columns else None, asked.seed)
        )
        advance()
        dials, given = Dials(folds.estimator), Refit({}, None, whole[:, 1])
        tried = [] if leaks else race(folds, dials, given, fitted, advance)
        dummy = references.dummy_score(folds)

    def named(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {folds.prefix + name: value for name, value in settings.items() if is_plain(value)}

    moved = dict.fromkeys([*dials.names, *(name for each in tried for name in each.settings)])
    refits = Refits(
        given=given._replace(settings=named({name: dials.start[name] for name in moved if name in dials.start})),
        tried=[each._replace(settings=named(each.settings)) for each in tried],
        other_models=others,
        leaks=leaks,
        copies=len(rows.y) - len(np.unique(rows.originals)),
        shared_group=table.shared_group(columns, rows, splits),
    )
    context: dict[str, Any] = {"model_family": family_named(dials.kind)}
    context |= {"time_ordered": True, "split": "random"} if table.ignores_time(columns, splits) else {}
    # What a few models reached cannot show that a target is out of reach.
    reached, target = _best_reached(refits), options.target
    is_in_reach = target is None or (isinstance(target, int | float) and scorer.sign * target <= reached)
    stands_for_the_best = bool(others) and is_in_reach and options.best_possible is None
    known = {
        "sizes": list(curve),
        "train": [scorer.sign * each[:, 0] for each in curve.values()],
        "validation": [scorer.sign * each[:, 1] for each in curve.values()],
        "best_possible": scorer.sign * reached if stands_for_the_best else None,
        "dummy": scorer.sign * dummy if math.isfinite(dummy) else None,
        "n_validation": round(np.mean([len(each.test) for each in splits])),
    }
    chosen = options.model_dump(exclude_unset=True)
    fields = known | _metric_fields(scorer) | chosen | {"context": context | chosen.get("context", {})}
    experiment = experiment_of(validate(LearningCurve, fields))
    run = experiment.runs[0].runs[0]
    run.settings, run.best_is_of_this_size = refits.given.settings, stands_for_the_best
    return assess(replace(experiment, refits=refits))


def _read(asked: Asked, options: Options) -> tuple[Rows, Columns | None]:
    x, y, groups = asked.x, np.asarray(asked.y), asked.groups
    if not hasattr(asked.model, "get_params") or not hasattr(asked.model, "fit"):
        raise InputError("model: give an estimator or a pipeline, with scikit-learn's fit and get_params.")
    x = (
        x.tocsr()
        if issparse(x)
        else x
        if hasattr(x, "shape")
        else np.array(x, object if isinstance(x[0], str) else None)
    )
    y, groups = y.ravel() if y.shape[1:] == (1,) else y, None if groups is None else np.asarray(groups)
    if y.ndim != 1 or x.shape[0] != len(y) or (groups is not None and groups.shape != y.shape):
        raise InputError(f"x has {x.shape[0]:,} rows. y, and groups if given, must have one value for each.")
    if len(y) < _FEWEST_ROWS:
        raise InputError(f"x has {len(y)} rows, and folds of fewer than {_FEWEST_ROWS} in all show only noise.")
    if blank := sum(value is None or value != value for value in y.tolist()):
        raise InputError(f"y is blank in {blank:,} of its rows. Leave those out.")
    columns, is_labelled = Columns.of(x), is_classifier(asked.model)
    in_order = np.arange(len(y)) if options.context.time_ordered else None
    by_time = table.order_by(columns, asked.time) if asked.time else in_order
    return Rows(x, y, is_labelled, groups, table.originals_of(columns, y, is_labelled), by_time), columns


def _both_scores(folds: Folds, fitted: Any, fold: Fold) -> tuple[float, float]:
    return folds.score(fitted, fold._replace(x_test=fold.x, y_test=fold.y)), folds.score(fitted, fold)


def _smaller_fits(folds: Folds, rows: Rows, seed: int) -> dict[int, Any]:
    """A size at which some fold cannot be fitted, as with fewer rows than neighbours, is no part of the curve."""

    def scores(share: float, fold: Fold) -> tuple[float, float]:
        count = len(fold.y)
        latest_first = np.arange(count)[::-1]
        order = np.random.default_rng(seed).permutation(count) if rows.by_time is None else latest_first
        part = part_of(fold, np.sort(order[: round(share * count)]))
        with suppress(Exception):
            return _both_scores(folds, fit(folds.estimator, part), part)
        return math.nan, math.nan

    found = folds.map(lambda task: scores(*task), [(share, fold) for share in _SHARES for fold in folds.each])
    by_share = zip(_SHARES, np.reshape(found, (len(_SHARES), -1, 2)), strict=True)
    return {_mean_size(folds, share): each for share, each in by_share if np.isfinite(each).all()}


def _mean_size(folds: Folds, share: float) -> int:
    return round(share * float(np.mean([len(fold.y) for fold in folds.each])))


def _best_reached(refits: Refits) -> float:
    every = [each.scores for each in (refits.given, *refits.tried)] + list(refits.other_models.values())
    return max(float(scores.mean()) for scores in every if len(scores) == len(refits.given.scores))


def _metric_fields(scorer: Scorer) -> dict[str, Any]:
    if not (metric := find_metric(scorer.name)):
        return {"metric": scorer.name, "higher_is_better": True}
    name = metric.name.removeprefix("neg_") if scorer.sign < 0 else scorer.name
    return {"metric": name, "unit": "fraction" if metric.is_rate else None}


@contextmanager
def _progress(tell: Callable[[float], None] | None) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=bool(tell) or not console.is_interactive) as bar:
        task = bar.add_task("Fitting", total=_STAGES)

        def advance() -> None:
            bar.advance(task)
            if tell:
                tell(bar.tasks[0].completed / _STAGES)

        yield advance
    if tell:
        tell(1.0)
