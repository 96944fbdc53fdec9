"""Fit the capacity rule, and print its record on data sets that were left out of the fit.

    python -m scripts.fit_capacity DATA_FOLDER

Reads interventions.jsonl.gz and own_interventions.jsonl.gz. Needs nothing beyond fitdoctor's own dependencies.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from fitdoctor.diagnosis import diagnose
from fitdoctor.forecast import capacity
from fitdoctor.forecast.capacity import LEAST_CONFIDENCE, Reach, Rule, Scores, Turn
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.observations import OBSERVATIONS
from scripts.data import read_rows

# Pulls each family's optimism toward the common one.
POOLING = 30.0
# One way is clearly the better where it saves this share of the error. interventions.jsonl.gz has no other cases.
CLEAR_GAIN = 0.03
# The data tell no finer, and rounding makes the file the same on any machine.
DIGITS = 3
FOLDS = 5
TURNS: dict[str, Turn] = {
    **dict.fromkeys(("increase_capacity", "reduce_regularization"), "up"),
    **dict.fromkeys(("reduce_capacity", "regularize"), "down"),
}


@dataclass(frozen=True)
class Case:
    dataset: str
    request: dict
    step_gain: dict[Turn, float]
    data_gain: float
    is_unselected: bool
    """Its file keeps models whatever became of them, so it can tell how often a step helps."""

    @property
    def better_turn(self) -> Turn:
        return "up" if self.step_gain["up"] > self.step_gain["down"] else "down"

    @property
    def is_clear(self) -> bool:
        return self.step_gain[self.better_turn] >= CLEAR_GAIN

    def scores(self, informed: bool = True) -> Scores:
        family = self.request["context"]["model_family"]
        train, validation = self.request["train"], self.request["validation"]
        best_possible = self.request["best_possible"] if informed else None
        return Scores(family, train, validation, best_possible, self.request["metric"] == "error_rate")

    def outcome(self, turn: Turn) -> str:
        gain = self.step_gain[turn]
        return "neither" if abs(gain) < HELPFUL_SHARE else "helps" if gain > 0 else "hurts"

    def advice(self, informed: bool) -> tuple[Turn | None, bool]:
        """The first turn that the whole diagnosis names, and whether it makes that the next run."""
        request = self.request | {"best_possible": self.scores(informed).best_possible}
        answer = diagnose(validate(OBSERVATIONS["metrics"], request))
        turn = next((TURNS[action.code] for action in answer.actions if action.code in TURNS), None)
        return turn, answer.next_run is not None and answer.next_run.action in TURNS


def read_cases(folder: Path) -> list[Case]:
    return [
        Case(
            row["dataset"],
            row["request"],
            {"up": row["gain"]["more_capacity"], "down": row["gain"]["less_capacity"]},
            row["gain"]["twice_the_data"],
            name == "own_interventions",
        )
        for name in ("interventions", "own_interventions")
        for row in read_rows(folder / f"{name}.jsonl.gz")
        if row["request"]["validation"] > 0
    ]


def fit(cases: list[Case]) -> Rule:
    rule, unselected = fit_turn([case for case in cases if case.is_clear]), [c for c in cases if c.is_unselected]
    shrunk = [case for case in unselected if rule.split(case.scores()).turn == "down"]
    return replace(
        rule,
        with_best_possible=replace(rule.with_best_possible, weights=fit_odds(unselected, rule, informed=True)),
        without_best_possible=replace(rule.without_best_possible, weights=fit_odds(unselected, rule, informed=False)),
        twice_the_data={
            family: _rounded(np.median([case.data_gain for case in shrunk if case.scores().family == family]))
            for family in rule.optimism
        },
    )


def fit_turn(cases: list[Case]) -> Rule:
    """Logistic regression of the better turn on the lead of corrected bias over corrected variance."""
    names, train, validation, best_possible, is_rate = map(np.array, zip(*(c.scores() for c in cases), strict=True))
    families, family = np.unique(names, return_inverse=True)
    train, best_possible = train / validation, best_possible / validation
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
    return Rule(shares, _rounded(extra), _reach(floor, steepness), _reach(*blind), {})


def fit_odds(cases: list[Case], rule: Rule, informed: bool) -> dict[Turn, dict[str, list[float]]]:
    """Logistic regression of what a step did, among the models for which the rule chose it."""
    weights = {}
    for turn in ("up", "down"):
        advised, columns = [c for c in cases if rule.split(c.scores(informed)).turn == turn], DictVectorizer()
        x = columns.fit_transform([case.scores(informed).features for case in advised]).toarray()
        model = LogisticRegression(fit_intercept=False, max_iter=1_000).fit(x, [c.outcome(turn) for c in advised])
        helps, hurts, neither = model.coef_
        ends = zip(columns.feature_names_, helps - neither, hurts - neither, strict=True)
        weights[turn] = {name: [_rounded(each) for each in both] for name, *both in ends}
    return weights


def _reach(floor: float, steepness: float) -> Reach:
    # Until the odds are fitted, they stand in the way of no turn.
    sure = {turn: {"constant": [10.0, 0.0]} for turn in ("up", "down")}
    return Reach(_rounded(floor), _rounded(logit(LEAST_CONFIDENCE) / steepness), sure)


def _rounded(value: float) -> float:
    return round(float(value), DIGITS)


def record(advice: list[tuple[Case, Turn | None]]) -> str:
    clear = [(case.better_turn, said) for case, said in advice if case.is_clear]
    right, silent = np.mean([(said == better, said is None) for better, said in clear], axis=0)
    return f"of {len(clear):,}, right {right:.1%}, wrong {1 - right - silent:.1%}, silent {silent:.1%}"


def larger_ruler(case: Case) -> Turn:
    _, train, validation, best_possible, _ = case.scores()
    return "up" if train - best_possible > validation - train else "down"


def report(folds: list[tuple[Rule, list[Case]]], informed: bool) -> None:
    advice, odds, next_runs = [], [], []
    for rule, cases in folds:
        with patch.object(capacity, "shipped_rule", lambda rule=rule: rule):
            for case in cases:
                (turn, is_next), split = case.advice(informed), rule.split(case.scores(informed))
                advice.append((case, turn))
                if case.is_unselected:
                    next_runs.append(case.outcome(turn) if turn and is_next else None)
                    odds += [(split.odds.helps, case.outcome(turn) == "helps")] if turn and turn == split.turn else []
    print(f"{'with' if informed else 'without'} best_possible: {record(advice)}")
    made = [each for each in next_runs if each]
    helps, hurts = (made.count(outcome) / len(made) for outcome in ("helps", "hurts"))
    print(f"  the next run for {len(made) / len(next_runs):.0%} of models: helps {helps:.0%}, hurts {hurts:.0%}")
    said, helped = np.array(odds).T
    print(f"  Brier skill {1 - np.square(said - helped).mean() / helped.var():.2f}")
    for part in np.array_split(said.argsort(), 4):
        print(f"  said {said[part].mean():.0%}, helped {helped[part].mean():.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=Path(capacity.__file__).with_name(capacity.RULE_FILE))
    arguments = parser.parse_args()
    cases = read_cases(arguments.folder)
    arguments.output.write_text(json.dumps(asdict(fit(cases)), indent=2) + "\n")

    names = sorted({case.dataset for case in cases})
    print(f"{len(cases):,} cases from {len(names)} data sets")
    print(f"the larger ruler: {record([(case, larger_ruler(case)) for case in cases])}")
    folds = [
        (fit([c for c in cases if c.dataset not in left_out]), [c for c in cases if c.dataset in left_out])
        for left_out in (names[fold::FOLDS] for fold in range(FOLDS))
    ]
    for informed in (True, False):
        report(folds, informed)


if __name__ == "__main__":
    main()
