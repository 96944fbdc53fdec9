"""The tables of a diagnosis's parts: its runs or versions, its scores on each split, and its slices."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Grid, Heading
from fitdoctor.reports.wording import VERDICTS
from fitdoctor.schemas.breakdown import RunDiagnosis, Slice, SplitScore
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.numerals import MISSING, change, number, score

_CAUSES = {"bias": "bias: training too", "variance": "variance: only validation", "both": "bias and variance"}


def breakdown_tables(diagnosis: Diagnosis, most_rows: int) -> Iterator[Grid]:
    if diagnosis.runs:
        yield from _runs(diagnosis, diagnosis.runs, most_rows)
    if diagnosis.slices:
        yield _slices(diagnosis.slices, diagnosis.unit)
    if diagnosis.scores:
        yield _scores(diagnosis.scores)


def _table(title: str, cells: dict[Heading, list[str]], note: str = "", leads: bool = False) -> Grid:
    """Without the columns that say nothing."""
    known = {column: each for column, each in cells.items() if not set(each) <= {MISSING, ""}}
    return Grid(title, list(known), [list(row) for row in zip(*known.values(), strict=True)], note, leads=leads)


def _runs(diagnosis: Diagnosis, runs: list[RunDiagnosis], most_rows: int) -> Iterator[Grid]:
    shown, unit = runs[-most_rows:], diagnosis.unit
    noun = "Version" if diagnosis.kind == "examples" else "Run"
    is_other = runs[-1].compared_by not in (None, diagnosis.metric)
    cells = {
        Heading(noun, numeric=False): [f"{run.name} (best)" if run.is_best else run.name for run in shown],
        Heading("Seeds"): [f"{run.seeds:,}" if run.seeds > 1 else "" for run in shown],
        Heading("Training"): [score(run.train, unit) for run in shown],
        Heading("Validation"): [score(run.validation, unit) for run in shown],
        Heading(f"Validation {runs[-1].compared_by}"): [number(run.score) if is_other else "" for run in shown],
        Heading("Change"): ["" if run.difference is None else change(run.difference) for run in shown],
        Heading("Bias"): [number(run.bias) for run in shown],
        Heading("Variance"): [number(run.variance) for run in shown],
        Heading("Verdict", numeric=False): [VERDICTS[run.verdict] for run in shown],
    }
    yield _table(f"{noun}s", cells, f"The last {len(shown)} of {len(runs):,}." if len(shown) < len(runs) else "")
    if changes := [[run.name, run.change] for run in shown if run.change]:
        yield Grid("What changed", [Heading(noun, numeric=False), Heading("Change", numeric=False)], changes)


def _slices(slices: list[Slice], unit: Unit | None) -> Grid:
    cells = {
        Heading("Slice", numeric=False): [f"{each.column}: {each.value}" for each in slices],
        Heading("Examples"): [f"{each.rows:,}" for each in slices],
        Heading("Validation"): [score(each.validation, unit) for each in slices],
        Heading("Elsewhere"): [score(each.elsewhere, unit) for each in slices],
        Heading("Training"): [score(each.train, unit) for each in slices],
        Heading("Cause", numeric=False): [_CAUSES.get(each.cause or "", "") for each in slices],
    }
    return _table("Where the model is worst", cells, "Each slice is worse than chance explains.", leads=True)


def _scores(scores: list[SplitScore]) -> Grid:
    cells: dict[Heading, list[str]] = {
        Heading("Metric", numeric=False): [each.metric for each in scores],
        Heading("Split", numeric=False): [each.split for each in scores],
        Heading("Examples"): [f"{each.rows:,}" for each in scores],
        Heading("Score"): [score(each.score, each.unit) for each in scores],
        Heading("95% interval"): [f"{number(each.low)} to {number(each.high)}" for each in scores],
    }
    return _table("Scores", cells)
