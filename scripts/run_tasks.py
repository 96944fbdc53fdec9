"""Tasks cut from whole training runs: a start to show, and what going on or making a change then gave."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fitdoctor.forecast.network import Array
from fitdoctor.forecast.run_features import Family, LoggedRun, describe
from fitdoctor.forecast.run_forecast import FEWEST_POINTS
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE, HORIZONS, QUESTIONS, RERUNS, TWICE
from scripts.data import read_rows

FOLDS = 4
# Tasks per run: more where runs are few, or most like the ones that users send.
CUTS = {
    "public": 40,
    "changes": 11,
    "dense": 5,
    "convolutional": 12,
    "attention": 12,
    "recurrent": 10,
    "fine_tune": 16,
    "boosting": 9,
}
# Which level of a study each rerun changes, and which way.
_MOVES = {
    "train_longer": (4, 1),
    "increase_capacity": (1, 1),
    "reduce_capacity": (1, -1),
    "regularize": (2, 1),
    "raise_learning_rate": (0, 1),
    "lower_learning_rate": (0, -1),
    "get_more_data": (3, 1),
}
_COLUMN = {action: len(HORIZONS) + place for place, action in enumerate(RERUNS)}
# Runs that end at a learning rate of 0 gain nothing after their last step.
_TO_ZERO = ("linear", "cosine", "warmup_linear", "warmup_cosine")
# A rerun whose loss was never a number counts as this many times worse.
_BLOWN_UP = 10.0
_SERIES = ("steps", "train", "validation", "train_rate", "validation_rate", "learning_rate")

Log = dict[str, Array]


@dataclass(frozen=True)
class WholeRun:
    kind: str
    dataset: str
    schedule: str
    log: Log
    reruns: dict[str, Log] = field(default_factory=dict)

    @property
    def family(self) -> Family:
        return "boosting" if self.kind == "boosting" else "network"


def _log(row: dict[str, Any]) -> Log:
    return {name: np.array(row[name], dtype=float) for name in _SERIES if row.get(name)}


def read_runs(folder: Path) -> Iterator[WholeRun]:
    for row in read_rows(folder / "network_runs.jsonl.gz"):
        yield WholeRun("public", row["dataset"], row["schedule"], _log(row | {"learning_rate": None}))
    for row in read_rows(folder / "network_changes.jsonl.gz"):
        rates = row["accuracy"] and 1 - np.array(row["accuracy"], dtype=float)
        log = _log(row) | {"steps": np.arange(1.0, len(row["train"]) + 1)}
        log |= {"learning_rate": np.ones(len(row["train"]))} | ({} if rates is None else {"validation_rate": rates})
        reruns = {action: _log({"validation": losses}) for action, losses in row["changed"].items()}
        yield WholeRun("changes", row["task"], "constant", log, reruns)
    for file in sorted(folder.glob("studies_*.jsonl.gz")):
        for study in read_rows(file):
            logs = {tuple(run["levels"]): _log(run) for run in study["runs"]}
            for levels, log in logs.items():
                moved = {
                    action: (*levels[:at], levels[at] + by, *levels[at + 1 :]) for action, (at, by) in _MOVES.items()
                }
                reruns = {action: logs[other] for action, other in moved.items() if other in logs}
                yield WholeRun(study["kind"], study["dataset"], study["schedule"], log, reruns)


@dataclass(frozen=True)
class View:
    """One of the ways in which the same run could have been logged."""

    stride: int
    points: int
    is_rate: bool = False
    rescale: Callable[[Array], Array] = np.asarray
    """From the loss to another metric that ranks checkpoints alike."""
    train_factor: float | None = 1.0
    """None where no training error was logged."""
    secondary: bool = True
    learning_rate: bool = False
    family: bool = True

    def errors(self, log: Log, part: str = "validation") -> Array | None:
        series = log.get(f"{part}_rate" if self.is_rate else part)
        return None if series is None else self.rescale(series[self.stride - 1 :: self.stride])


def _plain_view(run: WholeRun, rng: np.random.Generator) -> View:
    """The run's own losses, at a point where every outcome is known. Only these tasks are scored."""
    length = len(run.log["steps"])
    if run.kind == "public":
        stride = max(int(length / rng.uniform(30, 130)), 1)
        points = int(length // stride * rng.uniform(0.1, 0.5))
        return View(stride, max(points, FEWEST_POINTS), family=False)
    if run.schedule != "constant":
        return View(1, length, learning_rate=True)
    return View(1, max(length // (3 if run.family == "boosting" else 2), FEWEST_POINTS))


def _any_view(run: WholeRun, rng: np.random.Generator) -> View:
    length, is_public = len(run.log["steps"]), run.kind == "public"
    widest = max(length / (2 * FEWEST_POINTS), 1)
    stride = int(widest ** rng.random()) if rng.random() < (0.7 if is_public else 0.2) else 1
    length //= stride
    if run.schedule != "constant" and not is_public and rng.random() < 0.5:
        points = length
    else:
        # Mostly where the outcome at twice the steps is known, and now and then so early that far ones are.
        last = length if run.kind != "changes" and rng.random() < 0.3 else length / 2
        points = round(last * rng.random() ** 0.7)
    is_rate = "validation_rate" in run.log and rng.random() < (0.04 if run.kind == "changes" else 0.14)
    comparable = rng.choice([None, rng.lognormal(0, 0.5), 1.0], p=[0.12, 0.04, 0.84])
    return View(
        stride,
        min(max(points, FEWEST_POINTS), length),
        is_rate,
        np.asarray if is_rate else _rescaling(run, rng),
        comparable,
        secondary=not is_rate and rng.random() < 0.7,
        learning_rate=rng.random() < (0.2 if run.schedule == "constant" else 0.6),
        family=rng.random() < (0.25 if is_public else 0.85),
    )


def _rescaling(run: WholeRun, rng: np.random.Generator) -> Callable[[Array], Array]:
    """A root, as RMSE is of MSE; a power, as perplexity nearly is of a loss; or a part that no model removes."""
    draw = rng.random() / {"public": 0.6, "boosting": 0.5}.get(run.kind, 0.16)
    if draw < 0.6:
        power = 0.5 if draw < 0.3 else rng.lognormal(0, 0.5)
        return lambda losses: losses**power
    if draw < 1:
        constant = np.nanmin(run.log["validation"]) * rng.lognormal(0, 1)
        return lambda losses: losses + constant
    return np.asarray


def _shown(run: WholeRun, view: View) -> LoggedRun | None:
    cut = slice(view.stride - 1, view.stride * view.points, view.stride)
    validation, train = view.errors(run.log)[: view.points], view.errors(run.log, "train")
    train = None if train is None or view.train_factor is None else train[: view.points] * view.train_factor
    secondary, rates = (
        run.log[name][cut] if wanted and name in run.log else None
        for name, wanted in (("validation_rate", view.secondary), ("learning_rate", view.learning_rate))
    )
    sound = all(np.isfinite(series).all() for series in (validation, train, secondary) if series is not None)
    if not sound or len(validation) < FEWEST_POINTS or validation.min() <= 0:
        return None
    family = run.family if view.family else None
    return LoggedRun(run.log["steps"][cut], validation, train, view.is_rate, secondary, rates, family)


def _outcomes(run: WholeRun, view: View) -> Array:
    """The best error after each horizon and each rerun, as a multiple of the best shown. NaN is not known."""
    later, steps = np.full(QUESTIONS, np.nan), run.log["steps"][view.stride - 1 :: view.stride]
    bests = np.fmin.accumulate(view.errors(run.log))
    best, until = bests[view.points - 1], steps[view.points - 1] * 2**HORIZONS
    known = (until <= 1.02 * steps[-1]) | (view.learning_rate and run.schedule in _TO_ZERO and run.kind != "public")
    later[: len(HORIZONS)] = np.where(known, bests[steps.searchsorted(until * 1.001, side="right") - 1], np.nan)
    for action, log in run.reruns.items():
        errors = view.errors(log)
        is_slower = run.family == "boosting" and action == "lower_learning_rate"
        points = view.points * (3 if is_slower else 2 if action == "train_longer" else 1)
        if errors is not None and len(errors) >= points and (action != "train_longer" or view.points == len(steps)):
            later[_COLUMN[action]] = np.fmin.reduce(errors[:points], initial=_BLOWN_UP * best)
    if not view.learning_rate and np.isnan(later[TWICE]):
        # Where the log hides its schedule, twice the steps can only mean a run that is twice as long.
        later[TWICE] = np.minimum(later[_COLUMN["train_longer"]], best)
    return later / best


def longer(ended: Array, figures: Array) -> Array:
    """Of (tasks, questions), the figures of `train_longer`."""
    return np.where(ended, figures[:, _COLUMN["train_longer"]], figures[:, TWICE])


def _verdicts(tasks: dict[str, Array]) -> Array:
    """The place in VERDICTS of what each task turned out to be, or -1."""
    gains = 1 - tasks["later"]
    more = np.maximum(longer(tasks["ended"], gains), gains[:, _COLUMN["increase_capacity"]])
    # A fine-tune cannot be widened.
    more = np.where(tasks["kind"] == "fine_tune", longer(tasks["ended"], gains), more)
    less = gains[:, _COLUMN["regularize"]]
    less = np.where(tasks["kind"] == "boosting", np.maximum(less, gains[:, _COLUMN["reduce_capacity"]]), less)
    verdicts = np.where(np.maximum(more, less) < HELPFUL_SHARE, 2, np.where(more > less, 0, 1))
    return np.where(np.isnan(more + less), -1, verdicts)


def cut_runs(runs: list[WholeRun]) -> Iterator[tuple[WholeRun, LoggedRun, Array, bool]]:
    """Each task's run, what is shown of it, its outcomes, and whether it is scored."""
    rng = np.random.default_rng(0)
    for run in runs:
        if not np.isfinite(run.log["validation"][:FEWEST_POINTS]).all():
            continue
        plain = 5 if run.kind == "public" else 1
        for cut in range(CUTS[run.kind]):
            view = _plain_view(run, rng) if cut < plain else _any_view(run, rng)
            with np.errstate(over="ignore"):
                shown = _shown(run, view)
                later = None if shown is None else _outcomes(run, view)
            if later is not None and not np.isnan(later).all():
                yield run, shown, later, cut < plain


def make_tasks(runs: list[WholeRun]) -> dict[str, Array]:
    rows = []
    for run, shown, later, is_scored in cut_runs(runs):
        described = describe(shown)
        setting = run.kind, run.dataset, is_scored, described.schedule_ended, shown.family or ""
        rows.append((described.features.astype(np.float32), later, *setting, shown))
    names = "features", "later", "kind", "dataset", "is_scored", "ended", "family", "shown"
    tasks = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
    return tasks | {"verdict": _verdicts(tasks), "fold": _folds(tasks)}


def _folds(tasks: dict[str, Array]) -> Array:
    """A data set is in one fold, whatever was trained on it. The few public ones are dealt out evenly."""
    names, places = np.unique(tasks["dataset"], return_inverse=True)
    folds = {name: zlib.crc32(name.encode()) for name in names}
    for kind in ("public", "changes"):
        folds |= {name: place for place, name in enumerate(np.unique(tasks["dataset"][tasks["kind"] == kind]))}
    return np.array([folds[name] % FOLDS for name in names])[places]
