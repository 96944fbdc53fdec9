"""Two groups of runs or scores to what was measured of them. Runs that broke are set aside first."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.comparison.answer import Measured, answer
from fitdoctor.comparison.steps import Side, in_scores, measure_step
from fitdoctor.schemas.codes import Verdict
from fitdoctor.schemas.comparison import (
    Breakage,
    Change,
    ComparedRun,
    CompareRequest,
    CompareRules,
    Comparison,
    Group,
    Over,
)
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.metric import Metric, rank_for_task
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.source import Source
from fitdoctor.stats.differences import usual_seed_spread
from fitdoctor.stats.intervals import TAIL, examples_interval, is_pass_or_fail, student_interval
from fitdoctor.stats.scale import Floats, Scale, as_array, choose_scale

# Hardly anyone trains more seeds than this, or evaluates on fewer examples.
_MOST_SEEDS = 30
# A perfect score on this many is a list of passes.
_FEWEST_PASSES = 10
# A seed has collapsed where it lies this many standard deviations behind the others, whether theirs or the usual one.
_COLLAPSED = 20
# A report has room for this many further metrics.
_MOST_OTHERS = 8


class Figure(NamedTuple):
    """The errors of one run in one metric, at the checkpoint that was judged."""

    scale: Scale
    train: float | None
    validation: float


class RunScores(NamedTuple):
    """One seed or fold."""

    name: str
    figures: dict[str, Figure]
    """By metric, the judged one first."""
    verdict: Verdict
    broken: Breakage | None
    source: Source | None
    is_fold: bool
    rows: int | None


class _Errors(NamedTuple):
    validation: Floats
    """NaN for a run that broke."""
    train: Floats | None = None
    runs: Sequence[RunScores] = ()


def compare(request: CompareRequest) -> Comparison:
    """Compare two groups of validation scores. Raises InputError for scores that make no sense."""
    before, after = as_array(request.before), as_array(request.after)
    asked = validate(Observation, request.model_dump(include={"metric", "higher_is_better", "unit"}))
    scale, over = choose_scale(asked, {"before": before, "after": after}), request.over or _guess_over(before, after)
    old, new = _Errors(scale.error(before)), _Errors(scale.error(after))
    return answer(_measure(scale, request, old, new, over, bool(request.paired), TAIL), request)


def shared_metrics(runs: Sequence[RunScores], is_chosen: bool) -> list[Scale]:
    """Those that every sound run has, the one that decides first."""
    sound = [run for run in runs if not run.broken] or runs[-1:]
    scales = [each.scale for name, each in sound[-1].figures.items() if all(name in run.figures for run in sound)]
    if not scales:
        examples = {next(iter(run.figures)): run.name for run in sound}
        scored = ", ".join(f"{name} in {metric}" for metric, name in examples.items())
        raise InputError(f"These runs are scored differently ({scored}). Set metric to one that all of them have.")
    return scales if is_chosen else sorted(scales, key=lambda scale: rank_for_task(scale.metric))


def measure_runs(
    old: Sequence[RunScores], new: Sequence[RunScores], scales: Sequence[Scale], rules: CompareRules, tail: float = TAIL
) -> Measured:
    """By the first of these metrics."""
    are_folds = all(run.is_fold for run in (*old, *new))
    paired = are_folds and len(old) == len(new) if rules.paired is None else rules.paired
    if paired and len(old) != len(new):
        raise InputError(f"paired needs as many runs before as after, but there are {len(old):,} and {len(new):,}.")
    over = rules.over or ("folds" if are_folds else "seeds")
    return _measure(scales[0], rules, _errors(old, scales[0]), _errors(new, scales[0]), over, paired, tail)


def with_other_changes(
    measured: Measured, old: Sequence[RunScores], new: Sequence[RunScores], others: Sequence[Scale], is_chosen: bool
) -> Measured:
    """How training, the gap and each other metric changed."""
    scale, changes = measured.scale, []
    before, after = _errors(old, scale), _errors(new, scale)
    if before.train is not None and after.train is not None:
        as_gap = Scale(Metric("gap", higher_is_better=False), scale.unit)
        changes += [
            _change(measured, "training", scale, [before.train, after.train]),
            _change(measured, "gap", as_gap, [before.validation - before.train, after.validation - after.train]),
        ]
    for other in others[:_MOST_OTHERS]:
        changes.append(_change(measured, "metric", other, [_errors(side, other).validation for side in (old, new)]))
    names = [other.metric.name for other in others]
    notes = [f"Compared {scale.metric.name}. Set metric to compare {listed(names)}."] if names and not is_chosen else []
    return measured._replace(changes=list(filter(None, changes)), notes=notes)


def _errors(runs: Sequence[RunScores], scale: Scale) -> _Errors:
    figures = [None if run.broken else run.figures.get(scale.metric.name) for run in runs]
    has_train = all(each.train is not None for each in figures if each)
    train = np.array([each and each.train for each in figures], float) if has_train else None
    return _Errors(np.array([each and each.validation for each in figures], float), train, runs)


def _change(
    measured: Measured, role: Literal["training", "gap", "metric"], scale: Scale, errors: list[Floats]
) -> Change | None:
    """Another figure of the runs that were compared."""
    used = [np.array([not run.broken for run in group.runs]) for group in (measured.before, measured.after)]
    used = [used[0] & used[1]] * 2 if measured.paired else used
    old, new = (each[mask] for each, mask in zip(errors, used, strict=True))
    if not measured.step or not np.isfinite([*old, *new]).all():
        return None
    main = measured.step.change
    # Where the runs cannot show their own spread, training and the gap are taken to vary as validation does.
    spread = main.spread / math.sqrt(2) if main.method == "known_spread" and role != "metric" else None
    step = measure_step(scale, Side(old), Side(new), measured.over, paired=measured.paired, spread=spread)
    return Change(
        name=scale.metric.name,
        role=role,
        unit=scale.unit,
        before=scale.score(step.before),
        after=scale.score(step.after),
        outcome=step.change.outcome,
        **in_scores(scale, step.change),
    )


def _guess_over(before: Floats, after: Floats) -> Over:
    sides = [side[np.isfinite(side)] for side in (before, after)]
    most = max(len(before), len(after))
    are_passes = all(map(is_pass_or_fail, sides)) and (most >= _FEWEST_PASSES or any(map(np.ptp, filter(len, sides))))
    return "examples" if are_passes or most > _MOST_SEEDS else "seeds"


def _measure(
    scale: Scale, rules: CompareRules, before: _Errors, after: _Errors, over: Over, paired: bool, tail: float
) -> Measured:
    given = before, after
    sound = [
        side.validation <= (_collapsed_beyond(scale, side.validation) if over == "seeds" else math.inf)
        for side in given
    ]
    paired = paired and bool((sound[0] & sound[1]).any())
    used = [sound[0] & sound[1]] * 2 if paired else sound
    step = None
    if used[0].any() and used[1].any():
        old, new = (
            Side(errors[mask], None if train is None else float(train[mask].mean()), runs[0].rows if runs else None)
            for (errors, train, runs), mask in zip(given, used, strict=True)
        )
        spread = None if rules.seed_spread is None else rules.seed_spread / scale.factor
        step = measure_step(scale, old, new, over, paired=paired, spread=spread, tail=tail)
    groups = [
        _group(scale, side.validation[mask], over, int((~is_sound).sum()), _runs(scale, side, is_sound, over))
        for side, mask, is_sound in zip(given, used, sound, strict=True)
    ]
    return Measured(scale, over, paired, groups[0], groups[1], step)


def _collapsed_beyond(scale: Scale, errors: Floats) -> float:
    """The error past which a seed is far behind most of the others, as one that never left chance is."""
    finite = errors[np.isfinite(errors)]
    if len(finite) < 3:
        return math.inf
    middle = float(np.median(finite))
    spread = max(usual_seed_spread(scale.metric, middle), middle - float(finite.min()))
    return middle + _COLLAPSED * spread if spread else math.inf


def _runs(scale: Scale, side: _Errors, is_sound: NDArray[np.bool_], over: Over) -> list[ComparedRun]:
    if not side.runs and (over == "examples" or len(is_sound) > MAX_RUNS):
        return []
    rows = []
    for place, error in enumerate(side.validation.tolist()):
        row: dict[str, Any] = {"name": f"{over[:-1]} {place + 1}", "validation": None, "broken": "diverged"}
        if math.isfinite(error):
            row |= {"validation": scale.score(error), "broken": None if is_sound[place] else "collapsed"}
        if side.runs:
            run = side.runs[place]
            row |= {
                "name": run.name,
                "verdict": run.verdict,
                "source": run.source,
                "broken": run.broken or row["broken"],
            }
            if (figure := run.figures.get(scale.metric.name)) and math.isfinite(figure.validation):
                train = None if figure.train is None else scale.score(figure.train)
                row |= {"train": train, "validation": scale.score(figure.validation)}
        rows.append(ComparedRun(**row))
    return rows


def _group(scale: Scale, errors: Floats, over: Over, broken: int, runs: list[ComparedRun]) -> Group:
    mean = scale.score(float(errors.mean())) if len(errors) else None
    if len(errors) < 2:
        return Group(count=len(errors), broken=broken, validation=mean, runs=runs)
    is_rate = scale.is_share(errors)
    _, least, most = examples_interval(errors, is_rate) if over == "examples" else student_interval(errors)
    ends = max(least, 0.0) if scale.has_perfect else least, min(most, 1.0) if is_rate else most
    low, high = sorted(map(scale.score, ends))
    spread = None if over == "examples" else scale.distance(float(errors.std(ddof=1)))
    return Group(count=len(errors), broken=broken, validation=mean, low=low, high=high, spread=spread, runs=runs)
