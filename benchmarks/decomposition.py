"""Whole jobs against mlxtend on the same data, per trial: python -m benchmarks.decomposition [--quick] [--cpu]"""

import argparse
import json
import statistics
import tempfile
import time
import warnings
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn import ensemble, linear_model, neighbors, neural_network, pipeline, preprocessing, svm, tree
from threadpoolctl import threadpool_limits

from fitdoctor.decomposition.methods import ROWS_FOR_ADAM
from fitdoctor.decomposition.work import compile_kernels, open_work, read_request
from tests.serving import Service


class Shape(NamedTuple):
    rows: int = 500
    features: int = 10
    classes: int = 0
    levels: int = 0
    """If given, every feature but the first is a category with this many levels, in one-hot columns."""
    trials: float = 1
    """As a share of the family's."""


SHAPES = {
    "500 rows": Shape(),
    "2 classes": Shape(classes=2, trials=1 / 2),
    "5 classes": Shape(classes=5, trials=1 / 4),
    "50 rows": Shape(rows=50),
    "50,000 rows": Shape(rows=50_000, trials=1 / 50),
    "200 features": Shape(features=200, trials=1 / 20),
    "one-hot": Shape(levels=10, trials=1 / 5),
}
# Values and trials.
FAMILIES = {
    "polynomial": (list(range(1, 10)), 100_000),
    "ridge": ([0.1, 1, 10, 100, 1000], 100_000),
    "nearest_neighbors": ([1, 3, 5, 10, 20], 50_000),
    "decision_tree": ([2, 4, 6, 8, 12], 5_000),
    "random_forest": ([1, 5, 20], 200),
    "gradient_boosting": ([10, 30, 100, 300], 400),
    "logistic": ([0.01, 0.1, 1, 10, 100], 5_000),
    "svm": ([0.1, 1, 10], 400),
    "mlp": ([8, 32], 200),
}
# On the largest table one trial of the peer would otherwise take minutes.
FEWER_VALUES = {"random_forest": [20], "gradient_boosting": [10, 30], "svm": [0.1]}


def peer(family, value, shape):
    def kind(module, name):
        return getattr(module, name + ("Classifier" if shape.classes else "Regressor"))

    linear = linear_model.RidgeClassifier if shape.classes else linear_model.Ridge
    least_squares = linear(1e-9) if shape.classes else linear_model.LinearRegression()
    solver = "lbfgs" if shape.rows < ROWS_FOR_ADAM else "adam"
    return {
        "polynomial": lambda: pipeline.make_pipeline(preprocessing.PolynomialFeatures(value), least_squares),
        "ridge": lambda: linear(value),
        "nearest_neighbors": lambda: kind(neighbors, "KNeighbors")(value),
        "decision_tree": lambda: kind(tree, "DecisionTree")(max_depth=value),
        "random_forest": lambda: kind(ensemble, "RandomForest")(min_samples_leaf=value),
        "gradient_boosting": lambda: kind(ensemble, "GradientBoosting")(n_estimators=value),
        "logistic": lambda: linear_model.LogisticRegression(C=value, max_iter=1000),
        "svm": lambda: (svm.SVC if shape.classes else svm.SVR)(C=value),
        "mlp": lambda: kind(neural_network, "MLP")(hidden_layer_sizes=value, solver=solver),
    }[family]()


def table(shape):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (shape.rows + max(shape.rows // 4, 200), shape.features))
    y = np.sin(3 * x[:, 0]) + x[:, -1] ** 2 + rng.normal(0, 0.3, len(x))
    if shape.classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, shape.classes) / shape.classes))
    if shape.levels:
        levels = ((x[:, 1:] + 1) / 2 * shape.levels).astype(int)
        x = np.c_[x[:, 0], np.eye(shape.levels)[levels].reshape(len(x), -1)]
    return {"x": x[: shape.rows], "y": y[: shape.rows], "x_test": x[shape.rows :], "y_test": y[shape.rows :]}


def case(family, shape):
    """The shape as this family meets it, its values and its trials."""
    values, trials = FAMILIES[family]
    if family == "logistic":
        shape = shape._replace(classes=shape.classes or 2)
    if family == "polynomial":
        is_wide = shape.levels or shape.features > 10
        shape, values = (shape, [1]) if is_wide else (shape._replace(features=1), values)
    return shape, FEWER_VALUES.get(family, values) if shape.rows > 10_000 else values, round(trials * shape.trials)


def in_process(body):
    work = open_work(read_request(body))
    work.fold([work.run_piece(position) for position in range(work.size.pieces)]).model_dump_json()


def over_http(service, body):
    headers = {"content-type": "application/json"}
    job = service.post("/v1/decompose/jobs?wait=10", content=body, headers=headers).json()
    while job.get("status") in ("queued", "running"):
        job = service.get(f"/v1/decompose/jobs/{job['id']}?wait=10").json()
    assert job["status"] == "succeeded", job


def typical_seconds(action, clock, patience):
    """The median of as many runs as `patience` seconds allow, and of one at least."""
    runs = []
    while sum(runs) <= patience:
        start = clock()
        action()
        runs.append(clock() - start)
    return statistics.median(runs)


def measure(run, clock, patience, family, shape):
    """Times faster, and the estimate of the job's work over the time that it took."""
    shape, values, trials = case(family, shape)
    data, (loss, their_loss) = table(shape), ("zero_one", "0-1_loss") if shape.classes else ("squared", "mse")
    source = {"kind": "dataset", **{name: column.tolist() for name, column in data.items()}}
    model = {"family": family, "values": values, "standardize": False}
    body = json.dumps({"source": source, "model": model, "loss": loss, "trials": trials}).encode()
    rounds = 10 if shape.rows * trials > 1e6 and shape.rows < 10_000 else 1

    def theirs():
        for value in values:
            bias_variance_decomp(peer(family, value, shape), *data.values(), their_loss, rounds, 0)

    with threadpool_limits(1):
        their_trial = typical_seconds(theirs, clock, patience) / rounds
    job = typical_seconds(lambda: run(body), clock, patience)
    return their_trial * trials / job, open_work(read_request(body)).size.seconds / job


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="time each case once, and leave out the largest table")
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="take CPU time in this process, which a busy machine disturbs less, and show the estimate over it",
    )
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--shape", nargs="+", choices=SHAPES)
    options = parser.parse_args()
    shapes = options.shape or [name for name, shape in SHAPES.items() if shape.rows < 10_000 or not options.quick]
    warnings.simplefilter("ignore")
    compile_kernels()
    with ExitStack() as stack:
        run, clock = in_process, time.process_time
        if not options.cpu:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            service = stack.enter_context(Service(folder, FITDOCTOR_JOB_PROCESSES=""))
            run, clock = partial(over_http, service), time.perf_counter
        print("| Family | " + " | ".join(shapes) + " |\n| --- |" + " --: |" * len(shapes))
        for family in options.family:
            figures = (measure(run, clock, 0 if options.quick else 2, family, SHAPES[name]) for name in shapes)
            cells = (f"{ratio:,.0f}" + f" ({estimate:.1f})" * options.cpu for ratio, estimate in figures)
            print(f"| `{family}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
