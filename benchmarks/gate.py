"""How often the whole gate fails equal models, where it looks at many metrics, folds or slices.

    python benchmarks/gate.py

The networks and the cross-validations are real, and every answer comes from `compare_logs`.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold, cross_validate, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from fitdoctor import compare_logs

SEEDS, EPOCHS, DRAWS = 12, 25, 200
rng = np.random.default_rng(0)


def tasks() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    pixels, digit = datasets.load_digits(return_X_y=True)
    rare = {"n_informative": 8, "flip_y": 0.03, "weights": [0.88], "random_state": 0}
    return {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "eights among digits": (pixels, (digit == 8).astype(int)),
        "a rare class, 2,000 rows": datasets.make_classification(2_000, **rare),
        "a rare class, 8,000 rows": datasets.make_classification(8_000, **rare),
    }


def trained(x: np.ndarray, y: np.ndarray, seed: int) -> str:
    """The log of a network, with five metrics beside its losses."""
    x_train, x_held, y_train, y_held = train_test_split(scale(x), y, test_size=0.3, random_state=0)
    network, rows = MLPClassifier((32,), learning_rate_init=0.01, random_state=np.random.RandomState(seed)), []
    for epoch in range(EPOCHS):
        chance = network.partial_fit(x_train, y_train, classes=[0, 1]).predict_proba(x_held)[:, 1]
        names = ("accuracy", "f1", "precision", "recall")
        rates = {f"val_{name}": getattr(metrics, f"{name}_score")(y_held, chance > 0.5) for name in names}
        losses = {"loss": network.loss_, "val_loss": metrics.log_loss(y_held, chance)}
        rows.append({"epoch": epoch + 1, **losses, **rates, "val_auc": metrics.roc_auc_score(y_held, chance)})
    return pd.DataFrame(rows).to_csv(index=False)


def seeds() -> None:
    print(f"{'Seeds a side':<36}{1:>7}{3:>7}{5:>7}")
    for name, task in tasks().items():
        logs = [trained(*task, seed) for seed in range(SEEDS)]

        def fails(count: int, logs: list[str] = logs) -> bool:
            drawn = [logs[place] for place in rng.permutation(SEEDS)]
            return not compare_logs(drawn[:count], drawn[-count:]).gate.passed

        print(f"{name:<36}", *(f"{np.mean([fails(count) for _ in range(DRAWS)]):>6.1%}" for count in (1, 3, 5)))


def folds(repeats: int) -> bool:
    """Each model gets one of two equally telling columns."""
    x = rng.normal(size=(150, 2))
    y = x.sum(axis=1) + rng.normal(size=len(x)) > 0
    split = RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    scoring = ["accuracy", "f1", "roc_auc"]
    sides = (cross_validate(LogisticRegression(), column[:, None], y, cv=split, scoring=scoring) for column in x.T)
    return not compare_logs(*sides).gate.passed


def slices(lost: float) -> bool:
    """Of 1,000 examples with three columns, 40% are answered anew. One topic in twenty loses a share of its passes."""
    columns = {"id": range(1_000), "topic": rng.choice(list("abcdefghijklmnopqrst"), 1_000)}
    columns |= {"language": rng.choice(list("xyz"), 1_000), "length": rng.lognormal(4, 1, 1_000).round()}
    before = rng.random(1_000) < 0.75
    after = np.where(rng.random(1_000) < 0.4, rng.random(1_000) < 0.75, before)
    after &= (columns["topic"] != "a") | (rng.random(1_000) >= lost)
    sides = (pd.DataFrame(columns | {"passed": marks.astype(int)}).to_csv(index=False) for marks in (before, after))
    return not compare_logs(*sides).gate.passed


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seeds()
    for repeats in (1, 4):
        print(f"{f'Five folds, {repeats} times':<36} {np.mean([folds(repeats) for _ in range(DRAWS)]):>6.1%}")
    for lost in (0, 0.5, 0.8):
        print(f"{f'One topic loses {lost:.0%}':<36} {np.mean([slices(lost) for _ in range(5 * DRAWS)]):>6.1%}")
