"""The runs in one side's logs. Each is diagnosed by itself, which gives its scores and shows whether it broke."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from fitdoctor.diagnosis import diagnose
from fitdoctor.diagnosis.changes import FOLDS_TO_PAIR, why_broken
from fitdoctor.schemas.codes import Unit, Verdict
from fitdoctor.schemas.comparison import Breakage
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.observations import History, Metrics, Observation
from fitdoctor.schemas.reading import Reading
from fitdoctor.schemas.source import Source
from fitdoctor.stats.scale import is_good

_FOLD = re.compile(r"(?<![a-z])k?fold[-_= ]?\d", re.IGNORECASE)
# A run that was still improving, with under this share of the steps of its longest sibling, was cut off.
_CUT_OFF = 0.5


class Figure(NamedTuple):
    """One metric of one run, at the checkpoint that was judged."""

    train: float | None
    validation: float | None
    higher_is_better: bool
    unit: Unit | None


class LoggedRun(NamedTuple):
    name: str
    figures: dict[str, Figure]
    """The judged metric first, and then the task's own."""
    verdict: Verdict
    broken: Breakage | None
    source: Source
    is_fold: bool


def read_runs(readings: Mapping[str, Reading]) -> list[LoggedRun]:
    found = list(islice(_diagnosed(readings), MAX_RUNS + 1))
    if len(found) > MAX_RUNS:
        raise InputError(f"One side has more than the limit of {MAX_RUNS:,} runs. Send fewer.")
    longest = max(_length(diagnosis) for _, diagnosis in found)
    return [
        run._replace(broken="unfinished") if not run.broken and _was_cut_off(diagnosis, longest) else run
        for run, diagnosis in found
    ]


def _diagnosed(readings: Mapping[str, Reading]) -> Iterator[tuple[LoggedRun, Diagnosis]]:
    for name, reading in readings.items():
        observation, seeds = reading.observation, _count_seeds(reading.observation)
        is_fold = bool(_FOLD.search(name)) or (isinstance(observation, Metrics) and seeds >= FOLDS_TO_PAIR)
        for seed in range(seeds):
            try:
                diagnosis = diagnose(observation if seeds == 1 else _one_seed(observation, seed))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            label = name if seeds == 1 else f"{name} ({seed + 1})"
            run = LoggedRun(
                label, _figures(diagnosis), diagnosis.verdict, why_broken(diagnosis), reading.source, is_fold
            )
            yield run, diagnosis


def _figures(own: Diagnosis) -> dict[str, Figure]:
    # Without a gap, the training score is on another scale than validation.
    figures = {
        own.metric: Figure(None if own.gap is None else own.train, own.validation, own.higher_is_better, own.unit)
    }
    for other in own.series or ():
        if other.role == "metric":
            figures.setdefault(other.name, Figure(other.train, other.validation, other.higher_is_better, other.unit))
    return figures


def _length(diagnosis: Diagnosis) -> float:
    return diagnosis.curve.x[-1] - diagnosis.curve.x[0] if diagnosis.curve and diagnosis.curve.x else 0.0


def _was_cut_off(diagnosis: Diagnosis, longest: float) -> bool:
    return diagnosis.trend in ("improving", "too_short") and _length(diagnosis) < _CUT_OFF * longest


def _count_seeds(observation: Observation) -> int:
    if isinstance(observation, History):
        return max(len(point) if isinstance(point, list) else 1 for point in observation.validation)
    return (
        len(observation.validation)
        if isinstance(observation, Metrics) and isinstance(observation.validation, list)
        else 1
    )


def _one_seed(observation: Observation, seed: int) -> Observation:
    if isinstance(observation, History):
        others = [each.model_copy(update=_series_of(each, seed)) for each in observation.secondaries]
        unused = dict.fromkeys(("test", "parts", "other_sets"))
        return observation.model_copy(update=_series_of(observation, seed) | unused | {"secondary": others or None})
    assert isinstance(observation, Metrics)
    train, validation = _at(observation.train, seed), _at(observation.validation, seed)
    if is_good(validation):
        train = None if isinstance(train, float) and not is_good(train) else train
        return observation.model_copy(update={"train": train, "validation": validation, "secondary": None})
    # A single score cannot have failed, but the only point of a history can.
    return History(metric=observation.metric, higher_is_better=observation.higher_is_better, validation=[None])


def _series_of(holder: Any, seed: int) -> dict[str, Any]:
    sides = {"train": holder.train, "validation": holder.validation}
    return {side: series and [_at(point, seed) for point in series] for side, series in sides.items()}


def _at(scores: Any, seed: int) -> Any:
    if not isinstance(scores, list):
        return scores
    return scores[seed] if seed < len(scores) else None
