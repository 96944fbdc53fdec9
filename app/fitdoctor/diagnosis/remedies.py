"""What each action means in practice for each model family."""

from fitdoctor.schemas.codes import ActionCode, ModelFamily

FAMILY_NAMES: dict[ModelFamily, str] = {
    "linear": "a linear model",
    "decision_tree": "a decision tree",
    "random_forest": "a random forest",
    "gradient_boosting": "gradient boosting",
    "nearest_neighbors": "nearest neighbours",
    "svm": "a support vector machine",
    "neural_network": "a neural network",
    "fine_tune": "a fine-tune",
    "prompt": "a prompt",
}

TITLES: dict[ActionCode, str] = {
    "increase_capacity": "Use a larger or more flexible model",
    "add_features": "Add features that carry more signal",
    "reduce_regularization": "Regularise less",
    "train_longer": "Train for longer",
    "regularize": "Regularise more",
    "reduce_capacity": "Use a simpler model",
    "stop_early": "Stop training at the best validation score",
    "get_more_data": "Get more training data",
    "augment_data": "Augment the training data",
    "ensemble": "Average several models",
    "fix_measurement": "Fix how the scores are measured",
    "estimate_best_possible": "Estimate the best possible score",
    "check_leakage": "Check for leakage",
    "cross_validate": "Cross-validate, or score more rows",
    "lower_learning_rate": "Lower the learning rate",
    "raise_learning_rate": "Raise the learning rate",
    "ship": "Ship it",
}

# The cures that a family has, the best for bias and the best for variance first. One that is not listed is not advised.
_CURES: dict[ModelFamily | None, dict[ActionCode, str | None]] = {
    None: dict.fromkeys(
        [
            *("increase_capacity", "add_features", "reduce_regularization", "train_longer"),
            *("regularize", "get_more_data", "reduce_capacity"),
        ]
    ),
    "linear": {
        "reduce_regularization": "Weaken the penalty (lower alpha, or higher C)",
        "add_features": "Add interactions, splines or new features",
        "increase_capacity": "Move to a non-linear model",
        "regularize": "Strengthen the penalty (higher alpha, or lower C)",
        "get_more_data": None,
        "reduce_capacity": "Drop weak or collinear features",
    },
    "decision_tree": {
        "increase_capacity": "Grow the tree deeper, or allow smaller leaves",
        "add_features": None,
        "reduce_regularization": "Prune less (lower ccp_alpha)",
        "reduce_capacity": "Limit the depth, or require larger leaves",
        "ensemble": "Average many trees in a random forest",
        "get_more_data": None,
        "regularize": "Prune the tree (raise ccp_alpha)",
    },
    "random_forest": {
        "increase_capacity": "Allow smaller leaves, deeper trees or more features per split",
        "add_features": None,
        "reduce_capacity": "Require larger leaves",
        "get_more_data": None,
        "regularize": "Try fewer features per split",
    },
    "gradient_boosting": {
        "increase_capacity": "Use deeper trees or more leaves",
        "train_longer": "Boost for more rounds",
        "add_features": None,
        "reduce_regularization": "Weaken the leaf penalties, or sample more rows",
        "reduce_capacity": "Use shallower trees",
        "stop_early": "Stop boosting at the best validation score",
        "get_more_data": None,
        "regularize": "Sample rows and columns, or raise the leaf penalties",
    },
    "nearest_neighbors": {
        "increase_capacity": "Use fewer neighbours",
        "add_features": "Scale the features, and replace those that carry no signal",
        "reduce_capacity": "Use more neighbours",
        "get_more_data": None,
    },
    "svm": {
        "reduce_regularization": "Raise C",
        "increase_capacity": "Use an RBF kernel, or raise gamma",
        "add_features": None,
        "regularize": "Lower C",
        "get_more_data": None,
        "reduce_capacity": "Lower gamma, or use a linear kernel",
    },
    "neural_network": {
        "increase_capacity": "Make the network wider or deeper",
        "train_longer": None,
        "reduce_regularization": "Lower weight decay or dropout",
        "add_features": "Give the network richer inputs",
        "regularize": "Add weight decay or dropout",
        "augment_data": None,
        "get_more_data": None,
        "stop_early": None,
    },
    "fine_tune": {
        "increase_capacity": "Raise the adapter rank, unfreeze more, or start from a larger model",
        "train_longer": None,
        "reduce_regularization": "Lower weight decay or dropout",
        "stop_early": None,
        "regularize": "Add weight decay or dropout",
        "get_more_data": None,
        "reduce_capacity": "Lower the adapter rank, or freeze more of the model",
    },
    "prompt": {
        "add_features": "Put the missing context, definitions or examples in the prompt",
        "increase_capacity": "Use a stronger model, or split the task into steps",
        "reduce_capacity": "Cut the instructions that were written for single examples",
        "get_more_data": "Tune on more, and more varied, examples",
        "ensemble": "Take a vote over several answers",
    },
}


def cures(family: ModelFamily | None) -> list[ActionCode]:
    return list(_CURES[family])


def title_of(code: ActionCode, family: ModelFamily | None) -> str:
    return _CURES[family].get(code) or TITLES[code]
