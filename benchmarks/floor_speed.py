"""Times the floor, from the bytes of a CSV file, against cross-validating scikit-learn's default boosting.

    python -m benchmarks.floor_speed [SHAPE ...]

Both run on one core, and are measured in processor time. The floor's pieces share out evenly over more cores.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from fitdoctor import estimate_floor
from fitdoctor.readers.dataset import table_bytes

# Rows, columns of numbers, and classes.
SHAPES = {"usual": (2_000, 14, 0), "classes": (2_000, 14, 10), "wide": (2_000, 200, 0), "long": (100_000, 14, 0)}


def make_table(rows: int, columns: int, classes: int) -> pd.DataFrame:
    """Beside the numbers are a date and 40 categories. The noise has a variance of 0.49."""
    rng = np.random.default_rng(0)
    x, city, noise = rng.normal(size=(rows, columns)).round(4), rng.integers(40, size=rows), rng.normal(size=rows)
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 2 * (x[:, 3] > 0.5) * (x[:, 4] > 0) + x[:, 5:10].sum(axis=1) / 3
    y = (signal + rng.normal(size=40)[city] + 0.7 * noise).round(4)
    days = np.datetime64("2020-01-01") + rng.integers(1_500, size=rows)
    table = pd.DataFrame(x).add_prefix("x").assign(city=pd.Categorical([f"c{code}" for code in city]), day=days)
    return table.assign(y=pd.qcut(y, classes, labels=[f"class {label}" for label in range(classes)]) if classes else y)


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def main(names: list[str]) -> None:
    estimate_floor(make_table(50, 14, 0), "y")
    for name in names:
        table = make_table(*SHAPES[name])
        floor, ours = timed(estimate_floor, table_bytes(table), "y", cores=1)
        peer = HistGradientBoostingClassifier() if SHAPES[name][2] else HistGradientBoostingRegressor()
        x = table.drop(columns="y").assign(day=table.day.astype("int64"))
        with threadpool_limits(1):
            _, theirs = timed(cross_val_score, peer, x, table.y)
        print(f"{name}: {ours:.1f} s, {ours / theirs:.1f} times the peer's. {floor.summary}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(SHAPES))
