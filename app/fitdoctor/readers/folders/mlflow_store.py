"""MLflow's file store: a folder for each run, and in it a file for each metric."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fitdoctor.readers.cells import Scalar, read_points
from fitdoctor.readers.formats import Content
from fitdoctor.readers.frameworks.trackers import mlflow_ending

MLFLOW_METRIC = re.compile(r"(?P<folder>(?:.*?/)??metrics)/(?P<key>.+)")
MLFLOW_META = "meta.yaml"
MLFLOW_POINT = re.compile(rb"\d{10,} \S+ -?\d+\s")


def read_mlflow_metrics(files: Mapping[str, bytes], status: str | None) -> Content:
    """MLflow's file store keeps a file for each metric, and in it a line of time, value and step for each point."""

    def points() -> Iterator[Scalar]:
        for name, data in files.items():
            for line in data.splitlines():
                with suppress(ValueError):
                    time, value, step = map(float, line.split()[:3])
                    yield name, time, step, value

    table = read_points(points())
    table.recognise("mlflow")
    table.events += mlflow_ending(status)
    return [table]
