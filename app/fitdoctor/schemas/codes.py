"""The fixed public vocabulary."""

from typing import Literal

Kind = Literal["metrics", "iterations", "learning-curve", "history", "sweep"]
Unit = Literal["fraction", "percent"]
Cell = Literal["C1", "C2", "C3", "C4", "C5", "C6", "C7", "C8", "C9", "C10"]
Verdict = Literal["underfitting", "overfitting", "both", "good_fit", "diverged", "inconclusive"]
Trend = Literal["turned_up", "improving", "plateau", "diverged", "too_short"]
Dominant = Literal["bias", "variance", "none"]
Severity = Literal["info", "warning", "critical"]

ModelFamily = Literal[
    "linear",
    "decision_tree",
    "random_forest",
    "gradient_boosting",
    "nearest_neighbors",
    "svm",
    "neural_network",
    "fine_tune",
    "prompt",
]

ActionCode = Literal[
    "increase_capacity",
    "add_features",
    "reduce_regularization",
    "train_longer",
    "regularize",
    "reduce_capacity",
    "stop_early",
    "get_more_data",
    "augment_data",
    "ensemble",
    "fix_measurement",
    "estimate_best_possible",
    "check_leakage",
    "cross_validate",
    "lower_learning_rate",
    "raise_learning_rate",
    "ship",
]

WarningCode = Literal[
    "zero_train_error",
    "below_noise_floor",
    "validation_below_train",
    "best_possible_assumed",
    "small_validation_set",
    "possible_leakage",
    "validation_reused",
    "test_gap",
    "random_split_of_time_series",
    "forgetting",
    "got_worse",
    "target_missed",
    "double_descent",
    "best_at_edge",
    "overconfidence",
    "no_learning",
    "failed_points",
    "restarted",
    "not_comparable",
    "far_forecast",
    "rank_deficient",
    "broken_validation",
    "part_turned_up",
]

GateCode = Literal[Verdict, WarningCode]
