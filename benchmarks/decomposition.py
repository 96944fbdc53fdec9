"""Whole jobs over HTTP, per trial, against mlxtend on the same data: python -m benchmarks.decomposition"""

import statistics
import tempfile
import time

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn import linear_model, neighbors, pipeline, preprocessing, tree

from fitdoctor import DecompositionRequest, decompose
from tests.serving import Service

ROUNDS, PEER_TRIALS, TRAINING_ROWS = 5, 100, 500
PEERS = {
    "polynomial": lambda degree: pipeline.make_pipeline(
        preprocessing.PolynomialFeatures(degree), linear_model.LinearRegression()
    ),
    "ridge": linear_model.Ridge,
    "nearest_neighbors": neighbors.KNeighborsRegressor,
    "decision_tree": lambda depth: tree.DecisionTreeRegressor(max_depth=depth),
}
# Family, features, values, trials.
CASES = [
    ("polynomial", 1, list(range(1, 10)), 20_000),
    ("ridge", 10, [0.1, 1, 10, 100, 1000], 20_000),
    ("nearest_neighbors", 10, [1, 3, 5, 10, 20], 10_000),
    ("decision_tree", 10, [2, 4, 6, 8, 12], 1_000),
]


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def table(features):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (700, features))
    y = np.sin(3 * x[:, 0]) + x[:, -1] ** 2 + rng.normal(0, 0.3, len(x))
    return {"x": x[:TRAINING_ROWS], "y": y[:TRAINING_ROWS], "x_test": x[TRAINING_ROWS:], "y_test": y[TRAINING_ROWS:]}


def measure(service, family, features, values, trials):
    data = table(features)
    source = {"kind": "dataset", **{name: column.tolist() for name, column in data.items()}}
    body = {"source": source, "model": {"family": family, "values": values}, "trials": trials}

    def theirs():
        for value in values:
            bias_variance_decomp(PEERS[family](value), *data.values(), "mse", PEER_TRIALS, 0)

    def ours(trials):
        job = service.post("/v1/decompose/jobs?wait=60", json={**body, "trials": trials}).json()
        assert job["status"] == "succeeded", job

    actions = theirs, lambda: ours(trials), lambda: ours(2), lambda: decompose(DecompositionRequest(**body))
    rounds = [[seconds(action) for action in actions] for _ in range(ROUNDS)]
    peer, job, empty, alone = map(statistics.median, zip(*rounds, strict=True))
    peer /= PEER_TRIALS
    print(
        f"| `{family}` | {trials:,} | {peer * trials / job:,.0f} | {job * 1e3:.0f} ms | {empty * 1e3:.0f} ms "
        f"| {alone / trials * 1e6:.1f} µs | {peer * 1e6:,.0f} µs |"
    )


def main():
    print("| Family | Trials | Times faster | The job | A job of 2 trials | A trial on one core | A trial of mlxtend |")
    print("| --- |" + " --: |" * 6)
    with tempfile.TemporaryDirectory() as folder, Service(folder, FITDOCTOR_JOB_PROCESSES="") as service:
        for case in CASES:
            measure(service, *case)


if __name__ == "__main__":
    main()
