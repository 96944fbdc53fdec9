"""Drawing the training samples of a group of trials, and fitting them batch by batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners import LEARNERS
from fitdoctor.decomposition.learners.base import Learner, Setup
from fitdoctor.decomposition.learners.chance import bootstrap_counts, trial_seeds
from fitdoctor.decomposition.moments import Moments
from fitdoctor.decomposition.planning import SCORED_TRAINING_ROWS, Plan
from fitdoctor.decomposition.sources import Dataset, Function, Split
from fitdoctor.decomposition.votes import Votes
from fitdoctor.schemas.experiment import MAX_DATUM
from fitdoctor.schemas.thinning import evenly_spaced


class Outcome(NamedTuple):
    """Of a batch. The arrays are per value, summed over trials."""

    tested: Moments | Votes
    drawn: Moments
    deficient: Floats
    train_error: Floats


def _setup(plan: Plan, values: list[float]) -> Setup:
    return Setup(np.array(values), plan.source.classes, plan.standardize)


def _batches(plan: Plan, group: range) -> Iterator[Seeds]:
    for start in range(group.start, group.stop, plan.batch):
        yield trial_seeds(plan.request.seed, start, min(start + plan.batch, group.stop))


class FunctionSampler:
    def __init__(self, plan: Plan, function: Function) -> None:
        self._plan, self._function = plan, function
        self._kind, self._setup = LEARNERS[plan.request.model.family], _setup(plan, plan.values)
        self._scored = evenly_spaced(function.n_train, SCORED_TRAINING_ROWS)
        self._on_grid: dict[int, Learner] = {}

    def samples(self, group: range) -> Iterator[tuple[Floats, Floats, Seeds]]:
        """Inputs and noise have a stream each, so that the size of a batch changes no draw."""
        source, grid = self._function.source, self._function.grid
        inputs, noise = np.random.default_rng([self._plan.request.seed, group.start]).spawn(2)
        for seeds in _batches(self._plan, group):
            shape = (len(seeds), source.n_train)
            x = inputs.uniform(source.low, source.high, shape) if grid is None else grid[None]
            yield x, self._function.truth(x) + noise.normal(0, source.noise_sd, shape), seeds

    def outcomes(self, group: range, drawn_x: Floats) -> Iterator[Outcome]:
        fixed = np.r_[self._function.x_test, drawn_x]
        for x, y, seeds in self.samples(group):
            at = np.concatenate([np.broadcast_to(fixed, (len(x), len(fixed))), x[:, self._scored]], axis=1)
            if self._plan.standardize:
                x, at = self._function.standardized(x), self._function.standardized(at)
            if self._function.grid is None:
                fitted = self._kind.predict_fresh(self._setup, x, y, at, seeds)
            else:
                if len(fixed) not in self._on_grid:
                    self._on_grid[len(fixed)] = self._kind(self._setup, x.T, at.T)
                fitted = self._on_grid[len(fixed)].predict(y, np.ones_like(y), seeds)
            tested, drawn, own = np.split(fitted.predictions, [len(self._function.x_test), len(fixed)], axis=2)
            train_error = np.square(own - y[:, None, self._scored]).mean(axis=2).sum(axis=0)
            yield Outcome(Moments.of(tested), Moments.of(drawn), fitted.deficient, train_error)


class BootstrapSampler:
    """With k folds a trial is k fits, each tested on its own fold."""

    def __init__(self, plan: Plan, dataset: Dataset) -> None:
        self._plan, self.dataset = plan, dataset
        self.splits = [dataset.split(fold) for fold in dataset.parts.folds]
        self._learners: dict[tuple[int, int], Learner] = {}

    def outcomes(self, group: range, drawn_x: Floats) -> Iterator[Outcome]:
        """The fits that are drawn are those of the last fold."""
        values, tested_points = len(self._plan.values), len(self.dataset.targets)
        for seeds in _batches(self._plan, group):
            tested: Moments | Votes
            if self.dataset.classes:
                fits = [learner.predict(*drawn) for learner, drawn in self._resamples(seeds, drawn_x)]
                tested = Votes.of(np.dstack([fit.predictions for fit in fits]))
                drawn, deficient = Moments(len(seeds), *np.empty((2, values, 0))), [fit.deficient for fit in fits]
            else:
                summaries = [learner.summarize(*drawn) for learner, drawn in self._resamples(seeds, drawn_x)]
                whole = Moments.side_by_side([moments for moments, _ in summaries])
                tested, drawn = whole.at(slice(tested_points)), whole.at(slice(tested_points, None))
                deficient = [each for _, each in summaries]
            yield Outcome(tested, drawn, np.add.reduce(deficient) / len(self.splits), np.zeros(values))

    def _resamples(self, seeds: Seeds, drawn_x: Floats) -> Iterator[tuple[Learner, tuple[Floats, Floats, Seeds]]]:
        for fold, split in enumerate(self.splits):
            learner = self._prepared(fold, drawn_x if split is self.splits[-1] else drawn_x[:0])
            counts, fit_seeds = bootstrap_counts(seeds + np.uint64(fold), len(split.train))
            yield learner, (self.dataset.y[None, split.train], counts, fit_seeds)

    def losses(self, split: Split, values: list[float]) -> list[Floats]:
        """Of one fit on the split's training rows: (values, rows) on those that are scored, and on its test rows."""
        scored = split.train[evenly_spaced(len(split.train), self._plan.hyperparameter.scored_rows)]
        rows, y = np.r_[scored, split.test], self.dataset.y
        learner = self._learner(split, split.x[rows], values)
        once = np.ones((1, len(split.train)))
        (predicted,) = learner.predict(y[None, split.train], once, trial_seeds(self._plan.request.seed, 0, 1))[0]
        losses = (predicted != y[rows]).astype(float) if self.dataset.classes else np.square(predicted - y[rows])
        return np.split(losses, [len(scored)], axis=1)

    def _prepared(self, fold: int, drawn_x: Floats) -> Learner:
        if (fold, len(drawn_x)) not in self._learners:
            split = self.splits[fold]
            at = np.concatenate([split.x[split.test], drawn_x.reshape(-1, split.x.shape[1])])
            self._learners[fold, len(drawn_x)] = self._learner(split, at, self._plan.values)
        return self._learners[fold, len(drawn_x)]

    def _learner(self, split: Split, at: Floats, values: list[float]) -> Learner:
        x = split.x[split.train]
        if self._plan.standardize:
            mean, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 1 / MAX_DATUM, x.std(axis=0), 1)
            x, at = (x - mean) / spread, (at - mean) / spread
        return LEARNERS[self._plan.request.model.family](_setup(self._plan, values), x, at)
