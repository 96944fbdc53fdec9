"""What other models score on the same inputs: one that ignores them, and a few unlike ones."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import dummy, ensemble, linear_model
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.decomposition.encoding import Features
from fitdoctor.estimators.folds import Fold, Folds
from fitdoctor.estimators.splits import Split
from fitdoctor.schemas.estimator_names import family_named
from fitdoctor.stats.scale import Floats

# More trees move a score by less than the folds do.
_TREES = 40
# Each tree of the forest gets at most so many rows, which bounds its time and memory.
_ROWS_PER_TREE = 20_000


def dummy_score(folds: Folds) -> float:
    model = dummy.DummyClassifier() if folds.is_labelled else dummy.DummyRegressor()
    return float(np.mean([folds.attempt(model, fold) for fold in folds.each]))


def other_models(folds: Folds, splits: list[Split], features: Features | None, seed: int) -> dict[str, Floats]:
    """By the code that makes each. They see what the pipeline's last step sees, so a dropped column stays dropped."""
    inputs = [_as_numbers(fold, split, features) for fold, split in zip(folds.each, splits, strict=True)]
    if not (known := [fold for fold in inputs if fold]) or len(known) < len(inputs):
        return {}
    models = _models(folds.is_labelled, known[0], seed)
    # The race has the trees of the model's own kind. A line is kept, since it may only have lacked scaling.
    own = family_named(type(folds.estimator).__name__)
    models = {name: model for name, model in models.items() if own == "linear" or family_named(name) != own}
    scores = folds.map(
        lambda task: folds.attempt(*task), [(model, fold) for model in models.values() for fold in known]
    )
    rows = np.reshape(scores, (len(models), -1))
    return {name: row for name, row in zip(models, rows, strict=True) if np.isfinite(row).all()}


def _models(is_labelled: bool, fold: Fold, seed: int) -> dict[str, Any]:
    kind, is_sparse = "Classifier" if is_labelled else "Regressor", issparse(fold.x)
    line = linear_model.LogisticRegression(max_iter=300) if is_labelled else linear_model.Ridge()
    forest = getattr(ensemble, f"RandomForest{kind}")(
        _TREES, min_samples_leaf=2, max_samples=min(len(fold.y), _ROWS_PER_TREE) / len(fold.y), random_state=seed
    )
    models = {
        f"{type(line).__name__} on scaled columns": make_pipeline(
            SimpleImputer(), StandardScaler(with_mean=not is_sparse), line
        ),
        f"RandomForest{kind}(min_samples_leaf=2)": forest,
    }
    if not is_sparse:
        booster = getattr(ensemble, f"HistGradientBoosting{kind}")(max_depth=4, random_state=seed)
        models[f"HistGradientBoosting{kind}(max_depth=4)"] = booster
    return models


def _as_numbers(fold: Fold, split: Split, features: Features | None) -> Fold | None:
    if issparse(fold.x):
        return fold
    with suppress(ValueError, TypeError):
        return fold._replace(x=np.asarray(fold.x, float), x_test=np.asarray(fold.x_test, float))
    if features is None or fold.transformer is not None:
        return None
    encoded = features.encoded(split.train)
    return fold._replace(x=encoded[split.train], x_test=encoded[split.test])
