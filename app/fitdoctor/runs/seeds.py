"""Which runs repeat one another under other seeds or folds, and their mean."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from posixpath import dirname
from typing import NamedTuple

import numpy as np

from fitdoctor.runs.run import Run
from fitdoctor.runs.series import Indices, Points, Quantity, carried_forward
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.ordering import natural_order
from fitdoctor.schemas.seed_names import seed_in, without_seed
from fitdoctor.stats.scale import is_percent


@dataclass(eq=False)
class Seeds:
    """One run of an experiment, in each of the seeds or folds that it was made with."""

    name: str
    runs: Sequence[Run]
    """In the order of their names, so that the order in which they came decides nothing."""

    def __post_init__(self) -> None:
        if len(self.runs) > 1:
            self.runs = _in_one_unit(sorted(self.runs, key=lambda run: natural_order(run.name)))


class Place(NamedTuple):
    """Where a run was found."""

    file: str
    """As the user named it. It may be a folder."""
    part: str = ""
    """The file within that folder, or the sheet."""
    title: str = ""
    """What the file calls the run."""
    seed: str = ""
    """Which seed of its table it is."""
    later_runs: int = 0
    """How many were appended to the same log after it."""
    is_compared: bool = False
    """Its file is a request that lists runs to be compared."""

    @property
    def path(self) -> str:
        return "/".join(filter(None, (self.file.replace("\\", "/").rstrip("/"), self.part)))


def group_seeds(places: Sequence[Place]) -> list[Hashable]:
    """A key for each run, which the seeds of one run share.

    They are seeds if their names differ only in the number of a seed or fold, or if they come several to a folder from
    more than one folder.
    """
    in_folder = Counter(dirname(path) for path in {place.path for place in places})
    by_folder = len(in_folder) > 1 and min(in_folder.values()) > 1 and not any(seed_in(each.path) for each in places)
    keys: list[Hashable] = []
    seen: Counter[Place] = Counter()
    for place in reversed(places):
        # The same name once more is another run, and no further seed.
        seen[place] += 1
        path = dirname(place.path) if by_folder else without_seed(place.path)
        keys.append(
            (path, place.title if place.is_compared else without_seed(place.title), place.later_runs, seen[place])
        )
    return keys[::-1]


def shared_name(places: Sequence[Place]) -> str:
    last, paths = places[-1], {without_seed(place.path) for place in places}
    return f"{paths.pop() if len(paths) == 1 else dirname(last.path)} {without_seed(last.title)}".strip()


def mean_of(name: str, seeds: Sequence[TrainingRun]) -> TrainingRun:
    """On the steps of all of them, with each series that any has."""
    is_alike = all(np.array_equal(seed.steps, seeds[0].steps) for seed in seeds)
    steps = seeds[0].steps if is_alike else np.unique(np.concatenate([seed.steps for seed in seeds]))
    places = [np.arange(len(steps)) if is_alike else np.searchsorted(steps, seed.steps) for seed in seeds]
    logged = [{(each.role, each.name): each for each in seed.quantities} for seed in seeds]
    quantities = [
        quantity._replace(
            validation=_mean([own[key].validation if key in own else None for own in logged], places, len(steps)),
            train=quantity.train
            and _mean([own[key].train if key in own else None for own in logged], places, len(steps)),
        )
        for key, quantity in {key: each for own in logged for key, each in own.items()}.items()
    ]
    rates = [None if seed.rates is None else Points.of(seed.rates) for seed in seeds]
    # The seed that is furthest from its end says how far the run is.
    first = min(seeds, key=lambda seed: seed.state != "running")
    mean_rates = _mean(rates, places, len(steps)).scores if any(rates) else None
    return replace(first, name=name, steps=steps, quantities=quantities, rates=mean_rates, kept=None, seeds=seeds)


def _mean(seeds: list[Points | None], places: list[Indices], length: int) -> Points:
    scores, missing = np.full((length, len(seeds)), np.nan), np.ones((length, len(seeds)), bool)
    for column, (points, rows) in enumerate(zip(seeds, places, strict=True)):
        if points:
            scores[rows, column], missing[rows, column] = points.scores, points.missing
    # Sorted, the seeds give the same sum in any order.
    latest = np.sort(carried_forward(scores), axis=1)
    mean = np.nansum(latest, axis=1) / np.maximum((~np.isnan(latest)).sum(axis=1), 1)
    mean[np.isnan(scores).all(axis=1)] = np.nan
    return Points(mean, np.asarray(missing.all(axis=1)), scores)


def _in_one_unit(runs: list[Run]) -> list[Run]:
    """A seed that never passes 1% would by itself be read as a fraction."""
    logged = [each for run in runs if isinstance(run, TrainingRun) for each in run.quantities]
    rates = {each.name for each in logged if (metric := find_metric(each.name)) and metric.is_rate}
    in_percent = {each.name for each in logged if each.name in rates and is_percent(each.validation.scores)}

    def settled(quantity: Quantity) -> Quantity:
        return quantity._replace(unit="percent") if quantity.name in in_percent else quantity

    return [
        replace(run, quantities=list(map(settled, run.quantities)))
        if isinstance(run, TrainingRun) and in_percent
        else run
        for run in runs
    ]
