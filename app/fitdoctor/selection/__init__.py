"""From a log's runs to the request that is judged.

This file picks the run. pairing.py picks the series, binding.py the metric that a target belongs to, alignment.py
brings a history's series to the same points, and request.py fills the request's fields.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from posixpath import dirname
from typing import TypeVar

import numpy as np

from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Log, without_seed
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.schemas.steps import fresh_starts
from fitdoctor.selection import pairing
from fitdoctor.selection.alignment import align
from fitdoctor.selection.binding import bind
from fitdoctor.selection.request import Candidate, Request

__all__ = ["choose_named", "select", "select_each"]

Named = TypeVar("Named")


def select(runs: Sequence[Log], options: FileOptions) -> Reading:
    """The request for the run that the options name, or else for the last."""
    with np.errstate(all="ignore"):
        candidates, unscored = _list_runs(runs if options.run else _join_seeds(runs), options)
        chosen, repairs = _choose_run(candidates, unscored, options.run)
        request = Request(chosen, options, is_alone=options.run is not None)
        if not (options.metric or chosen.run.named) and (bound := bind(options, list(request.metrics()))):
            reading = select(runs, options.model_copy(update=bound[0]))
            reading.source.repairs.append(bound[1])
            return reading
        return request.finish(repairs, candidates)


def select_each(runs: Sequence[Log], options: FileOptions) -> dict[str, Reading]:
    """The request for each run by itself, by its name."""
    with np.errstate(all="ignore"):
        candidates, _ = _list_runs(runs, options)
        return {each.name: Request(each, options, is_alone=True).finish([], []) for each in candidates}


def choose_named(runs: Mapping[str, Named], asked: str | None) -> Named:
    """The run of this name or number, or the only one."""
    if asked is None:
        if len(runs) > 1:
            raise _unordered(list(runs))
        return next(iter(runs.values()))
    by_number = {str(place): name for place, name in enumerate(runs, 1)}
    name = asked if asked in runs else (by_number | {name.casefold(): name for name in runs}).get(asked.casefold())
    if name is None:
        raise InputError(f"run: no run with validation scores is named {quoted(asked)}. Choose from {listed(runs)}.")
    return runs[name]


def _unordered(names: list[str]) -> InputError:
    return InputError(
        f"There are several logs here, and nothing tells which is the latest: {listed(names)}. "
        "Name one in run, or send it by itself."
    )


def _join_seeds(runs: Sequence[Log]) -> Sequence[Log]:
    """Files whose names differ only in a seed are one run, if each is a plain history of the same series."""
    shapes = {(without_seed(run.part), *(series.name for series in run.series)) for run in runs}
    if len(runs) < 2 or len(shapes) > 1 or len({run.part for run in runs}) < len(runs):
        return runs
    for run in runs:
        goes_back = run.steps is not None and bool((np.diff(run.steps) < 0).any())
        if run.kind != "history" or run.seeds or run.kept or goes_back:
            return runs
    return [replace(runs[0], name=without_seed(runs[0].name), seeds=list(runs))]


def _list_runs(runs: Sequence[Log], options: FileOptions) -> tuple[list[Candidate], list[Log]]:
    """The runs that can be judged, each under a name of its own, and those that cannot."""
    candidates: dict[str, Candidate] = {}
    faults: dict[Log, InputError] = {}
    seen: dict[tuple[str, bytes], str] = {}
    for run in runs:
        try:
            found = list(_appended_runs(run, options))
        except InputError as fault:
            faults[run] = fault
            continue
        # A framework may write one run to two files of its folder.
        if seen.setdefault((dirname(run.part), found[-1].scores.tobytes()), run.part) != run.part:
            continue
        for place, candidate in enumerate(found, 1):
            name = f"{run.name} #{place}" if run.name and len(found) > 1 else run.name or str(len(candidates) + 1)
            name = f"{name} #{len(candidates) + 1}" if name in candidates else name
            candidates[name] = replace(candidate, name=name)
    if not candidates:
        if not faults:
            raise InputError("The file holds no table of scores. Send a training log, such as a CSV file.")
        run, last = max(reversed(faults.items()), key=lambda item: bool(pairing.held_out(item[0])))
        raise InputError(f"In {quoted(run.part)}: {last}") if run.part else last
    last_scored = next(reversed(candidates.values())).run
    later = runs[runs.index(last_scored) + 1 :]
    return list(candidates.values()), [run for run in faults if run.part or run in later]


def _appended_runs(run: Log, options: FileOptions) -> Iterator[Candidate]:
    pair, other_sets = pairing.choose_pair(run, options.metric)
    if run.kind != "history":
        yield Candidate("", run, pair, other_sets, pair.validation.values, slice(None))
        return
    evaluations = align(run, pair.validation, pair.train, [])
    scores = evaluations.means(pair.validation)
    starts = []
    if evaluations.steps is not None:
        train = [evaluations.means(pair.train)] if pair.train and pair.train.name in evaluations.points else []
        starts = fresh_starts(evaluations.steps, *train, scores)
    for start, end in pairwise([0, *starts, len(scores)]):
        yield Candidate("", run, pair, other_sets, scores[start:end], slice(start, end))


def _choose_run(candidates: list[Candidate], unscored: list[Log], asked: str | None) -> tuple[Candidate, list[str]]:
    names = [candidate.name for candidate in candidates]
    if asked is not None:
        return choose_named(dict(zip(names, candidates, strict=True)), asked), []
    folders = {dirname(candidate.run.part) for candidate in candidates}
    # An older run must never pass for one that cannot be read.
    strays = [run.part for run in unscored if dirname(run.part) not in folders]
    if strays or len({candidate.run.part for candidate in candidates}) > 1:
        raise _unordered(names + strays)
    repairs = []
    if len(candidates) > 1:
        repairs.append(f"Judged the last of {len(names):,} runs, {quoted(names[-1])}. Set run to pick another.")
    if later := [run for run in unscored if run.part == candidates[-1].run.part]:
        repairs.append(f"Passed over {numerals.count(len(later), 'later run')} without the scores to judge.")
    return candidates[-1], repairs
