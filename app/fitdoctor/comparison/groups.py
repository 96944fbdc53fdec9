"""Two groups of runs or scores to what was measured of them. Runs that broke are set aside first."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.comparison.answer import answer, say_broken
from fitdoctor.comparison.measured import Further, Measured, Subject
from fitdoctor.comparison.steps import Side, Step, measure_step
from fitdoctor.schemas.codes import Breakage, Verdict
from fitdoctor.schemas.comparison import ComparedRun, CompareRequest, CompareRules, Comparison, Group, Over
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.metric import Metric, rank_for_task
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.omissions import Omission, of_several
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.source import Source
from fitdoctor.stats.differences import USUAL_ROWS, usual_seed_spread
from fitdoctor.stats.intervals import TAIL, examples_interval, is_pass_or_fail, mean_of, student_interval
from fitdoctor.stats.scale import Floats, Scale, as_array, choose_scale

# Hardly anyone trains more seeds than this, or evaluates on fewer examples.
_MOST_SEEDS = 30
# Nor does anyone repeat a cross-validation to more scores than this.
_MOST_FOLDS = 200
# A perfect score on this many is a list of passes.
_FEWEST_PASSES = 10
# A seed has collapsed where it lies this many standard deviations behind the others, whether theirs or the usual one.
_COLLAPSED = 20
# Where earlier seeds show that the task is steady, this many of the usual ones are enough.
_COLLAPSED_ON_A_STEADY_TASK = 8
# A further metric may rest on one class or on a small set. Single runs are taken to have this many rows for it.
_ROWS_OF_A_FURTHER_METRIC = USUAL_ROWS // 5
_OF_WHOLE_SETS = ("accuracy", "error_rate", "balanced_accuracy", "roc_auc", "r2", "rmse")

Mask = NDArray[np.bool_]


class Figure(NamedTuple):
    """The errors of one run in one metric, at the checkpoint that was judged."""

    subject: Subject
    train: float | None
    validation: float


class RunScores(NamedTuple):
    """One seed or fold."""

    name: str
    figures: dict[str, Figure]
    """By name, the judged one first."""
    verdict: Verdict
    broken: Breakage | None
    source: Source | None
    is_fold: bool
    rows: int | None
    left_out: Sequence[Omission]


class _Errors(NamedTuple):
    validation: Floats
    """NaN for a run that broke."""
    train: Floats | None = None
    runs: Sequence[RunScores] = ()


def compare(request: CompareRequest) -> Comparison:
    """Compare two groups of validation scores. Raises InputError for scores that make no sense."""
    before, after = as_array(request.before), as_array(request.after)
    asked = validate(Observation, request.model_dump(include={"metric", "higher_is_better", "unit"}))
    scale = choose_scale(asked, {"before": before, "after": after})
    sides = [_Errors(scale.error(before)), _Errors(scale.error(after))]
    over = request.over or _guess_over(scale, request, before, after)
    return answer(MeasuredGroups(scale, request, sides, over, bool(request.paired)))


def first_metric(runs: Sequence[RunScores], is_chosen: bool) -> Scale:
    """Of those that every sound run has, the one that was asked for, or else the one nearest to the task."""
    sound = [run for run in runs if not run.broken] or runs[-1:]
    shared = (each.subject for name, each in sound[-1].figures.items() if all(name in run.figures for run in sound))
    if not (scales := [each.scale for each in shared if each.name == each.scale.metric.name]):
        examples = {next(iter(run.figures)): run.name for run in sound}
        scored = ", ".join(f"{name} in {metric}" for metric, name in examples.items())
        raise InputError(f"These runs are scored differently ({scored}). Set metric to one that all of them have.")
    return scales[0] if is_chosen else min(scales, key=lambda scale: rank_for_task(scale.metric))


def measure_runs(
    old: Sequence[RunScores],
    new: Sequence[RunScores],
    scale: Scale,
    rules: CompareRules,
    is_chosen: bool,
    tail: float = TAIL,
) -> Measured:
    are_folds = bool(rules.folds) or all(run.is_fold for run in (*old, *new))
    paired = are_folds and len(old) == len(new) if rules.paired is None else rules.paired
    if paired and len(old) != len(new):
        raise InputError(f"paired needs as many runs before as after, but there are {len(old):,} and {len(new):,}.")
    sides = [_errors(runs, scale.metric.name) for runs in (old, new)]
    measured = MeasuredGroups(scale, rules, sides, rules.over or ("folds" if are_folds else "seeds"), paired, tail)
    measured.metric_is_chosen = is_chosen
    return measured


class MeasuredGroups(Measured):
    def __init__(
        self, scale: Scale, rules: CompareRules, sides: Sequence[_Errors], over: Over, paired: bool, tail: float = TAIL
    ) -> None:
        self.scale, self.rules, self.sides, self.over, self.tail = scale, rules, sides, over, tail
        before, after = (side.validation for side in sides)
        old = before <= (_collapsed_beyond(scale, before) if over == "seeds" else math.inf)
        new = after <= (_collapsed_beyond(scale, after, before[old]) if over == "seeds" else math.inf)
        self.sound, self.paired = (old, new), paired and bool((old & new).any())
        self.used = (old & new,) * 2 if self.paired else self.sound
        spread = None if rules.seed_spread is None else rules.seed_spread / scale.factor
        rows = [side.runs[0].rows if side.runs else None for side in sides]
        self.step = self._step(scale, sides, spread, rows, tail) if old.any() and new.any() else None

    @cached_property
    def groups(self) -> list[Group]:
        scale, over = self.scale, self.over
        return [
            _group(scale, side.validation[used], over, int((~sound).sum()), _runs(scale, side, sound, over))
            for side, used, sound in zip(self.sides, self.used, self.sound, strict=True)
        ]

    @cached_property
    def further(self) -> list[Further]:
        if not self.step:
            return []
        measures: dict[Subject, Callable[[float], Step]] = {}
        for subject, scored in self._subjects.items():
            if all(scored):
                sides = [_errors(side.runs, subject.name) for side in self.sides]
                rows = [_ROWS_OF_A_FURTHER_METRIC if subject.scale.metric.is_rate else None] * 2
                measures[subject] = partial(self._step, subject.scale, sides, None, rows)
        return [*self._training_and_gap(self.step), *self.measure_further(measures)]

    @cached_property
    def left_out(self) -> list[Omission]:
        old, new = (of_several({run.name: run.left_out for run in side.runs}) for side in self.sides)
        # What the baseline lacks is not the fault of the change.
        found = [*(each._replace(why=f"Before the change: {each.why}", out_of=0) for each in old), *new]
        for when, group in zip(("before", "after"), self.groups, strict=True):
            if group.broken:
                total = group.broken + group.count if when == "after" and self.over == "examples" else 0
                what = "runs" if self.over == "seeds" else self.over
                found.append(Omission(what, group.broken, say_broken(group, when, self.over), total))
        return [*found, *self.lacking]

    @cached_property
    def lacking(self) -> list[Omission]:
        if self.over == "examples" and self.rules.paired is None:
            return fewer_examples(*(len(side.validation) for side in self.sides))
        return list(self._lost_metrics()) if self.step else []

    @cached_property
    def _subjects(self) -> dict[Subject, list[bool]]:
        """Every other figure, with whether each side has it in all of its runs that are compared."""
        sides = [
            [run.figures for run, is_used in zip(side.runs, used, strict=False) if is_used]
            for side, used in zip(self.sides, self.used, strict=True)
        ]
        every = {name: figure.subject for side in sides for own in side for name, figure in own.items()}
        return {
            subject: [all(name in own and math.isfinite(own[name].validation) for own in side) for side in sides]
            for name, subject in every.items()
            if name != self.scale.metric.name
        }

    def _lost_metrics(self) -> Iterator[Omission]:
        unshared = {subject: scored for subject, scored in self._subjects.items() if not all(scored)}
        deciding = self.deciding(list(self._subjects))
        lost = [subject.title for subject, (had, _) in unshared.items() if had and subject in deciding]
        if lost:
            why = f"The new {self.over} lack a score that the old ones have: {listed(lost)}."
            yield Omission("metrics", len(lost), why, len(self._subjects) + 1)
        if rest := [subject.title for subject in unshared if subject.title not in lost]:
            yield Omission("metrics", len(rest), f"Did not compare {listed(rest)}, which not every run has.")

    def _step(
        self, scale: Scale, sides: Sequence[_Errors], spread: float | None, rows: Sequence[int | None], tail: float
    ) -> Step:
        old, new = (
            Side(errors[used], None if train is None else mean_of(train[used]), size)
            for (errors, train, _), used, size in zip(sides, self.used, rows, strict=True)
        )
        return measure_step(
            scale, old, new, self.over, paired=self.paired, spread=spread, tail=tail, folds=self.rules.folds
        )

    def _training_and_gap(self, step: Step) -> Iterator[Further]:
        (old, old_train, _), (new, new_train, _) = self.sides
        if old_train is None or new_train is None:
            return
        # Where the runs cannot show their own spread, these are taken to vary as validation does.
        spread = step.change.spread / math.sqrt(2) if step.change.method == "known_spread" else None
        gap = Scale(Metric("gap", higher_is_better=False), self.scale.unit)
        for subject, errors in (
            (Subject(self.scale.metric.name, "training", self.scale), (old_train, new_train)),
            (Subject("gap", "gap", gap), (old - old_train, new - new_train)),
        ):
            yield Further(subject, self._step(subject.scale, list(map(_Errors, errors)), spread, [None] * 2, TAIL))


def fewer_examples(before: int, after: int) -> list[Omission]:
    """For sides whose examples cannot be lined up."""
    why = f"There are {after:,} examples after the change, and there were {before:,} before it."
    return [Omission("examples", before - after, why, before)] if after < before else []


def _errors(runs: Sequence[RunScores], name: str) -> _Errors:
    figures = [None if run.broken else run.figures.get(name) for run in runs]
    has_train = all(each.train is not None for each in figures if each)
    train = np.array([each and each.train for each in figures], float) if has_train else None
    return _Errors(np.array([each and each.validation for each in figures], float), train, runs)


def _guess_over(scale: Scale, rules: CompareRules, before: Floats, after: Floats) -> Over:
    sides = [side[np.isfinite(side)] for side in (before, after)]
    most = max(len(before), len(after))
    are_passes = all(map(is_pass_or_fail, sides)) and (most >= _FEWEST_PASSES or any(map(np.ptp, filter(len, sides))))
    # One example's accuracy is often 0, and a fold's never is.
    are_of_sets = scale.metric.name in _OF_WHOLE_SETS and most <= _MOST_FOLDS and all(side.all() for side in sides)
    if not rules.folds and (are_passes or (most > _MOST_SEEDS and not are_of_sets)):
        return "examples"
    return "folds" if rules.folds or rules.paired or most > _MOST_SEEDS else "seeds"


def _collapsed_beyond(scale: Scale, errors: Floats, earlier: Floats | None = None) -> float:
    """The error past which a seed is far behind the others, as one that never left chance is."""
    finite, limit = errors[np.isfinite(errors)], math.inf
    if len(finite) > 2:
        middle = float(np.median(finite))
        if spread := max(usual_seed_spread(scale.metric, middle), middle - float(finite.min())):
            limit = middle + _COLLAPSED * spread
    if earlier is None or not len(earlier) or len(finite) < 2:
        return limit
    # Where most seeds collapse, their own spread hides it. That of the earlier seeds does not.
    level = max(float(finite.min()), float(np.median(earlier)))
    usual = usual_seed_spread(scale.metric, level)
    seen = float(earlier.std(ddof=1)) if len(earlier) > 1 else usual
    return min(limit, level + (max(_COLLAPSED_ON_A_STEADY_TASK * usual, _COLLAPSED * seen) or math.inf))


def _runs(scale: Scale, side: _Errors, is_sound: Mask, over: Over) -> list[ComparedRun]:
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
