"""`make generate` writes this file from the checks in the diagnosis."""

from typing import Literal

WarningCode = Literal[
    "below_noise_floor",
    "best_at_edge",
    "best_possible_assumed",
    "broken_validation",
    "crashed",
    "double_descent",
    "failed_points",
    "far_forecast",
    "forgetting",
    "got_worse",
    "impossible_score",
    "incomplete",
    "no_learning",
    "no_validation",
    "not_comparable",
    "overconfidence",
    "part_turned_up",
    "possible_leakage",
    "random_split_of_time_series",
    "rank_deficient",
    "restarted",
    "small_validation_set",
    "target_missed",
    "test_gap",
    "too_good",
    "validation_below_train",
    "validation_reused",
    "zero_train_error",
]
