"""What each code means. The reference page and /v1/catalog are both made from this."""

from fitdoctor.diagnosis import trend
from fitdoctor.diagnosis.gate import FAILS_BY_DEFAULT
from fitdoctor.diagnosis.remedies import TITLES
from fitdoctor.schemas import limits
from fitdoctor.schemas.catalog import Catalog, CodeEntry, GateEntry, MetricEntry
from fitdoctor.schemas.codes import Cell, Verdict, WarningCode
from fitdoctor.schemas.metric import METRICS

CELLS: dict[Cell, str] = {
    "C1": "High bias: training is far from the best possible, and validation close to training.",
    "C2": "High variance: validation is far behind training.",
    "C3": "High bias and high variance.",
    "C4": "Neither is high.",
    "C5": "The training score is perfect.",
    "C6": "Validation is better than training.",
    "C7": "The answer hangs on a best possible score that is missing, or set to perfect.",
    "C8": "Scores came as counts or in words. Only in `cells`.",
    "C9": "A sequence of runs. Only in `cells`.",
    "C10": "A learning curve. Only in `cells`.",
}

VERDICTS: dict[Verdict, str] = {
    "underfitting": "The model does not fit even its training rows as well as it could.",
    "overfitting": "The model fits its training rows in ways that do not carry over.",
    "both": "There is error to remove on both counts.",
    "good_fit": "The model meets its target, or has little left to gain.",
    "diverged": "The run ends in NaN or infinity, or both of its errors blew up.",
    "inconclusive": "The numbers cannot tell. The first action says what would.",
}

WARNINGS: dict[WarningCode, str] = {
    "zero_train_error": "The training score is perfect, and so says nothing.",
    "below_noise_floor": "Training is better than the best possible: the model has fitted noise.",
    "validation_below_train": "Validation is better than training.",
    "best_possible_assumed": "The best possible score is missing or perfect, and the answer depends on it.",
    "small_validation_set": "Sampling noise in the validation score is large enough to matter.",
    "possible_leakage": "Validation is clearly better than the best possible.",
    "validation_reused": "So many candidates were compared that the winner's validation score flatters it.",
    "test_gap": "The test score is clearly worse than validation.",
    "random_split_of_time_series": "Rows that have an order in time were split at random.",
    "forgetting": "The score on a general set fell during a fine-tune.",
    "got_worse": "The last run is clearly worse than the one before it.",
    "target_missed": "Validation is short of the target by more than sampling noise.",
    "double_descent": "Validation gets worse and then better again, against capacity, steps or data size.",
    "best_at_edge": "The best value of a sweep is its first or last.",
    "overconfidence": "The validation loss rose while a rate such as accuracy improved.",
    "no_learning": f"The score is at chance, or a run improved by less than {trend.NEVER_MOVED:.0%} in all.",
    "failed_points": "Some points or folds were null, NaN or infinite, and were left out.",
    "restarted": "The steps go back and repeat, so only the last start is judged.",
    "not_comparable": "Training and validation do not measure the same thing, so no gap is taken.",
    "far_forecast": "A forecast reaches further than any that was tested.",
    "broken_validation": "Validation cannot be a score of this model on like data.",
    "part_turned_up": "One part of a summed loss has turned up.",
    "rank_deficient": "In a decomposition, some samples did not determine every coefficient.",
}


def catalog() -> Catalog:
    return Catalog(
        metrics=[
            MetricEntry(**{field: getattr(metric, field) for field in MetricEntry.model_fields}) for metric in METRICS
        ],
        cells=[CodeEntry(code=code, meaning=meaning) for code, meaning in CELLS.items()],
        verdicts=[_gate_entry(*entry) for entry in VERDICTS.items()],
        actions=[CodeEntry(code=code, meaning=f"{title}.") for code, title in TITLES.items()],
        warnings=[_gate_entry(*entry) for entry in WARNINGS.items()],
        limits={name.lower(): value for name, value in vars(limits).items() if name.startswith("MAX_")},
    )


def _gate_entry(code: str, meaning: str) -> GateEntry:
    return GateEntry(code=code, meaning=meaning, fails_gate=code in FAILS_BY_DEFAULT)
