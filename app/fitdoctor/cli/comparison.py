"""Several runs as one answer, such as main against a pull request."""

from fitdoctor.cli.backend import Backend
from fitdoctor.cli.exits import tell
from fitdoctor.model.diagnosis import Diagnosis, Gate
from fitdoctor.model.observations import Options

Runs = list[tuple[str, Diagnosis]]

# All else that two bare scores can show, the run's own log shows better.
_FINDING = "got_worse"


def compare(backend: Backend, runs: Runs, options: Options) -> Diagnosis:
    """The last run's own diagnosis, and what changed from run to run. A comparison never lets a failed run pass."""
    *earlier, (name, last) = runs
    if not earlier or not _comparable(name, last):
        return last
    usable = [run for run in earlier if _comparable(*run)]
    if not usable:
        return last
    from fitdoctor.library import compare_runs

    usable.append((name, last))
    return _overlay(backend.diagnose(compare_runs(usable, options)), [own for _, own in usable])


def _comparable(name: str, run: Diagnosis) -> bool:
    if run.train is not None and run.validation is not None:
        return True
    cause = "it diverged" if run.verdict == "diverged" else "it has no pair of training and validation scores"
    tell(f"{name} is not compared with the other runs, as {cause}.")
    return False


def _overlay(comparison: Diagnosis, runs: list[Diagnosis]) -> Diagnosis:
    last = runs[-1]
    findings = [warning for warning in comparison.warnings if warning.code == _FINDING]
    reasons = [*last.gate.reasons, *(reason for reason in comparison.gate.reasons if reason == _FINDING)]
    rows = [
        row.model_copy(update={"verdict": own.verdict, "cell": own.cell})
        for row, own in zip(comparison.runs or [], runs, strict=True)
    ]
    return last.model_copy(
        update={
            "kind": comparison.kind,
            "cells": list(dict.fromkeys([*last.cells, "C9"])),
            "runs": rows,
            "curve": None,
            "points": None,
            "summary": " ".join([*(finding.message for finding in findings), last.summary]),
            "actions": [action for action in last.actions if not (findings and action.code == "ship")],
            "warnings": [*findings, *last.warnings],
            "gate": Gate(passed=not reasons, reasons=list(dict.fromkeys(reasons))),
        }
    )
