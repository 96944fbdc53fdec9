"""The families that scikit-learn fits, one trial at a time and with its defaults unless a comment says why not."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import ensemble, exceptions, linear_model, neural_network, svm

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner
from fitdoctor.schemas.errors import InputError

# Below this, Adam's 200 epochs are too few steps to fit anything, and scikit-learn advises L-BFGS.
_ROWS_FOR_ADAM = 2_000
# At the default 100, a large C stops short and acts as a smaller one.
_LOGISTIC_ITERATIONS = 1_000


class Reference(Learner):
    @abstractmethod
    def estimator(self, value: float, seed: int) -> Any: ...

    def sweep(self, x: Floats, y: Floats, seed: int) -> Iterable[Floats]:
        return (self.estimator(value, seed).fit(x, y).predict(self.at) for value in self.setup.values)

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted = self.blank(len(counts))
        for trial, drawn in enumerate(counts):
            rows = np.repeat(np.arange(len(drawn)), drawn.astype(int))
            try:
                fitted.predictions[trial] = self._fit(self.x[rows], y[trial % len(y), rows], int(seeds[trial]) % 2**32)
            except ValueError as error:
                cause = str(error).partition(".")[0]
                raise InputError(
                    f"source: a fit failed ({cause}). Rescale the data, or set model.standardize."
                ) from error
        return fitted

    def _fit(self, x: Floats, y: Floats, seed: int) -> Floats:
        if not np.ptp(y):
            # Classifiers refuse a sample of one class.
            return y[:1]
        # The width of an SVM's tube and the first weights of a network suit targets of about 1.
        level, spread = (y.mean(), y.std()) if self.setup.standardize and not self.setup.classes else (0.0, 1.0)
        with warnings.catch_warnings():
            # A fit that stops early is the fit that a user of these settings would get.
            warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            predictions: Floats = level + spread * np.array(list(self.sweep(x, (y - level) / spread, seed)))
        return predictions


class Forest(Reference):
    def estimator(self, value: float, seed: int) -> Any:
        kind = ensemble.RandomForestClassifier if self.setup.classes else ensemble.RandomForestRegressor
        return kind(min_samples_leaf=int(value), random_state=seed)


class Boosting(Reference):
    def estimator(self, value: float, seed: int) -> Any:
        kind = ensemble.GradientBoostingClassifier if self.setup.classes else ensemble.GradientBoostingRegressor
        return kind(n_estimators=int(value), random_state=seed)

    def sweep(self, x: Floats, y: Floats, seed: int) -> Iterable[Floats]:
        """The longest run passes through every shorter one."""
        stages = self.estimator(self.setup.values[-1], seed).fit(x, y).staged_predict(self.at)
        return (stage for rounds, stage in enumerate(stages, start=1) if rounds in self.setup.values)


class Logistic(Reference):
    def estimator(self, value: float, seed: int) -> Any:
        return linear_model.LogisticRegression(C=value, max_iter=_LOGISTIC_ITERATIONS)


class SupportVectors(Reference):
    def estimator(self, value: float, seed: int) -> Any:
        return svm.SVC(C=value) if self.setup.classes else svm.SVR(C=value)


class Network(Reference):
    def estimator(self, value: float, seed: int) -> Any:
        kind = neural_network.MLPClassifier if self.setup.classes else neural_network.MLPRegressor
        solver = "lbfgs" if len(self.x) < _ROWS_FOR_ADAM else "adam"
        return kind(hidden_layer_sizes=(int(value),), solver=solver, random_state=seed)
