"""A sequence of runs: the last is judged, and each change is described."""

from collections.abc import Sequence
from typing import Any, Literal

from fitdoctor.diagnosis import gate
from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.checks import doubt_priority
from fitdoctor.diagnosis.criteria import Criteria, read_criteria
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.estimates import difference
from fitdoctor.diagnosis.explain import in_units, lower_first
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.kinds.scores import ScoresSubject
from fitdoctor.diagnosis.subject import Candidate, Finding, Priority, Standing, Story
from fitdoctor.diagnosis.verdict import cells, judge
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import Action, Caution, Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.observations import Iterations, Observation, Options


class RunsSubject(ScoresSubject):
    cells = ("C9",)

    def __init__(self, request: Iterations) -> None:
        runs = request.runs
        scores = {
            f"runs[{index}].{side}": score
            for index, run in enumerate(runs)
            for side, score in (("train", run.train), ("validation", run.validation))
        }
        criteria = read_criteria(request, scores)
        self.names = [run.name or f"run {index}" for index, run in enumerate(runs, 1)]
        self.pairs = [
            ErrorPair(
                criteria,
                criteria.train(run.train, f"runs[{index}].train"),
                criteria.validation(run.validation, f"runs[{index}].validation"),
            )
            for index, run in enumerate(runs)
        ]
        super().__init__(self.pairs[-1])
        self.written = scores.values()

    def story(self, standing: Standing) -> Story:
        story = super().story(standing)
        if len(self.pairs) < 2:
            return story
        name, before = self.names[-2], self.pairs[-2]
        facts = f"Since {name}, {lower_first(_validation_change(before, self.pair))}; {lower_first(story.facts)}"
        if _direction(before, self.pair) == "worse" and doubt_priority(standing) is Priority.DOUBT:
            return Story(facts, f"The last change made the model worse than {name}", f"Worse than {name}")
        return story._replace(facts=facts)

    def fields(self, standing: Standing) -> dict[str, Any]:
        return {"runs": [_describe(*each) for each in zip(self.names, self.pairs, [None, *self.pairs], strict=False)]}


@check("got_worse", "The last run is clearly worse than the one before it.", fails_gate=True, on=RunsSubject)
def got_worse(subject: RunsSubject, standing: Standing) -> Finding | None:
    if len(subject.pairs) < 2:
        return None
    return _step_back(subject.names[-2], subject.pairs[-2], subject.pair, standing)


def compare_runs(runs: Sequence[tuple[str, Diagnosis]], options: Options) -> Diagnosis:
    """The last run's own diagnosis, with what changed from run to run, oldest first.

    A whole log shows more than its two final scores, so each run keeps its verdict, and a comparison can only add
    to the reasons that fail the gate.
    """
    last = runs[-1][1]
    if len(runs) == 1:
        return last
    if len({run.metric for _, run in runs}) > 1:
        metrics = ", ".join(f"{name} in {run.metric}" for name, run in runs)
        raise InputError(f"These runs are scored differently ({metrics}). Pick the same columns in each.")
    settled = {"metric": last.metric, "higher_is_better": last.higher_is_better, "unit": last.unit}
    request = validate(Observation, {name: getattr(options, name) for name in Options.model_fields} | settled)
    criteria = read_criteria(request, {"validation": [_in_unit(run, run.validation, last) for _, run in runs]})

    rows: list[RunDiagnosis] = []
    earlier: tuple[str, ErrorPair] | None = None
    finding = None
    for name, run in runs:
        pair = _pair(criteria, run, last)
        rows.append(_row(name, run, last, _change(earlier[1], pair) if earlier and pair else None))
        finding = _step_back(*earlier, pair, Standing(run.verdict, "curve")) if earlier and pair else None
        earlier = (name, pair) if pair else earlier

    update: dict[str, Any] = {"kind": "iterations", "runs": rows, "curve": None, "points": None}
    update["cells"] = sorted({*last.cells, "C9"}, key=lambda cell: int(cell[1:]))
    if finding:
        undo = [Action(code=each.code, title=each.title or "", reason=each.reason) for each in finding.candidates]
        replaced = {"ship", *(action.code for action in undo)}
        reasons = [*last.gate.reasons, *gate.failing(["got_worse"], request)]
        update |= {
            "summary": finding.message if undo else last.summary,
            "gate": last.gate.model_copy(update={"passed": not reasons, "reasons": reasons}),
            "actions": [*undo, *(action for action in last.actions if action.code not in replaced)],
            "avoid": [action for action in last.avoid if action.code not in replaced],
            "warnings": [Caution(code="got_worse", severity="critical", message=finding.message), *last.warnings],
        }
    return last.model_copy(update=update)


def _step_back(name: str, before: ErrorPair, after: ErrorPair, standing: Standing) -> Finding | None:
    if _direction(before, after) != "worse":
        return None
    bias_move, gap_move = _moves(before, after)
    change = _change(before, after)
    undo = Candidate(
        "regularize" if exceeds(gap_move, bias_move) else "increase_capacity",
        Priority.DOUBT,
        change,
        f"Undo what changed since {name}",
    )
    remedies = [undo] if doubt_priority(standing) is Priority.DOUBT else []
    return Finding("critical", f"{change} Go back to {name}, and change one thing.", remedies)


def _describe(name: str, pair: ErrorPair, before: ErrorPair | None) -> RunDiagnosis:
    standing, scale = judge(pair), pair.scale
    return RunDiagnosis(
        name=name,
        train=pair.train.score if pair.train else None,
        validation=pair.validation.score,
        cell=next(iter(cells(pair, standing)), None),
        verdict=standing.verdict,
        bias=in_units(scale, pair.bias),
        variance=in_units(scale, pair.variance),
        gap=in_units(scale, pair.gap.error if pair.gap else None),
        change=before and _change(before, pair),
    )


def _direction(before: ErrorPair, after: ErrorPair) -> Literal["better", "worse", "same"]:
    change = difference(after.validation, before.validation)
    least = before.criteria.least_change(before.validation.error)
    if exceeds(change.error, least) and change.surely_above > 0:
        return "worse"
    return "better" if exceeds(-change.error, least) and change.surely_below < 0 else "same"


def _moves(before: ErrorPair, after: ErrorPair) -> tuple[float, float]:
    """How far the training error and the gap rose."""
    if not (before.train and after.train and before.gap and after.gap):
        return 0.0, 0.0
    return after.train.error - before.train.error, after.gap.error - before.gap.error


def _validation_change(before: ErrorPair, after: ErrorPair) -> str:
    was, now = (pair.scale.say(pair.validation.error) for pair in (before, after))
    return {
        "better": f"Validation improved from {was} to {now}",
        "worse": f"Validation got worse, from {was} to {now}",
        "same": f"Validation did not clearly change ({was} to {now})",
    }[_direction(before, after)]


def _change(before: ErrorPair, after: ErrorPair) -> str:
    least = before.criteria.least_change(before.validation.error)
    labels = ("bias" if before.best is not None else "the training error", "the gap")
    moved = [
        f"{label} {'rose' if move > 0 else 'fell'} by {before.scale.say_distance(move)}"
        for label, move in zip(labels, _moves(before, after), strict=True)
        if exceeds(abs(move), least)
    ]
    return _validation_change(before, after) + (f": {' and '.join(moved)}." if moved else ".")


def _in_unit(run: Diagnosis, value: float | None, last: Diagnosis) -> float | None:
    if value is None or run.unit == last.unit:
        return value
    return value * 100 if last.unit == "percent" else value / 100


def _pair(criteria: Criteria, run: Diagnosis, last: Diagnosis) -> ErrorPair | None:
    train, validation = _in_unit(run, run.train, last), _in_unit(run, run.validation, last)
    return None if validation is None else ErrorPair(criteria, criteria.train(train), criteria.validation(validation))


def _row(name: str, run: Diagnosis, last: Diagnosis, change: str | None) -> RunDiagnosis:
    figures = {
        field: _in_unit(run, getattr(run, field), last) for field in ("train", "validation", "bias", "variance", "gap")
    }
    return RunDiagnosis(name=name, cell=run.cell, verdict=run.verdict, change=change, **figures)
