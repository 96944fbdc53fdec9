"""How often a comparison errs, how often its intervals hold, and how fast a table of examples is answered.

    python benchmarks/compare.py [seeds] [real] [examples] [slices] [speed]

Everything goes through the public functions, with fixed random seeds.
"""

import io
import sys
import time
import warnings
from collections.abc import Callable
from itertools import permutations

import numpy as np

import fitdoctor
from fitdoctor import CompareRequest, Examples

TRIALS = 2_000
SEEDS = (1, 2, 3, 5, 10)
rng = np.random.default_rng(0)

Draw = Callable[[int], np.ndarray]


def row(label: str, *shares: float) -> None:
    print(f"{label:<44}", *(f"{share:>7.1%}" for share in shares), flush=True)


def heading(title: str, *columns: object) -> None:
    print(f"\n{title:<44}", *(f"{column:>7}" for column in columns))


def trials(before: Draw, after: Draw, count: int, times: int = TRIALS, **rules: object) -> list[fitdoctor.Comparison]:
    fields = {"metric": "accuracy", **rules}
    return [fitdoctor.compare(CompareRequest(before=before(count), after=after(count), **fields)) for _ in range(times)]


def failing(results: list[fitdoctor.Comparison]) -> float:
    return float(np.mean([not result.gate.passed for result in results]))


def covering(results: list[fitdoctor.Comparison], truth: float) -> float:
    return float(np.mean([result.low <= truth <= result.high for result in results]))


def seeds() -> None:
    """An accuracy of 0.9, whose seeds have a standard deviation of 0.004."""
    spread = 0.004

    def normal(drop: float = 0, times: float = 1) -> Draw:
        return lambda count: rng.normal(0.9 - drop * spread, times * spread, count)

    def heavy(drop: float = 0) -> Draw:
        return lambda count: np.minimum(0.9 - drop * spread + spread / 3**0.5 * rng.standard_t(3, count), 1)

    def skewed(drop: float = 0) -> Draw:
        return lambda count: 0.9 - drop * spread - spread * (rng.exponential(size=count) - 1)

    heading("Seeds a side", *SEEDS)
    cases = {
        "normal": (normal(), normal()),
        "heavy tails (t, 3 degrees)": (heavy(), heavy()),
        "skewed (exponential)": (skewed(), skewed()),
        "new runs vary 3 times as much": (normal(), normal(times=3)),
    }
    for name, sides in cases.items():
        results = [trials(*sides, count) for count in SEEDS]
        row(f"False alarms, {name}", *map(failing, results))
        row("  the interval holds the truth", *(covering(each, 0) for each in results))
    for drop in (1, 2, 4, 8):
        row(
            f"Found, a drop of {drop} standard deviations", *(failing(trials(normal(), normal(drop), n)) for n in SEEDS)
        )
    row("Found, 4, heavy tails", *(failing(trials(heavy(), heavy(4), count)) for count in SEEDS))
    for drop in (0, 4):
        known = (failing(trials(normal(), normal(drop), count, seed_spread=spread)) for count in SEEDS)
        row(f"With seed_spread: {'found, 4' if drop else 'false alarms'}", *known)

    def settled(count: int) -> float:
        advised = [each.more_needed for each in trials(normal(), normal(2), count, 500) if each.more_needed]
        return float(np.mean([failing(trials(normal(), normal(2), count + more, 1, over="seeds")) for more in advised]))

    row("Found with more_needed seeds more, drop of 2", *map(settled, SEEDS[:-1]))


def real() -> None:
    """One seed against another of the same real model, where the spread between seeds has to be assumed."""
    from sklearn import datasets, ensemble, metrics, model_selection, neural_network, pipeline, preprocessing

    tasks = {
        "digits": datasets.load_digits(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "synthetic": datasets.make_classification(3_000, 20, n_informative=10, flip_y=0.05, random_state=0),
    }
    models = {
        "network": lambda seed: neural_network.MLPClassifier(
            (32,), max_iter=40, learning_rate_init=3e-3, random_state=seed
        ),
        "forest": lambda seed: ensemble.RandomForestClassifier(30, min_samples_leaf=3, random_state=seed),
        "boosting": lambda seed: ensemble.HistGradientBoostingClassifier(
            max_iter=20, max_features=0.3, random_state=seed
        ),
    }
    heading("One real seed against another: false alarms", "acc.", "loss", "loss sd")
    warnings.simplefilter("ignore")
    totals = []
    for task, (x, y) in tasks.items():
        x_train, x_held, y_train, y_held = model_selection.train_test_split(x, y, test_size=0.3, random_state=0)
        for name, model in models.items():
            fitted = (pipeline.make_pipeline(preprocessing.StandardScaler(), model(seed)) for seed in range(12))
            predicted = [each.fit(x_train, y_train).predict_proba(x_held) for each in fitted]
            scores = {
                "accuracy": [metrics.accuracy_score(y_held, each.argmax(axis=1)) for each in predicted],
                "log_loss": [metrics.log_loss(y_held, each) for each in predicted],
            }
            alarms = [
                failing(
                    [
                        fitdoctor.compare(CompareRequest(metric=metric, before=a, after=b))
                        for a, b in permutations(each, 2)
                    ]
                )
                for metric, each in scores.items()
            ]
            totals.append([*alarms, np.std(scores["log_loss"], ddof=1) / np.mean(scores["log_loss"])])
            row(f"{task}, {name}", *totals[-1])
    row("Mean", *np.mean(totals, axis=0))


def examples() -> None:
    sizes = (30, 200, 2_000)

    def misses(draw: Draw) -> Callable[[int], dict]:
        return lambda count: {"label": np.zeros(count), "prediction": draw(count)}

    def classes(count: int) -> dict:
        label = (rng.random(count) < 0.2).astype(int)
        label[:2] = 0, 1
        probability = 1 / (1 + np.exp(1.5 - 1.5 * label - rng.normal(size=count)))
        return {"label": label, "prediction": probability > 0.35, "probability": probability}

    def scored(metric: str, table: dict) -> fitdoctor.Diagnosis:
        return fitdoctor.diagnose(Examples(metric=metric, **table))

    population = classes(2_000_000)
    cases = {
        "mse, normal misses": ("mse", misses(lambda count: rng.normal(size=count)), 1),
        "mse, t with 5 degrees": ("mse", misses(lambda count: rng.standard_t(5, count)), 5 / 3),
        "mse, t with 3 (no finite variance)": ("mse", misses(lambda count: rng.standard_t(3, count)), 3),
        "mae, t with 3 degrees": ("mae", misses(lambda count: rng.standard_t(3, count)), 2 * 3**0.5 / np.pi),
        "mae, log-normal (sigma 1.5)": ("mae", misses(lambda count: rng.lognormal(0, 1.5, count)), np.exp(1.125)),
    }
    for metric in ("accuracy", "f1", "balanced_accuracy", "roc_auc", "average_precision", "log_loss"):
        cases[metric] = metric, classes, scored(metric, population).validation
    heading("The interval holds the truth; examples", *sizes)
    for name, (metric, table, truth) in cases.items():
        found = ([scored(metric, table(count)).scores[0] for _ in range(TRIALS // 4)] for count in sizes)
        row(name, *(np.mean([each.low <= truth <= each.high for each in scores]) for scores in found))
        if name.startswith("mse, t with 3"):
            losses = [table(TRIALS * count)["prediction"].reshape(TRIALS, count) ** 2 for count in sizes]
            margins = [1.96 * each.std(axis=1, ddof=1) / each.shape[1] ** 0.5 for each in losses]
            plain = (
                np.mean(np.abs(each.mean(axis=1) - truth) <= margin)
                for each, margin in zip(losses, margins, strict=True)
            )
            row("  the textbook's mean ± 1.96 standard errors", *plain)

    heading("Two versions on the same examples", *sizes)
    sides = {
        "passes": ("accuracy", lambda count: rng.random(count) < 0.8),
        "squared t, 3": ("mse", lambda count: rng.standard_t(3, count) ** 2),
    }
    for name, (metric, draw) in sides.items():
        results = [
            trials(draw, draw, count, TRIALS // 2, metric=metric, paired=True, over="examples") for count in sizes
        ]
        row(f"False alarms, {name}", *map(failing, results))
        row("  the interval holds the truth", *(covering(each, 0) for each in results))

    def got_worse(metric: str, count: int) -> bool:
        old = classes(count)
        probability = 1 / (1 + np.exp(1.5 - 1.5 * old["label"] - rng.normal(size=count)))
        table = {"label": np.tile(old["label"], 2), "prediction": np.r_[old["probability"], probability]}
        return "got_worse" in scored(metric, table | {"version": np.repeat([1, 2], count)}).gate.reasons

    for metric in ("f1", "roc_auc"):
        row(f"False alarms, {metric}", *(np.mean([got_worse(metric, n) for _ in range(TRIALS // 4)]) for n in sizes))


def described(count: int) -> dict[str, np.ndarray]:
    """Ten columns: five of categories and five of numbers."""
    names = {"region": 4, "device": 8, "channel": 3, "shop": 200, "language": 30}
    columns = {name: np.char.add(name[0], rng.integers(0, kinds, count).astype(str)) for name, kinds in names.items()}
    columns |= {"age": rng.integers(18, 90, count), "visits": rng.poisson(3, count)}
    return columns | {name: rng.lognormal(3, 1, count).round(2) for name in ("income", "distance", "price")}


def slices() -> None:
    count, times = 2_000, 300
    columns = described(count)
    label = (rng.random(count) < np.where(columns["channel"] == "c0", 0.4, 0.05)).astype(int)

    def found(metric: str, weak: np.ndarray | bool = False) -> list:
        if metric == "mse":
            prediction = label + rng.standard_t(3, count) * np.where(weak, 1.5, 1)
        else:
            prediction = label ^ (rng.random(count) < np.where(weak, 0.2, 0.1))
        return fitdoctor.diagnose(Examples(metric=metric, label=label, prediction=prediction, columns=columns)).slices

    metrics = ("accuracy", "recall", "mse")
    heading(f"Slices, {count:,} examples and ten columns", *(metric[:7] for metric in metrics))
    row(
        "Any reported, where none is real",
        *(np.mean([bool(found(metric)) for _ in range(times)]) for metric in metrics),
    )
    for column, weak in (("region", columns["region"] == "r1"), ("age", columns["age"] >= 70)):
        results = [[[each.column for each in found(metric, weak)] for _ in range(times)] for metric in metrics]
        row(
            f"Found: twice the errors in a quarter ({column})",
            *(np.mean([column in each for each in runs]) for runs in results),
        )
        false = (np.mean([1 - each.count(column) / len(each) if each else 0 for each in runs]) for runs in results)
        row("  share of the reported that are false", *false)


def speed() -> None:
    import pandas as pd

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    count = 1_000_000
    columns, label = described(count), rng.integers(0, 2, count)
    wrong = rng.random(count) < np.where(columns["region"] == "r1", 0.2, 0.1)
    amount = rng.normal(100, 20, count).round(2)
    outcomes = {
        "classes": {"label": label, "prediction": label ^ wrong},
        "probabilities": {"label": label, "probability": (0.5 * (label ^ wrong) + rng.random(count) / 2).round(6)},
        "numbers": {"label": amount, "prediction": (amount + rng.normal(0, 5 + 5 * wrong)).round(2)},
        "passes, with ids": {"example_id": np.char.add("q", rng.permutation(count).astype(str)), "correct": ~wrong},
    }
    print("\nA million rows with ten other columns, in seconds of processor time, the best of three")
    for name, outcome in outcomes.items():
        split = np.where(rng.random(count) < 0.5, "train", "validation")
        data = pd.DataFrame({"split": split, **outcome, **columns}).to_csv(index=False).encode()
        works = (lambda data=data: pd.read_csv(io.BytesIO(data)), lambda data=data: fitdoctor.diagnose_log(data))
        loading, answering = np.min([[seconds(work) for work in works] for _ in range(3)], axis=0)
        print(
            f"{name:<18} pandas loads it in {loading:.2f}, the answer {answering:.2f}: {answering / loading:.1f} times"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (seeds, real, examples, slices, speed)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
