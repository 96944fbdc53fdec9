"""From the predictions of all fits to the floor."""

import math
from dataclasses import replace
from statistics import fmean

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Tally
from fitdoctor.decomposition.floor.blend import blend
from fitdoctor.decomposition.floor.design import Design
from fitdoctor.decomposition.floor.excess import FloorEvidence, estimate, standard_error
from fitdoctor.decomposition.floor.fitting import outputs_of
from fitdoctor.decomposition.floor.metrics import Predicted, floor_in, following_from
from fitdoctor.decomposition.floor.models import MODELS
from fitdoctor.decomposition.floor.wording import describe_metrics, describe_split, summarize, warnings_of
from fitdoctor.decomposition.targets import losses
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.floor import Floor, ModelScore, SizeScore
from fitdoctor.schemas.metric import FLOOR_METRICS
from fitdoctor.schemas.scores import MetricFloor
from fitdoctor.stats.scoring import Classified, Regressed

# The scored rows are blended in this many parts, each by what the others show.
_PARTS = 10


class Estimation:
    """The held-out rows of all rounds, blended and scored."""

    def __init__(self, design: Design, predictions: Tally) -> None:
        self._design, self._data = design, design.rows
        self._rows = np.concatenate([each.test for each in design.rounds])
        self._y = outputs_of(self._data)[self._rows]
        self._units = np.unique(self._data.units[self._rows], return_inverse=True)[1]
        parts = self._units * _PARTS // (self._units.max() + 1) if design.is_by_time else self._units % _PARTS
        self._parts = parts
        self._whole, self._halves = (
            blend([self._gather(predictions, model, fits) for model in range(len(MODELS))], self._y, parts)
            for fits in ([0], [1, 2])
        )
        (self._losses,) = self._score(self._whole.predictions)
        self._errors = [float(self._score(member).mean()) for member in self._whole.members]
        dummies = [self._data.dummy_losses(design.fits[each.fits[0]].train, each.test) for each in design.rounds]
        self._dummy = float(np.concatenate(dummies).mean())

    def floor(self) -> Floor:
        design, data, evidence = self._design, self._data, self.evidence()
        weights = self._whole.weights / (self._whole.weights.sum() or 1)
        models = sorted(zip(self._errors, MODELS, weights, strict=True))
        metrics = self._in_every_metric(evidence)
        if not (lead := next((each for each in metrics if design.request.metric in (None, each.metric)), None)):
            raise InputError(f"metric: the scored rows lack a class, so they give no {design.request.metric}.")
        floor = Floor(
            summary="",
            **lead.model_dump(),
            metrics=metrics,
            loss=design.request.loss,
            rows=len(data.y),
            n_test=len(self._rows),
            split="time" if design.is_by_time else "group" if data.is_grouped else "random",
            seed=design.request.seed,
            models=[ModelScore(name=name, error=error, weight=weight) for error, name, weight in models],
            curve=[
                SizeScore(rows=round(evidence.fitted_rows / 2), error=self._score(self._halves.predictions).mean()),
                SizeScore(rows=round(evidence.fitted_rows), error=evidence.error),
            ],
            warnings=[],
            notes=[*data.describe(), describe_split(design), *describe_metrics(data)],
        )
        return floor.model_copy(update={"summary": summarize(floor), "warnings": warnings_of(floor, design)})

    def _in_every_metric(self, evidence: FloorEvidence) -> list[MetricFloor]:
        design, names = self._design, list(FLOOR_METRICS[self._design.request.loss])
        loss = MetricFloor(metric=names[0], **estimate(evidence)._asdict(), reached=evidence.reached, dummy=self._dummy)
        known = {each.metric: each for each in (loss, *following_from(loss))}
        models = [self._predicted(each) for (each,) in (self._whole.predictions, *self._whole.members)]
        seen = self._data.y[design.fits[design.rounds[0].fits[0]].train]
        dummy = models[0].dummy(replace(models[0], label=seen.astype(models[0].label.dtype)))  # type: ignore[arg-type]
        found = (known.get(name) or floor_in(name, models, dummy, evidence, self._units, self._parts) for name in names)
        return list(filter(None, found))

    def _predicted(self, predictions: Floats) -> Predicted:
        """In the target's own units."""
        y, classes = self._data.y, self._data.classes
        if not classes:
            return Regressed(y[self._rows], y.mean() + y.std() * predictions[:, 0])
        label, chances = y[self._rows].astype(np.intp), _chances(predictions)
        return Classified(
            label, chances.argmax(axis=1), chances, classes, self._data.positive, columns=np.arange(classes)
        )

    def evidence(self) -> FloorEvidence:
        (predicted,), error, is_labelled = self._whole.predictions, float(self._losses.mean()), bool(self._data.classes)
        squared = np.square(predicted - self._y).mean() + 1e-300
        line = self._whole.members[list(MODELS).index("linear model")]
        return FloorEvidence(
            error=error,
            expected_error=float(1 - _chances(predicted).max(axis=-1).mean()) if is_labelled else error,
            standard_error=standard_error(self._losses, self._units, len(self._rows) if is_labelled else math.inf),
            reached=min(error, self._dummy, *self._errors),
            movement=float(np.square(self._halves.predictions.mean(axis=0) - predicted).mean() / squared),
            bend=float(np.square(line - self._y).mean() / squared - 1),
            fitted_rows=fmean(len(self._design.fits[each.fits[0]].train) for each in self._design.rounds),
            is_labelled=is_labelled,
            is_rate=is_labelled,
        )

    def luck(self, rows: Integers) -> float:
        """How noisy these rows are, as a multiple of all rows. It is 1 where most of them were not scored."""
        own = self._losses[np.isin(self._rows, rows)]
        return float(own.mean() / self._losses.mean()) if 2 * len(own) > len(rows) and own.any() else 1.0

    def _gather(self, predictions: Tally, model: int, which: list[int]) -> Floats:
        """(fits, stages, rows, outputs), of these fits of each round."""

        def part(fit: int, test: Integers) -> Floats:
            return predictions[f"{fit}/{model}"][:, np.searchsorted(self._design.fits[fit].test, test)]

        return np.array([np.hstack([part(each.fits[fit], each.test) for each in self._design.rounds]) for fit in which])

    def _score(self, predictions: Floats) -> Floats:
        """(fits, rows) of losses, in the target's own units."""
        predicted = np.array([self._predicted(fit).prediction for fit in predictions], dtype=float)
        return losses(predicted, self._data.y[self._rows], bool(self._data.classes))


def _chances(predictions: Floats) -> Floats:
    """A probability for every class."""
    chances = np.concatenate([1 - predictions, predictions], axis=-1) if predictions.shape[-1] == 1 else predictions
    positive: Floats = chances.clip(1e-9, None)
    positive /= positive.sum(axis=-1, keepdims=True)
    return positive
