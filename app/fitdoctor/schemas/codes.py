"""The fixed public vocabulary."""

from typing import Literal

from fitdoctor.schemas.warning_codes import WarningCode as WarningCode

Kind = Literal["metrics", "iterations", "learning-curve", "history", "sweep", "examples"]
Unit = Literal["fraction", "percent"]
Cell = Literal["C1", "C2", "C3", "C4", "C5", "C6", "C7", "C8", "C9", "C10"]
Verdict = Literal["underfitting", "overfitting", "both", "good_fit", "diverged", "inconclusive"]
Trend = Literal["turned_up", "improving", "plateau", "diverged", "too_short"]
Dominant = Literal["bias", "variance", "none"]
Objective = Literal["supervised", "next_token", "preference", "reward", "denoising"]
State = Literal["running", "finished", "stopped_early", "crashed", "unknown"]
Breakage = Literal["crashed", "diverged", "broken_validation", "no_learning", "collapsed", "unfinished"]
Method = Literal["welch", "known_spread", "paired_runs", "paired_folds", "examples", "paired_examples"]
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
    "move_threshold",
    "change_model",
    "ship",
]

GateCode = Literal[Verdict, WarningCode]
