"""A sequence of runs: the last is judged, each change is measured against the noise of seeds, and the best is named."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from fitdoctor.diagnosis import gate
from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.changes import (
    FOLDS_TO_PAIR,
    Side,
    Step,
    in_scores,
    in_unit,
    measure_step,
    say_cause,
    say_examples,
    say_step,
    signed,
    why_broken,
)
from fitdoctor.diagnosis.criteria import Criteria, read_criteria
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import in_units, lower_first
from fitdoctor.diagnosis.floats import exceeds, tidy
from fitdoctor.diagnosis.kinds.scores import ScoresSubject
from fitdoctor.diagnosis.scale import as_array
from fitdoctor.diagnosis.subject import Candidate, Finding, Priority, Standing, Story
from fitdoctor.diagnosis.verdict import cells, judge
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.codes import ActionCode, Unit
from fitdoctor.schemas.diagnosis import Action, Caution, Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.observations import Iterations, Observation, Options
from fitdoctor.schemas.scores import Score
from fitdoctor.stats.intervals import TAIL

_SEED = re.compile(r"(?<![a-z])(seed|fold|split|rep|repeat)([-_= ]?)\d+", re.IGNORECASE)


class Progress:
    """Runs in order, with the step to each from the one before it. A run that broke has no pair, and is passed over."""

    def __init__(
        self,
        criteria: Criteria,
        names: Sequence[str],
        pairs: Sequence[ErrorPair | None],
        measure: Callable[[int, int, float], Step],
    ) -> None:
        self.scale, self.names, self.pairs = criteria.scale, names, pairs
        errors = {place: pair.validation.error for place, pair in enumerate(pairs) if pair}
        self.steps = {after: (before, measure(before, after, TAIL)) for before, after in pairwise(errors)}
        self.best = min(reversed(errors), key=errors.__getitem__, default=None)
        self.last = len(pairs) - 1
        rivals = [self.steps[self.last]] if self.last in self.steps else []
        if rivals and self.best is not None and self.best not in (self.last, rivals[0][0]):
            # The best of many runs owes some of its lead to luck, so each gets a share of the false alarms.
            rivals.insert(0, (self.best, measure(self.best, self.last, TAIL / (len(errors) - 1))))
        allowed = (criteria.request.tolerance or 0.0) / self.scale.factor
        worse = (
            each for each in rivals if each[1].change.outcome == "worse" and exceeds(each[1].change.value, allowed)
        )
        self.setback = next(worse, None)
        """The run that the last one is clearly worse than, with the step from it."""

    def figures(self, place: int) -> dict[str, Any]:
        """The fields of a run's row that come from the other runs."""
        figures: dict[str, Any] = {"change": None, "is_best": place == self.best and len(self.pairs) > 1}
        if place not in self.steps:
            return figures
        _, step = self.steps[place]
        return figures | {
            "change": f"Validation {self._say(place, step)}",
            "outcome": step.change.outcome,
            **in_scores(self.scale, step.change),
            "train_difference": None if step.train_move is None else signed(self.scale, step.train_move),
            "gap_difference": in_units(self.scale, step.gap_move),
            "broke": step.broke,
            "fixed": step.fixed,
        }

    def facts(self) -> str:
        if self.last not in self.steps or self.best is None:
            return ""
        before, step = self.setback or self.steps[self.last]
        facts = f"Since {self.names[before]}, validation {self.scale.name} {self._say(self.last, step)}"
        if step.change.method == "known_spread" and step.change.outcome == "unclear" and step.change.value:
            facts += " One seed against another can differ that much."
        return facts if len(self.pairs) < 3 else f"{facts} The best is {self.names[self.best]}."

    def finding(self) -> Finding | None:
        if not self.setback:
            return None
        before, step = self.setback
        name, change = self.names[before], f"Validation {self._say(self.last, step)}"
        code: ActionCode = "increase_capacity" if step.moved == "training" else "regularize"
        reason = f"It scored {self.scale.say(step.before)} on validation. From there, change one thing at a time."
        undo = Candidate(code, Priority.DOUBT, reason, f"Go back to {name}")
        return Finding("critical", f"{change} Go back to {name}.", [undo])

    def retell(self, story: Story) -> Story:
        facts = f"{self.facts()} {story.facts}".lstrip()
        if not self.setback:
            return story._replace(facts=facts)
        name = self.names[self.setback[0]]
        return Story(facts, f"The last change made the model worse than {name}", f"Worse than {name}")

    def _say(self, place: int, step: Step) -> str:
        examples = "" if step.broke is None else f": {self.names[place]} {say_examples(step)}"
        return f"{say_step(self.scale, step)}{examples}. {say_cause(self.scale, step)}".rstrip()


class ProgressSubject(ScoresSubject):
    """The last of several runs or versions."""

    def __init__(self, progress: Progress, pairs: Sequence[ErrorPair]) -> None:
        super().__init__(pairs[-1])
        self.progress, self.pairs = progress, pairs

    def story(self, standing: Standing) -> Story:
        return self.progress.retell(super().story(standing))

    def fields(self, standing: Standing) -> dict[str, Any]:
        rows = [self._row(place, pair) for place, pair in enumerate(self.pairs)]
        return {"runs": [*rows[:-1], rows[-1].model_copy(update={"verdict": standing.verdict})]}

    def _row(self, place: int, pair: ErrorPair) -> RunDiagnosis:
        standing, scale = judge(pair), pair.scale
        return RunDiagnosis(
            name=self.progress.names[place],
            train=pair.train.score if pair.train else None,
            validation=pair.validation.score,
            cell=next(iter(cells(pair, standing)), None),
            verdict=standing.verdict,
            bias=in_units(scale, pair.bias),
            variance=in_units(scale, pair.variance),
            gap=in_units(scale, pair.gap.error if pair.gap else None),
            seeds=pair.validation.folds,
            **self.progress.figures(place),
        )


class RunsSubject(ProgressSubject):
    cells = ("C9",)

    def __init__(self, request: Iterations) -> None:
        runs = request.runs
        scores = {
            f"runs[{index}].{side}": score
            for index, run in enumerate(runs)
            for side, score in (("train", run.train), ("validation", run.validation))
        }
        criteria = read_criteria(request, scores)
        names = [run.name or f"run {index}" for index, run in enumerate(runs, 1)]
        pairs = [
            ErrorPair(
                criteria,
                criteria.train(run.train, f"runs[{index}].train"),
                criteria.validation(run.validation, f"runs[{index}].validation"),
            )
            for index, run in enumerate(runs)
        ]
        measure = _between(criteria, pairs, [run.validation for run in runs], may_pair=True)
        super().__init__(Progress(criteria, names, pairs, measure), pairs)
        self.written = scores.values()


@check(
    "got_worse",
    "The last run is worse than the one before it or than the best one, by more than seeds or sampling explain.",
    fails_gate=True,
    on=ProgressSubject,
)
def got_worse(subject: ProgressSubject, standing: Standing) -> Finding | None:
    return subject.progress.finding()


def _between(
    criteria: Criteria, pairs: Sequence[ErrorPair | None], written: Sequence[Score], may_pair: bool = False
) -> Callable[[int, int, float], Step]:
    def side(place: int) -> Side:
        pair, scores = pairs[place], written[place]
        assert pair is not None
        errors = (
            criteria.scale.error(as_array(scores)) if isinstance(scores, list) else np.array([pair.validation.error])
        )
        return Side(errors, pair.train.error if pair.train else None, pair.validation.rows)

    def measure(before: int, after: int, tail: float) -> Step:
        old, new = side(before), side(after)
        kept = [np.isfinite(each.validation) for each in (old, new)]
        paired = may_pair and len(kept[0]) == len(kept[1]) and (kept[0] & kept[1]).sum() >= FOLDS_TO_PAIR
        kept = [kept[0] & kept[1]] * 2 if paired else kept
        old, new = (
            each._replace(validation=each.validation[mask]) for each, mask in zip((old, new), kept, strict=True)
        )
        return measure_step(criteria.scale, old, new, "folds" if paired else "seeds", paired=paired, tail=tail)

    return measure


# Several logs


class _Seeds(NamedTuple):
    """Logs that differ only in their seed or fold."""

    name: str
    runs: list[Diagnosis]

    @property
    def sound(self) -> list[Diagnosis]:
        return [run for run in self.runs if not why_broken(run)] or [
            run for run in self.runs if run.validation is not None and why_broken(run) == "no_learning"
        ]

    @property
    def judged(self) -> Diagnosis:
        """One that broke, or else the middle one, so that the order of the seeds decides nothing."""
        broken = [run for run in self.runs if why_broken(run)]
        ranked = sorted(broken or self.runs, key=lambda run: (run.validation or 0.0, run.summary))
        return ranked[(len(ranked) - 1) // 2]

    def scores(self, side: str, unit: Unit | None) -> list[float | None]:
        each = [(run, _seed_scores(run) if side == "validation" else [run.train]) for run in self.sound]
        return [in_unit(score, run.unit, unit) for run, scores in each for score in scores if score is not None]


def compare_runs(runs: Sequence[tuple[str, Diagnosis]], options: Options | None = None) -> Diagnosis:
    """The last run's own diagnosis, with what changed from run to run, oldest first.

    Logs whose names differ only in a seed or fold, or that share one of several folders, count as one run. A whole
    log shows more than its two final scores, so a comparison can only add to the reasons that fail its gate.
    """
    if not runs:
        raise InputError("There are no runs to compare. Give each one's name and diagnosis, oldest first.")
    if len(runs) == 1:
        return runs[0][1]
    if len({run.metric for _, run in runs}) > 1:
        metrics = ", ".join(f"{name} in {run.metric}" for name, run in runs)
        raise InputError(f"These runs are scored differently ({metrics}). Set metric to one that all of them have.")
    groups = _group_seeds(runs)
    last = groups[-1].judged
    are_seeds = len(groups) == 1
    groups = [_Seeds(name, [run]) for name, run in runs] if are_seeds else groups
    progress, request = _progress_of(groups, last, options or Options())
    rows = [_log_row(place, group, progress, last.unit, are_seeds) for place, group in enumerate(groups)]
    update: dict[str, Any] = {"kind": "iterations", "runs": rows, "curve": None, "points": None}
    update["cells"] = sorted({*last.cells, "C9"}, key=lambda cell: int(cell[1:]))
    if are_seeds:
        judged = next(name for name, run in runs if run is last)
        update["summary"] = f"These {len(runs)} logs are seeds of one run, and {judged} stands for them. {last.summary}"
    else:
        update["summary"] = f"{progress.facts()} {last.summary}".lstrip()
        update |= _with_setback(last, progress, request)
    return last.model_copy(update=update)


def _group_seeds(runs: Sequence[tuple[str, Diagnosis]]) -> list[_Seeds]:
    names = [name for name, _ in runs]
    keys = [_SEED.sub(r"\1\2*", name) for name in names]
    folders = [str(PurePath(name).parent) for name in names]
    if keys == names and len(set(folders)) > 1 and all(folders.count(folder) > 1 for folder in folders):
        keys = folders
    groups: dict[object, list[tuple[str, Diagnosis]]] = {}
    for place, (key, run) in enumerate(zip(keys, runs, strict=True)):
        groups.setdefault(place if key == run[0] else key, []).append(run)
    return [
        _Seeds(str(key) if len(members) > 1 else members[0][0], [run for _, run in members])
        for key, members in groups.items()
    ]


def _seed_scores(run: Diagnosis) -> Iterable[float | None]:
    curve = run.curve
    if curve and curve.seeds and run.judged_at in curve.x:
        return [series[curve.x.index(run.judged_at)] for series in curve.seeds]  # type: ignore[arg-type]
    return [run.validation]


def _progress_of(groups: list[_Seeds], last: Diagnosis, options: Options) -> tuple[Progress, Observation]:
    # The other options were applied to each log, and may be in another of its metrics.
    kept = {name: getattr(options, name) for name in ("n_validation", "tolerance", "fail_on", "allow")}
    settled = {"metric": last.metric, "higher_is_better": last.higher_is_better, "unit": last.unit}
    kept["n_validation"] = kept["n_validation"] or min((each.rows for each in last.scores or ()), default=None)
    request = validate(Observation, kept | settled)
    trains, validations = ([group.scores(side, last.unit) for group in groups] for side in ("train", "validation"))
    criteria = read_criteria(request, {"validation": [score for scores in validations for score in scores] or None})
    pairs = [
        ErrorPair(
            criteria,
            criteria.train(train if train and group.judged.gap is not None else None),
            criteria.validation(validation),
        )
        if validation
        else None
        for group, train, validation in zip(groups, trains, validations, strict=True)
    ]
    return Progress(criteria, [group.name for group in groups], pairs, _between(criteria, pairs, validations)), request


def _log_row(place: int, group: _Seeds, progress: Progress, unit: Unit | None, is_seed: bool) -> RunDiagnosis:
    def mean(field: str) -> float | None:
        values = [value for run in group.sound if (value := in_unit(getattr(run, field), run.unit, unit)) is not None]
        return tidy(sum(values) / len(values)) if values else None

    means: dict[str, Any] = {field: mean(field) for field in ("train", "validation", "bias", "variance", "gap")}
    figures = {"change": None, "is_best": place == progress.best} if is_seed else progress.figures(place)
    seeds = len(group.scores("validation", unit)) or 1
    return RunDiagnosis(
        name=group.name, cell=group.judged.cell, verdict=group.judged.verdict, seeds=seeds, **means, **figures
    )


def _with_setback(last: Diagnosis, progress: Progress, request: Observation) -> dict[str, Any]:
    checked = f"{last.gate.checked or ''} It also checked that the last run is no worse than an earlier one.".lstrip()
    if not (finding := progress.finding()):
        return {"gate": last.gate.model_copy(update={"checked": checked})}
    (advice,) = finding.candidates
    undo = Action(code=advice.code, title=advice.title or "", reason=advice.reason)
    replaced = {"ship", undo.code}
    reasons = [*last.gate.reasons, *gate.failing(["got_worse"], request)]
    story, step = progress.retell(Story("", "", "")), lower_first(undo.title)
    return {
        "headline": f"{story.label}: {step}",
        "summary": f"{story.facts.rstrip()} {story.conclusion}: {step}.",
        "gate": last.gate.model_copy(update={"passed": not reasons, "reasons": reasons, "checked": checked}),
        "actions": [undo, *(action for action in last.actions if action.code not in replaced)],
        "avoid": [action for action in last.avoid if action.code not in replaced],
        "warnings": [Caution(code="got_worse", severity="critical", message=finding.message), *last.warnings],
    }
