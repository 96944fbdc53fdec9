"""Fits on shared folds. A pipeline's transformers are fitted once for each fold."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing as rows_of
from threadpoolctl import ThreadpoolController

from fitdoctor.estimators.copying import copy_of, seeded_copy
from fitdoctor.estimators.scoring import Decided, Scorer
from fitdoctor.estimators.splits import Rows, Split


class Fold(NamedTuple):
    x: Any
    y: Any
    x_test: Any
    y_test: Any
    transformer: Any = None


class Folds:
    def __init__(self, model: Any, rows: Rows, splits: Sequence[Split], scorer: Scorer, seed: int, cores: int) -> None:
        # A subclass, such as imbalanced-learn's, may do more between its steps.
        is_cut = type(model) is Pipeline and len(model) > 1
        self.estimator = seeded_copy(model[-1] if is_cut else model, seed)
        self.prefix, transformer = (f"{model.steps[-1][0]}__", seeded_copy(model[:-1], seed)) if is_cut else ("", None)
        self.scorer, self._cores, self._libraries = scorer, cores, ThreadpoolController()
        self.is_labelled = rows.is_labelled
        self.each: list[Fold] = self.map(lambda split: _prepare(transformer, rows, split), splits)

    def map(self, work: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
        def alone(task: Any) -> Any:
            # OpenMP's limit holds only in the thread that sets it.
            with self._libraries.limit(limits=1, user_api="openmp"):
                return work(task)

        with self._libraries.limit(limits=1):
            return list(Parallel(self._cores, backend="threading")(map(delayed(alone), tasks)))

    def score(self, fitted: Any, fold: Fold) -> float:
        return float(self.scorer.score(fitted, fold.x_test, fold.y_test))

    def score_at(self, fitted: Any, fold: Fold, thresholds: Sequence[float]) -> list[float]:
        probabilities = fitted.predict_proba(fold.x_test)
        return [self.score(Decided(np.asarray(fitted.classes_), probabilities, each), fold) for each in thresholds]

    def attempt(self, model: Any, fold: Fold, threshold: float | None = None) -> float:
        """NaN where a model that the user did not ask for cannot be fitted or scored."""
        with suppress(Exception):
            fitted = fit(model, fold)
            return self.score(fitted, fold) if threshold is None else self.score_at(fitted, fold, [threshold])[0]
        return math.nan


def fit(model: Any, fold: Fold) -> Any:
    fitted = copy_of(model)
    fitted.fit(fold.x, fold.y)
    return fitted


def part_of(fold: Fold, rows: Any) -> Fold:
    return fold._replace(x=rows_of(fold.x, rows), y=fold.y[rows])


def _prepare(transformer: Any, rows: Rows, split: Split) -> Fold:
    x, x_test = (rows_of(rows.x, side) for side in split)
    y, y_test = (rows.y[side] for side in split)
    if transformer is None:
        return Fold(x, y, x_test, y_test)
    fitted = copy_of(transformer)
    return Fold(fitted.fit_transform(x, y), y, fitted.transform(x_test), y_test, fitted)
