"""Fit the capacity rule, and print its record with each data set left out in turn.

    python -m scripts.fit_capacity DATA_FOLDER

Reads interventions.jsonl.gz. Needs nothing beyond fitdoctor's own dependencies.
"""

import argparse
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from fitdoctor.forecast import capacity
from fitdoctor.forecast.capacity import Reach, Rule, Turn
from fitdoctor.schemas.codes import ModelFamily
from scripts.data import read_rows

# Pulls each family's optimism toward the common one; 3 cross-validates about as well.
POOLING = 30.0
# The rule abstains where it expects to be right less often than this. It is the least that keeps
# cross-validated wrong advice under 4%, which leaves a point to spare for other data sets.
LEAST_CONFIDENCE = 0.65
# The data tell no finer, and rounding makes the file the same on any machine.
DIGITS = 3


@dataclass(frozen=True)
class Case:
    dataset: str
    family: ModelFamily
    train: float
    validation: float
    best_possible: float
    is_rate: bool
    step_gain: dict[Turn, float]
    data_gain: float

    @property
    def better_turn(self) -> Turn:
        return "up" if self.step_gain["up"] > self.step_gain["down"] else "down"

    def advice(self, rule: Rule, *, informed: bool = True) -> Turn | None:
        best_possible = self.best_possible if informed else None
        return rule.split(self.family, self.train, self.validation, best_possible, self.is_rate).turn


def read_cases(folder: Path) -> list[Case]:
    return [
        Case(
            row["dataset"],
            row["request"]["context"]["model_family"],
            *(row["request"][name] for name in ("train", "validation", "best_possible")),
            row["request"]["metric"] == "error_rate",
            {"up": row["gain"]["more_capacity"], "down": row["gain"]["less_capacity"]},
            row["gain"]["twice_the_data"],
        )
        for row in read_rows(folder / "interventions.jsonl.gz")
    ]


def fit(cases: list[Case]) -> Rule:
    """Logistic regression of the better turn on the lead of corrected bias over corrected variance."""
    families, family = np.unique([case.family for case in cases], return_inverse=True)
    train, best_possible = np.array([[c.train / c.validation, c.best_possible / c.validation] for c in cases]).T
    is_rate = np.array([case.is_rate for case in cases])
    sign = np.array([1 if case.better_turn == "up" else -1 for case in cases])

    def loss(optimism: np.ndarray, extra: float, floor: np.ndarray | float, steepness: float) -> float:
        # Unclipped, unlike Rule.split, so that a case far from the boundary counts as far.
        lead = train + (2 * (optimism[family] + extra * is_rate) - 1) * np.maximum(1 - train, 0) - floor
        return float(np.logaddexp(0, -sign * steepness * lead).sum())

    def informed(guess: np.ndarray) -> float:
        extra, floor, steepness, optimism = *guess[:3], guess[3:]
        spread = POOLING * np.square(optimism - optimism.mean()).sum()
        return loss(optimism, extra, np.maximum(best_possible, floor), steepness) + spread

    extra, floor, steepness, *optimism = minimize(informed, [0, 0.6, 10, *[0.5] * len(families)]).x
    blind = minimize(lambda guess: loss(np.array(optimism), extra, *guess), [0.6, 10]).x
    shares = {str(name): _rounded(share) for name, share in zip(families, optimism, strict=True)}
    return Rule(shares, _rounded(extra), _reach(floor, steepness), _reach(*blind))


def _reach(floor: float, steepness: float) -> Reach:
    return Reach(_rounded(floor), _rounded(logit(LEAST_CONFIDENCE) / steepness))


def _rounded(value: float) -> float:
    return round(float(value), DIGITS)


def median_gains(cases: list[Case], rule: Rule, family: ModelFamily, turn: Turn) -> dict[str, float]:
    advised = [case for case in cases if case.family == family and case.advice(rule) == turn]
    step, data = np.median([[case.step_gain[turn], case.data_gain] for case in advised], axis=0)
    return asdict(capacity.Gains(_rounded(step), _rounded(data)))


def record(cases: list[Case], advice: list[Turn | None]) -> str:
    right = np.mean([said == case.better_turn for case, said in zip(cases, advice, strict=True)])
    silent = np.mean([said is None for said in advice])
    return f"right {right:.1%}, wrong {1 - right - silent:.1%}, silent {silent:.1%}"


def larger_ruler(case: Case) -> Turn:
    return "up" if case.train - case.best_possible > case.validation - case.train else "down"


def boosted_advice(cases: list[Case]) -> list[Turn | None]:
    """An opaque rival, given the same numbers and the same right to abstain."""
    family = np.unique([case.family for case in cases], return_inverse=True)[1]
    x = np.c_[family, [[c.train / c.validation, c.best_possible / c.validation, c.is_rate] for c in cases]]
    model = HistGradientBoostingClassifier(max_depth=3, categorical_features=[0], random_state=0)
    goes_up, groups = [case.better_turn == "up" for case in cases], [case.dataset for case in cases]
    odds = cross_val_predict(model, x, goes_up, groups=groups, cv=LeaveOneGroupOut(), method="predict_proba")
    return [None if max(down, up) < LEAST_CONFIDENCE else "up" if up > down else "down" for down, up in odds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=Path(capacity.__file__).with_name(capacity.RULE_FILE))
    arguments = parser.parse_args()
    cases = read_cases(arguments.folder)

    print(f"{len(cases):,} cases from {len({case.dataset for case in cases})} data sets")
    print(f"the larger ruler: {record(cases, list(map(larger_ruler, cases)))}")
    print(f"gradient boosting: {record(cases, boosted_advice(cases))}")
    without = {name: fit([c for c in cases if c.dataset != name]) for name in {case.dataset for case in cases}}
    for label, informed in (("with", True), ("without", False)):
        advice = [case.advice(without[case.dataset], informed=informed) for case in cases]
        print(f"{label} best_possible: {record(cases, advice)}")

    rule = fit(cases)
    fitted: dict[str, Any] = asdict(rule)
    fitted["gains"] = {
        family: {turn: median_gains(cases, rule, family, turn) for turn in ("up", "down")} for family in rule.optimism
    }
    arguments.output.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
