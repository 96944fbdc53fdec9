"""Several diagnosed runs as one answer, such as main against a pull request."""

from collections.abc import Sequence

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.gate import gate
from fitdoctor.diagnosis.iterations import compare_with_earlier, describe_change
from fitdoctor.diagnosis.task import Task, read_task
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.observations import Observation, Options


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
    task = read_task(request, {"validation": [_in_unit(run, run.validation, last) for _, run in runs]})

    rows: list[RunDiagnosis] = []
    earlier: tuple[str, Case] | None = None
    draft = Draft(task, last.verdict, last.summary, "", actions={action.code: action for action in last.actions})
    for index, (name, run) in enumerate(runs):
        case = _case(task, run, last)
        rows.append(_row(name, run, last, describe_change(earlier[1], case) if earlier and case else None))
        if earlier and case and index == len(runs) - 1:
            compare_with_earlier(draft, *earlier, case)
        earlier = (name, case) if case else earlier

    if draft.warnings:
        draft.withdraw("ship")
    warnings = [*draft.warnings.values(), *last.warnings]
    return last.model_copy(
        update={
            "kind": "iterations",
            "summary": draft.warnings["got_worse"].message if draft.conclusion else draft.facts,
            "gate": gate([last.verdict, *(caution.code for caution in warnings)], request, failed=last.gate.reasons),
            "cells": sorted({*last.cells, "C9"}, key=lambda cell: int(cell[1:])),
            "actions": list(draft.actions.values()),
            "avoid": [action for action in last.avoid if action.code not in draft.actions],
            "warnings": warnings,
            "runs": rows,
            "curve": None,
            "points": None,
        }
    )


def _in_unit(run: Diagnosis, value: float | None, last: Diagnosis) -> float | None:
    if value is None or run.unit == last.unit:
        return value
    return value * 100 if last.unit == "percent" else value / 100


def _case(task: Task, run: Diagnosis, last: Diagnosis) -> Case | None:
    train, validation = _in_unit(run, run.train, last), _in_unit(run, run.validation, last)
    if validation is None:
        return None
    return Case(task, None if train is None else task.train(train), task.validation(validation))


def _row(name: str, run: Diagnosis, last: Diagnosis, change: str | None) -> RunDiagnosis:
    figures = {
        field: _in_unit(run, getattr(run, field), last) for field in ("train", "validation", "bias", "variance", "gap")
    }
    return RunDiagnosis(name=name, cell=run.cell, verdict=run.verdict, change=change, **figures)
