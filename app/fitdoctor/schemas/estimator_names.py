"""What the name of an estimator's class says about it."""

import re

from fitdoctor.schemas.codes import ModelFamily

# The first of these that an estimator's class matches fits the advice to it.
_FAMILIES: dict[ModelFamily, str] = {
    "random_forest": "Forest|ExtraTrees|XGBRF",
    "gradient_boosting": "Boost|XGB|LGBM",
    "decision_tree": "Tree",
    "nearest_neighbors": "Neighbors",
    "linear": "Linear|Logistic|Lasso|ElasticNet|^Ridge|SGD",
    "svm": "SV[CR]",
    "neural_network": "MLP|NeuralNet|Keras",
}


def family_named(name: str) -> ModelFamily | None:
    return next((family for family, pattern in _FAMILIES.items() if re.search(pattern, name)), None)
