"""Whether a small fitted classifier would name faults better than the rules do.

    python -m benchmarks.fault_classifier FIT_FOLDER CHECK_FOLDER

Each folder holds network_faults.jsonl.gz and fine_tunes.jsonl.gz, as docs/accuracy.md describes them. The classifier is
fitted on the planted faults and the good fine-tunes of the first, and both are scored on those of the second.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.faults import ALARMS, FAULTS
from benchmarks.fine_tunes import task_errors
from fitdoctor import History, diagnose
from fitdoctor.forecast.run_features import LoggedRun, describe
from fitdoctor.forecast.run_forecast import FEWEST_POINTS
from scripts.data import read_rows

SHAPES = ("targets_shuffled", "rate_too_high", "rate_too_low")
ACTIONS = {"lower_learning_rate": "rate_too_high", "raise_learning_rate": "rate_too_low"}


def cases(folder: Path) -> list[tuple[str, str, dict]]:
    """Each run's group, its fault and its request. Runs with NaN are left to the exact rules."""
    planted = read_rows(folder / "network_faults.jsonl.gz")
    found = [(run["fault"], run["fault"], run["request"]) for run in planted if run["fault"] in (*SHAPES, "none")]
    for run in read_rows(folder / "fine_tunes.jsonl.gz"):
        errors, line = task_errors(run)
        if line and errors[-1] < min(line, errors[0]):
            series = {"train": run["table"]["Training Loss"], "validation": run["table"]["Validation Loss"]}
            request = {"metric": "loss", "steps": run["table"]["Step"], "context": {"model_family": "fine_tune"}}
            found.append(("good fine-tunes", "none", request | series))
    is_whole = [np.isfinite(np.array([case[2]["train"], case[2]["validation"]], float)).all() for case in found]
    return [
        case for case, whole in zip(found, is_whole, strict=True) if whole and len(case[2]["steps"]) >= FEWEST_POINTS
    ]


def features(request: dict) -> np.ndarray:
    steps, train, validation = (np.array(request[name], float) for name in ("steps", "train", "validation"))
    accuracy = request.get("secondary") and 1 - np.array(request["secondary"]["validation"], float)
    described = describe(LoggedRun(steps, validation, train, secondary=accuracy, family="network"))
    kind = [request["metric"] == "mse", request["context"]["model_family"] == "fine_tune"]
    return np.nan_to_num(np.r_[described.features, kind, np.log(np.r_[train[[0, -1]], validation[[0, -1]]] + 1e-6)])


def by_rules(fault: str, request: dict) -> bool:
    """A sound run must raise no alarm, and must not be told that its rate is far off."""
    answer = diagnose(History(**request))
    if fault != "none":
        return FAULTS[fault](answer)
    is_far_off = answer.actions[0].code in ACTIONS and not answer.actions[0].from_prospects
    return not is_far_off and ALARMS.isdisjoint(answer.gate.reasons)


def main(fit: list, check: list) -> None:
    groups, faults = (np.array([case[place] for case in check]) for place in (0, 1))
    right = {"rules": np.array([by_rules(fault, request) for _, fault, request in check])}
    models = {
        "boosting": HistGradientBoostingClassifier(max_depth=3, max_iter=60, random_state=0),
        "network": make_pipeline(StandardScaler(), MLPClassifier((32,), alpha=1, max_iter=500, random_state=0)),
    }
    for name, model in models.items():
        model.fit([features(case[2]) for case in fit], [case[1] for case in fit])
        right[name] = model.predict([features(case[2]) for case in check]) == faults
    print(f"{'Right on':<22}{'runs':>6}", *(f"{name:>9}" for name in right))
    for group in dict.fromkeys(groups):
        print(
            f"{group:<22}{(groups == group).sum():>6}",
            *(f"{own[groups == group].mean():>9.0%}" for own in right.values()),
        )


if __name__ == "__main__":
    main(*(cases(Path(folder)) for folder in sys.argv[1:3]))
