"""Train real regressors on made-up tables, for more learning curves than the few real regression ones.

    python -m scripts.simulate_curves simulated.jsonl.gz

Seeded. Takes about half an hour of one core.
"""

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, model_selection, neighbors, pipeline, preprocessing, svm, tree
from sklearn.utils.parallel import Parallel, delayed

TABLES = 900
SIZES = np.round(100 * 2 ** (np.arange(11) / 2)).astype(int)


def make_table(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns of mixed kinds, and a target that is partly linear, partly curved and partly noise."""
    width = int(rng.integers(3, 16))
    x = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 2)) @ rng.normal(0, rng.uniform(0, 1.2), (2, width))
    for column, kind in zip(x.T, rng.integers(0, 4, width), strict=True):
        column /= column.std()
        column[:] = (column, np.exp(column * rng.uniform(0.3, 1)), column > rng.normal(0, 0.8), column.round())[kind]
    x = preprocessing.scale(x)
    weights = rng.normal(size=width) * rng.permutation(np.arange(1, width + 1) ** -rng.uniform(0.3, 1.8))
    bends = np.sin(x * rng.uniform(0.5, 2, width) + rng.uniform(0, 6, width)) @ weights
    pairs = sum(np.tanh(x[:, i]) * np.tanh(x[:, j]) for i, j in rng.integers(0, width, (3, 2)))
    signal = preprocessing.scale(np.c_[x @ weights, bends, pairs]) @ np.sqrt(rng.dirichlet([2, 0.7, 0.4]))
    noise = preprocessing.scale(rng.standard_t(rng.choice([3, 5, 30, 30]), rows))
    explained = rng.beta(1.1, 0.9)
    y = np.sqrt(explained) * signal + np.sqrt(1 - explained) * noise
    return x, np.exp(np.clip(y, -4, 4) * rng.uniform(0.2, 0.7)) if rng.random() < 0.3 else y


def make_learner(rng: np.random.Generator) -> Any:
    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    squares = preprocessing.PolynomialFeatures(int(rng.integers(1, 3)))
    depth, leaf = int(between(2, 20)), int(between(1, 40))
    learners = [
        pipeline.make_pipeline(squares, linear_model.Ridge(between(0.01, 1000))),
        tree.DecisionTreeRegressor(max_depth=depth, random_state=0),
        neighbors.KNeighborsRegressor(int(between(1, 60)), algorithm="brute"),
        ensemble.RandomForestRegressor(20, min_samples_leaf=leaf, max_features=0.5, random_state=0),
        ensemble.HistGradientBoostingRegressor(
            learning_rate=between(0.03, 0.5), max_iter=40, max_depth=int(between(1, 7)), min_samples_leaf=2, max_bins=63
        ),
        svm.SVR(C=between(0.05, 15), tol=0.02),
    ]
    return learners[rng.choice(len(learners), p=[0.22, 0.2, 0.16, 0.14, 0.14, 0.14])]


def simulate(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    held_out = int(rng.choice([300, 800, 1500]))
    x, y = make_table(rng, SIZES[-1] + held_out)
    splits = model_selection.ShuffleSplit(5, test_size=held_out, random_state=seed)
    metric = "neg_mean_squared_error"
    sizes, train, validation = model_selection.learning_curve(
        make_learner(rng), x, preprocessing.scale(y), train_sizes=SIZES, cv=splits, scoring=metric
    )
    scores = {"sizes": sizes.tolist(), "train": train.tolist(), "validation": validation.tolist()}
    return {"dataset": seed, "metric": metric, **scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    with gzip.open(parser.parse_args().output, "wt") as lines:
        for row in Parallel(-1, return_as="generator")(delayed(simulate)(seed) for seed in range(TABLES)):
            print(json.dumps(row), file=lines, flush=True)


if __name__ == "__main__":
    main()
