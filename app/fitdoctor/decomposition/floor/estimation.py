"""Running a floor piece by piece, wherever each piece is run, and folding the pieces into a result."""

from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Tally
from fitdoctor.decomposition.floor.blend import Blend, blend
from fitdoctor.decomposition.floor.design import Design
from fitdoctor.decomposition.floor.excess import Evidence, estimate
from fitdoctor.decomposition.floor.fitting import outputs_of
from fitdoctor.decomposition.floor.models import MODELS
from fitdoctor.decomposition.floor.wording import describe_split, summarize, warnings_of
from fitdoctor.schemas.floor import Floor, ModelScore, SizeScore

# The scored rows are blended in this many parts, each by what the others show.
_PARTS = 10


class Scored(NamedTuple):
    """The held-out rows of all rounds, and their blended predictions."""

    rows: Integers
    whole: Blend
    halves: Blend


class Estimation(NamedTuple):
    floor: Floor
    rows: Integers
    losses: Floats
    """Of the blend, on each of those rows."""

    def luck(self, rows: Integers) -> float:
        """How noisy these rows are, as a multiple of all rows. It is 1 where most of them were not scored."""
        losses = self.losses[np.isin(self.rows, rows)]
        return float(losses.mean() / self.losses.mean()) if 2 * len(losses) > len(rows) and losses.any() else 1.0


def conclude(design: Design, predictions: Tally) -> Estimation:
    scored = score(design, predictions)
    evidence = weigh(design, scored)
    best_possible, low, high = estimate(evidence)
    weights = scored.whole.weights / (scored.whole.weights.sum() or 1)
    models = [
        ModelScore(name=name, error=_losses(design, scored.rows, member).mean(), weight=weight)
        for name, member, weight in zip(MODELS, scored.whole.members, weights, strict=True)
    ]
    reached = min(evidence.error, evidence.dummy, *(model.error for model in models))
    sizes = np.mean([[len(design.fits[fit].train) for fit in each.fits] for each in design.rounds], axis=0)
    floor = Floor(
        summary="",
        metric="error_rate" if design.rows.classes else "mse",
        best_possible=min(best_possible, reached),
        low=min(low, reached),
        high=high,
        reached=reached,
        dummy=evidence.dummy,
        loss=design.request.loss,
        rows=len(design.rows.y),
        n_test=len(scored.rows),
        split="time" if design.is_by_time else "group" if design.rows.is_grouped else "random",
        seed=design.request.seed,
        models=sorted(models, key=lambda model: model.error),
        curve=[
            SizeScore(rows=round(sizes[1:].mean()), error=evidence.half_error),
            SizeScore(rows=round(sizes[0]), error=evidence.error),
        ],
        warnings=[],
        notes=[*design.rows.describe(), describe_split(design)],
    )
    floor = floor.model_copy(update={"summary": summarize(floor), "warnings": warnings_of(floor)})
    return Estimation(floor, scored.rows, _losses(design, scored.rows, scored.whole.predictions)[0])


def score(design: Design, predictions: Tally) -> Scored:
    rows = np.concatenate([each.test for each in design.rounds])

    def gathered(model: int, which: int) -> Floats:
        fits = [(each.fits[which], each.test) for each in design.rounds]
        return np.hstack(
            [predictions[f"{fit}/{model}"][:, np.searchsorted(design.fits[fit].test, test)] for fit, test in fits]
        )

    y, unit = outputs_of(design.rows)[rows], np.unique(design.rows.units[rows], return_inverse=True)[1]
    parts = unit * _PARTS // (unit.max() + 1) if design.is_by_time else unit % _PARTS
    whole, halves = (
        blend([np.array([gathered(model, which) for which in fits]) for model in range(len(MODELS))], y, parts)
        for fits in ((0,), (1, 2))
    )
    return Scored(rows, whole, halves)


def weigh(design: Design, scored: Scored) -> Evidence:
    data = design.rows
    (losses,), half_losses = (_losses(design, scored.rows, each.predictions) for each in (scored.whole, scored.halves))
    dummy = np.concatenate([data.dummy_losses(design.fits[each.fits[0]].train, each.test) for each in design.rounds])
    first, second = scored.halves.predictions
    by_unit = np.bincount(data.units[scored.rows], losses - losses.mean())
    return Evidence(
        error=losses.mean(),
        standard_error=float(np.linalg.norm(by_unit)) / len(losses),
        dummy=dummy.mean(),
        half_error=half_losses.mean(),
        disagreement=np.square(first - second).sum(axis=1).mean() / 2 * (1 if data.classes else data.y.var()),
        is_labelled=bool(data.classes),
    )


def _losses(design: Design, rows: Integers, predictions: Floats) -> Floats:
    """(fits, rows), in the target's own units."""
    y, classes = design.rows.y, design.rows.classes
    if not classes:
        return np.square(y.mean() + y.std() * predictions[..., 0] - y[rows])
    labels = predictions[..., 0] > 0.5 if classes == 2 else predictions.argmax(axis=-1)
    return np.array(labels != y[rows], dtype=float)
