"""A sequence of runs: the last is judged, and each change is described."""

from typing import Literal

from fitdoctor.diagnosis.answer import close_draft, in_units, main_cell, open_draft, run_checks
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.estimates import difference
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.task import read_task
from fitdoctor.diagnosis.verdict import cells, judge
from fitdoctor.diagnosis.wording import lower_first
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Iterations


def diagnose_iterations(request: Iterations) -> Diagnosis:
    runs = request.runs
    scores = {
        f"runs[{index}].{side}": score
        for index, run in enumerate(runs)
        for side, score in (("train", run.train), ("validation", run.validation))
    }
    task = read_task(request, scores)
    cases = [
        Case(
            task,
            task.train(run.train, f"runs[{index}].train"),
            task.validation(run.validation, f"runs[{index}].validation"),
        )
        for index, run in enumerate(runs)
    ]
    names = [run.name or f"run {index}" for index, run in enumerate(runs, 1)]
    described = [_describe(*each) for each in zip(names, cases, [None, *cases], strict=False)]

    last = cases[-1]
    finding = judge(last)
    draft = open_draft(last, finding)
    draft.cells.append("C9")
    draft.fields["runs"] = described
    if len(cases) > 1:
        compare_with_earlier(draft, names[-2], cases[-2], last)
    run_checks(draft, last, finding)
    return close_draft(draft, scores.values())


def compare_with_earlier(draft: Draft, name: str, before: Case, after: Case) -> None:
    draft.facts = f"Since {name}, {lower_first(_validation_change(before, after))}; {lower_first(draft.facts)}"
    if _direction(before, after) == "worse":
        draft.warn(
            "got_worse", "critical", f"{describe_change(before, after)} Go back to {name}, and change one thing."
        )
        if draft.verdict in ("good_fit", "inconclusive"):
            draft.conclusion = f"The last change made the model worse than {name}"
            _advise_undoing(draft, name, before, after)


def _advise_undoing(draft: Draft, name: str, before: Case, after: Case) -> None:
    bias_move, gap_move = _moves(before, after)
    widened = exceeds(gap_move, bias_move)
    code: Literal["increase_capacity", "regularize"] = "regularize" if widened else "increase_capacity"
    draft.advise(code, describe_change(before, after), title=f"Undo what changed since {name}", first=True)


def _describe(name: str, case: Case, before: Case | None) -> RunDiagnosis:
    finding, scale = judge(case), case.scale
    return RunDiagnosis(
        name=name,
        train=case.train.score if case.train else None,
        validation=case.validation.score,
        cell=main_cell(cells(case, finding)),
        verdict=finding.verdict,
        bias=in_units(scale, case.bias),
        variance=in_units(scale, case.variance),
        gap=in_units(scale, case.gap.error if case.gap else None),
        change=before and describe_change(before, case),
    )


def _direction(before: Case, after: Case) -> Literal["better", "worse", "same"]:
    change = difference(after.validation, before.validation)
    least = before.task.least_change(before.validation.error)
    if exceeds(change.error, least) and change.surely_above > 0:
        return "worse"
    return "better" if exceeds(-change.error, least) and change.surely_below < 0 else "same"


def _moves(before: Case, after: Case) -> tuple[float, float]:
    """How far the training error and the gap rose."""
    if not (before.train and after.train and before.gap and after.gap):
        return 0.0, 0.0
    return after.train.error - before.train.error, after.gap.error - before.gap.error


def _validation_change(before: Case, after: Case) -> str:
    was, now = (case.scale.say(case.validation.error) for case in (before, after))
    return {
        "better": f"Validation improved from {was} to {now}",
        "worse": f"Validation got worse, from {was} to {now}",
        "same": f"Validation did not clearly change ({was} to {now})",
    }[_direction(before, after)]


def describe_change(before: Case, after: Case) -> str:
    least = before.task.least_change(before.validation.error)
    labels = ("bias" if before.task.best is not None else "the training error", "the gap")
    moved = [
        f"{label} {'rose' if move > 0 else 'fell'} by {before.scale.say_distance(move)}"
        for label, move in zip(labels, _moves(before, after), strict=True)
        if exceeds(abs(move), least)
    ]
    return _validation_change(before, after) + (f": {' and '.join(moved)}." if moved else ".")
