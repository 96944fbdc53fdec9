"""The SQLite files of MLflow and Optuna. They are opened read-only, and only scores and settings are sent on."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.readers.frameworks.trackers import mlflow_ending
from fitdoctor.readers.names import counter_kind, is_learning_rate, meaning_of
from fitdoctor.readers.settings import Settings, harmless, settings_of
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS, MAX_RUNS
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions

if TYPE_CHECKING:
    from sqlite3 import Connection

_SQLITE = b"SQLite format 3\0"
_EXPORT = b'{"tracker":'
_TRACKERS = ("mlflow", "optuna")
# A tracker may hold years of runs. The earliest are left out past this many points, and can still be named.
_POINTS_LISTED = 500_000
# As git does, a run's id may be cut to its first characters.
_SHORTEST_ID = 6

Row = dict[str, Any]


def read(file: File) -> list[Table] | None:
    if file.data.startswith(_SQLITE):
        raise InputError(
            "This is a SQLite database, which is read only where it lies. Give its path to the command line, as in "
            "fitdoctor diagnose mlflow.db, which sends only the scores."
        )
    if not file.data.startswith(_EXPORT) or not isinstance(file.json, dict) or file.json["tracker"] not in _TRACKERS:
        return None
    runs = file.json.get("runs")
    if not isinstance(runs, list) or not all(
        isinstance(run, dict) and isinstance(run.get("rows"), list) for run in runs
    ):
        return None
    tables = []
    for run in runs[-MAX_RUNS:]:
        table = read_records(run["rows"])
        table.title = str(run.get("name", ""))
        table.recognise(file.json["tracker"])
        table.events += mlflow_ending(run.get("status"))
        table.settings = harmless(run["settings"]) if isinstance(run.get("settings"), dict) else {}
        tables.append(table)
    return tables


def pack(tracker: str, runs: Sequence[Row]) -> bytes:
    """Runs, oldest first, as bytes that `read` takes. Each has its name, its rows and perhaps a status."""
    return to_json({"tracker": tracker, "runs": runs}, fallback=str)


@dataclass(frozen=True)
class _Entry:
    """A run or a study."""

    id: str
    name: str
    rows: Callable[[], list[Row]]
    status: str = ""
    settings: Callable[[], Settings] = dict

    def named(self, name: str) -> Row:
        return {"name": name, "rows": self.rows(), "status": self.status, "settings": self.settings()}


def export(path: Path, options: FileOptions) -> bytes | None:
    file, folders = _locate(path)
    if file is None:
        return None
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if {"runs", "metrics", "latest_metrics", "experiments"} <= tables:
                return pack("mlflow", _choose(list(_mlflow_runs(database, folders, options)), options.run, "run"))
            if {"studies", "trials", "trial_params", "trial_values", "study_directions"} <= tables:
                return pack("optuna", _choose(list(_optuna_studies(database)), options.run, "study"))
    except InputError:
        raise
    except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"This database cannot be read ({error}). Export the scores as CSV, and send that.") from None
    raise InputError(f"This database is neither MLflow's nor Optuna's: its tables are {listed(sorted(tables))}.")


def _locate(path: Path) -> tuple[Path | None, tuple[str, ...]]:
    """The database, and for a folder of MLflow's artifacts the ids of its experiment and run."""
    if path.is_file():
        with path.open("rb") as stream:
            return path if stream.read(len(_SQLITE)) == _SQLITE else None, ()
    path = path.resolve()
    store = next((folder for folder in (path, *path.parents[:2]) if folder.name == "mlruns"), None)
    file = (store.parent if store else path) / "mlflow.db"
    # The older store is the folder itself, where each experiment and run has a meta.yaml.
    is_file_store = (path / "meta.yaml").exists() or (path == store and any(path.glob("*/*/metrics")))
    if is_file_store or not path.is_dir() or not file.is_file():
        return None, ()
    return file, path.relative_to(store).parts if store else ()


def _choose(entries: list[_Entry], asked: str | None, noun: str) -> list[Row]:
    if not entries:
        raise InputError(f"This database holds no {noun} with scores. Log some, and try again.")
    if asked is not None:
        named = [entry for entry in entries if entry.name.casefold() == asked.strip().casefold()]
        named = named or [entry for entry in entries if len(asked) >= _SHORTEST_ID and entry.id.startswith(asked)]
        if len(named) > 1:
            ids = listed(entry.id for entry in named)
            raise InputError(f"run: {len(named):,} runs are named {quoted(asked)}. Give the id of one: {ids}.")
        if named:
            return [named[0].named(asked)]
    chosen: list[Row] = []
    names = [entry.name for entry in entries]
    for entry in reversed(entries[-MAX_RUNS:]):
        if sum(len(run["rows"]) for run in chosen) < _POINTS_LISTED:
            chosen.insert(0, entry.named(entry.name if names.count(entry.name) == 1 else entry.id))
    return chosen


def _mlflow_runs(database: "Connection", folders: tuple[str, ...], options: FileOptions) -> Iterator[_Entry]:
    named = options.train_column, options.validation_column, options.x_column
    keys = defaultdict(list)
    for run, key in database.execute("SELECT run_uuid, key FROM latest_metrics"):
        if key in named or meaning_of(key).is_score or counter_kind(key) or is_learning_rate(key):
            keys[run].append(key)
    runs = database.execute(
        "SELECT experiment_id, run_uuid, runs.name, status FROM runs JOIN experiments USING (experiment_id) "
        "WHERE runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active' ORDER BY start_time"
    )
    for experiment, run, name, status in runs.fetchall():
        # A run that never finished is kept even with no scores, or the one before it would pass for it.
        if (keys[run] or status != "FINISHED") and (str(experiment), run)[: len(folders)] == folders:
            rows = partial(_mlflow_rows, database, run, keys[run])
            yield _Entry(run, name or run, rows, status, partial(_mlflow_settings, database, run))


def _mlflow_settings(database: "Connection", run: str) -> Settings:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'params'").fetchone():
        return {}
    return settings_of(dict(database.execute("SELECT key, value FROM params WHERE run_uuid = ?", (run,))))


def _mlflow_rows(database: "Connection", run: str, keys: list[str]) -> list[Row]:
    """A row for each call that logged. MLflow stores NaN as 0 with a flag."""
    points = database.execute(
        "SELECT timestamp, step, key, value, is_nan FROM metrics WHERE run_uuid = ? "
        "AND key IN (SELECT value FROM json_each(?)) ORDER BY timestamp, step, rowid LIMIT ?",
        (run, json.dumps(keys), MAX_HISTORY_POINTS + 1),
    ).fetchall()
    if len(points) > MAX_HISTORY_POINTS:
        raise InputError(f"This run has more than {MAX_HISTORY_POINTS:,} points. Export only its losses as CSV.")
    rows: list[Row] = []
    for (_, step), together in groupby(points, key=lambda point: point[:2]):
        rows.append({"step": step})
        for _, _, key, value, is_nan in together:
            if key in rows[-1] and key != "step":
                rows.append({"step": step})
            rows[-1][key] = float("nan") if is_nan else value
    return rows


def _optuna_studies(database: "Connection") -> Iterator[_Entry]:
    studies = "SELECT study_id, study_name FROM studies WHERE study_id IN (SELECT study_id FROM trials) ORDER BY 1"
    for study, name in database.execute(studies).fetchall():
        yield _Entry(name, name, partial(_optuna_rows, database, study))


def _optuna_rows(database: "Connection", study: int) -> list[Row]:
    """The rows of trials_dataframe(), with the direction of each objective."""

    def select(columns: str, table: str, order: str = "1") -> list[Any]:
        return database.execute(
            f"SELECT {columns} FROM {table} WHERE study_id = ? ORDER BY {order}", (study,)
        ).fetchall()

    directions = [direction for _, direction in select("objective, direction", "study_directions")]
    names = json.loads(dict(select("key, value_json", "study_system_attributes")).get("study:metric_names", "null"))
    columns = objective_columns(len(directions), names)
    shared = {f"direction of {column}": direction for column, direction in zip(columns, directions, strict=True)}
    rows = {
        id: {"number": number, "state": state} | shared
        for id, number, state in select("trial_id, number, state", "trials")
    }
    for trial, objective, value in select("trial_id, objective, value", "trial_values JOIN trials USING (trial_id)"):
        # An infinite value is stored as NULL.
        rows[trial][columns[objective]] = float("nan") if value is None else value
    parameters = "trial_id, param_name, param_value, distribution_json"
    for trial, name, value, distribution in select(parameters, "trial_params JOIN trials USING (trial_id)", "2, 1"):
        # A choice is stored as its place among the choices.
        choices = json.loads(distribution)["attributes"].get("choices")
        rows[trial][f"params_{name}"] = str(choices[int(value)]) if choices else value
    for trial, key, value in select(
        "trial_id, key, value_json", "trial_system_attributes JOIN trials USING (trial_id)"
    ):
        rows[trial] |= constraint_columns({key: value})
    return list(rows.values())


def constraint_columns(attributes: Mapping[str, object]) -> Row:
    """Among a trial's system attributes, a sampler keeps a list of constraints, and set_constraint each by its name."""
    return {
        f"system_attrs_{key}": str(value) for key, value in attributes.items() if key.split(":")[0] == "constraints"
    }


def objective_columns(count: int, names: Sequence[str] | None) -> list[str]:
    """As Optuna's trials_dataframe() names them."""
    if count == 1:
        return [f"value_{names[0]}" if names else "value"]
    return [f"values_{name}" for name in names or range(count)]


FORMAT = Format(FormatOrder.BINARY, read, export)
