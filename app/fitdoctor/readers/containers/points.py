"""Trackers' own stores, where each series is a list of points: TensorBoard's event files and MLflow's folders."""

import io
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from fitdoctor.readers.containers.events import Scalar, scalars
from fitdoctor.readers.names import meaning_of, shared_start, without_sides
from fitdoctor.readers.table import Column, Table, require_room
from fitdoctor.readers.wording import quoted
from fitdoctor.schemas.errors import InputError


def read_board(files: Mapping[str, bytes]) -> Table:
    """Event files by path. Their folders name runs, or sides as Keras' train and validation do."""
    folders = {path: path.split("/")[:-1] for path in sorted(files)}
    shared = shared_start(folders.values())
    origins: dict[str, tuple[list[str], str]] = {}

    def points() -> Iterator[Scalar]:
        for path, folder in folders.items():
            prefix = "".join(f"{name}/" for name in folder[shared:])
            for tag, time, step, value in scalars(io.BytesIO(files[path])):
                origins.setdefault(prefix + tag, (folder[shared:], tag))
                yield prefix + tag, time, step, value

    table = _tabulate(points())
    for name, (folder, tag) in origins.items():
        _place(table.columns[name], folder, tag)
    table.recognise(
        "tensorboard", mend="Keras writes train and validation to two folders: send the one that holds both."
    )
    return table


def _place(column: Column, folder: list[str], tag: str) -> None:
    side = meaning_of(folder[-1]).side if folder else None
    column.alias = f"{side}/{tag}" if side and not meaning_of(tag).side else tag
    # add_scalars repeats the tag in its folders' names, which therefore name no run.
    own = set(without_sides(tag))
    rest = ["_".join(word for word in without_sides(name) if word not in own) for name in folder]
    column.run = "/".join(filter(None, rest))


def read_mlflow_metrics(files: Mapping[str, bytes]) -> Table:
    """One file per metric, by its name. Each line gives a time, a value and a step."""

    def points() -> Iterator[Scalar]:
        for name, data in files.items():
            for line in filter(bytes.strip, io.BytesIO(data)):
                try:
                    time, value, step = map(float, line.split()[:3])
                except ValueError:
                    raise InputError(f"{quoted(name)} is not a metric file of MLflow. Name the log itself.") from None
                yield name, time, step, value

    table = _tabulate(points())
    table.recognise("mlflow")
    return table


def _tabulate(points: Iterable[Scalar]) -> Table:
    """One row per point, in the order of the clock."""
    times, steps = array("d"), array("d")
    series: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
    for row, (name, time, step, value) in enumerate(points):
        rows, values = series[name]
        if not rows:
            require_room(len(series))
        rows.append(row)
        values.append(value)
        times.append(time)
        steps.append(step)
    table = Table(len(times))
    for name, (rows, values) in series.items():
        table.add(Column(name, np.asarray(rows, np.intp), np.asarray(values)))
    table.add(Column("step", np.arange(table.length), np.asarray(steps)))
    table.sort_rows(np.asarray(times))
    return table
