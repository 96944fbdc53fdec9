"""The runs of an experiment as a table, the best first."""

import json

from pydantic import JsonValue

from fitdoctor.reports.outline import Grid, Heading
from fitdoctor.reports.tables import known_columns
from fitdoctor.schemas.next_run import ExperimentTable, TriedRun
from fitdoctor.schemas.numerals import change, score
from fitdoctor.schemas.seed_names import short_names


def ranked(experiment: ExperimentTable) -> list[TriedRun]:
    sign = -1 if experiment.higher_is_better else 1
    return sorted(
        experiment.runs, key=lambda run: (not run.is_best, run.validation is None, sign * (run.validation or 0))
    )


def names_of(experiment: ExperimentTable | None) -> dict[str, str]:
    return short_names(run.name for run in experiment.runs) if experiment else {}


def setting(value: JsonValue) -> str:
    """As it would be typed back."""
    return value if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def trouble(run: TriedRun) -> str:
    """How it ended, unless that is as planned."""
    state = "diverged" if run.verdict == "diverged" else "" if run.state in ("finished", "unknown") else run.state
    return (run.fault or state).replace("_", " ")


def experiment_table(experiment: ExperimentTable, most_runs: int, most_settings: int) -> Grid:
    runs = ranked(experiment)
    shown, rest = runs[:most_runs], runs[most_runs:]
    # Where there is no room for all, those that tell the runs shown apart best are kept.
    varied = sorted(experiment.varied, key=lambda name: -len({setting(run.settings.get(name)) for run in shown}))
    names, short = [name for name in experiment.varied if name in varied[:most_settings]], names_of(experiment)
    rows = [
        [
            short[run.name] + " (best)" * run.is_best,
            *(setting(run.settings[name]) if name in run.settings else "" for name in names),
            score(run.validation, experiment.unit),
            f"{run.seeds:,}" if run.seeds > 1 else "",
            trouble(run),
            run.change or "",
            "" if run.difference is None else change(run.difference),
        ]
        for run in shown
    ]
    columns = [Heading("Run", False), *(Heading(name, False) for name in names), Heading(f"Best {experiment.metric}")]
    columns += [Heading("Seeds"), Heading("State", False), Heading("Change", False), Heading("Effect")]
    notes = []
    if rest:
        broke = sum(bool(run.fault) or run.verdict == "diverged" for run in rest)
        notes.append(f"The best {len(shown)} of {len(runs):,} runs{f'; {broke:,} of the others broke' * bool(broke)}.")
    if len(varied) > len(names):
        notes.append(f"{len(names)} of the {len(varied):,} settings that differ.")
    return known_columns("Experiment", columns, rows, " ".join(notes), leads=True)
