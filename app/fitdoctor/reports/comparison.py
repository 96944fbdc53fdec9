"""What a report says about a comparison."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Grid, Heading, Outline, notes_with
from fitdoctor.reports.tables import MAX_ROWS
from fitdoctor.reports.wording import VERDICTS, Tone
from fitdoctor.schemas.codes import Method, Unit
from fitdoctor.schemas.comparison import Change, ComparedRun, Comparison, Group
from fitdoctor.schemas.numerals import MISSING, change, score

_METHODS: dict[Method, str] = {
    "welch": "Welch's t, on the spread between runs",
    "known_spread": "a standard deviation between seeds that was given or assumed",
    "paired_runs": "Student's t, on the differences within pairs",
    "paired_folds": "Student's t on the differences within folds, widened because folds share their training rows",
    "examples": "the spread between examples; it leaves out how much seeds differ",
    "paired_examples": "the differences on each example; it leaves out how much seeds differ",
}
_EXAMPLES_SHOWN = 10


def outline(comparison: Comparison) -> Outline:
    direction = "higher" if comparison.higher_is_better else "lower"
    method = [f"The interval comes from {_METHODS[comparison.method]}."] if comparison.method else []
    return Outline(
        headline=comparison.headline,
        subject=f"{comparison.metric} ({direction} is better), compared over {comparison.over}",
        tone=_tone(comparison),
        summary=comparison.summary,
        gate=comparison.gate,
        tables=[_differences(comparison), *_runs(comparison)],
        warnings=comparison.warnings,
        notes=[*_broke(comparison), *notes_with(comparison.notes, comparison.left_out, comparison.summary), *method],
    )


def _broke(comparison: Comparison) -> Iterator[str]:
    if names := comparison.broke_examples[:_EXAMPLES_SHOWN]:
        rest = (
            f", and {comparison.broke - len(names):,} more"
            if comparison.broke and comparison.broke > len(names)
            else ""
        )
        yield f"Examples that broke: {'; '.join(names)}{rest}."


def _tone(comparison: Comparison) -> Tone:
    if not comparison.gate.passed:
        return "bad"
    return "unsure" if comparison.warnings or comparison.outcome == "worse" or comparison.more_needed else "good"


def _differences(comparison: Comparison) -> Grid:
    unit = comparison.unit
    main = [
        f"Validation {comparison.metric}",
        *(_with_spread(group, unit) for group in (comparison.before, comparison.after)),
        *difference_cells(comparison.difference, comparison.low, comparison.high),
        _own_outcome(comparison),
    ]
    columns = [
        Heading("Figure", False),
        *map(Heading, ("Before", "After", "Change", "95% interval")),
        Heading("Outcome", False),
    ]
    has_spread = comparison.before.spread or comparison.after.spread
    note = f"± is the standard deviation between {comparison.over}." if has_spread else ""
    shown = sorted(comparison.changes, key=lambda each: len(comparison.changes) > MAX_ROWS and not each.fails_gate)
    note += f" The JSON has {len(shown) - MAX_ROWS:,} more figures." * (len(shown) > MAX_ROWS)
    return Grid(
        "Before and after",
        columns,
        [main, *(_other(comparison, each) for each in shown[:MAX_ROWS])],
        note.strip(),
        leads=True,
    )


def _own_outcome(comparison: Comparison) -> str:
    """The whole is also worse where only another figure is."""
    low, high = comparison.low or 0.0, comparison.high or 0.0
    return "unclear" if low <= 0 <= high else "better" if (low > 0) == comparison.higher_is_better else "worse"


def _with_spread(group: Group, unit: Unit | None) -> str:
    return score(group.validation, unit) + (f" ± {change(group.spread).lstrip('+')}" if group.spread else "")


def difference_cells(difference: float | None, low: float | None, high: float | None) -> list[str]:
    if difference is None or low is None or high is None:
        return [MISSING, MISSING]
    return [change(difference), f"{change(low)} to {change(high)}"]


def _other(comparison: Comparison, other: Change) -> list[str]:
    labels = {
        "training": f"Training {comparison.metric}",
        "gap": "Gap to training",
        "metric": f"Validation {other.name}",
    }
    outcome = {"worse": "wider", "better": "narrower"}.get(other.outcome) if other.role == "gap" else None
    return [
        labels.get(other.role) or f"{'On' if other.role == 'set' else 'Where'} {other.name}",
        *(score(other.before, other.unit), score(other.after, other.unit)),
        *difference_cells(other.difference, other.low, other.high),
        "worse: fails" if other.fails_gate else outcome or other.outcome,
    ]


def _runs(comparison: Comparison) -> Iterator[Grid]:
    """Runs that came as bare scores are in the chart, and their names say nothing."""
    groups = {"before": comparison.before.runs, "after": comparison.after.runs}
    if not any(run.source for runs in groups.values() for run in runs):
        return
    rows = [
        [when, run.name, score(run.train, comparison.unit), score(run.validation, comparison.unit), _state(run)]
        for when, runs in groups.items()
        for run in _shown(runs)
    ]
    columns = [
        Heading("Side", False),
        Heading("Run", False),
        Heading("Training"),
        Heading("Validation"),
        Heading("Status", False),
    ]
    total = sum(map(len, groups.values()))
    yield Grid(
        "Runs", columns, rows, f"{len(rows)} of {total:,} runs; the JSON has all of them." if len(rows) < total else ""
    )


def _shown(runs: list[ComparedRun]) -> list[ComparedRun]:
    room = MAX_ROWS // 2
    return runs if len(runs) <= room else sorted(runs, key=lambda run: not run.broken)[:room]


def _state(run: ComparedRun) -> str:
    if run.broken:
        return f"Left out: {run.broken.replace('_', ' ')}"
    return "Compared" if run.verdict in (None, "inconclusive") else f"Compared; {VERDICTS[run.verdict].lower()}"
