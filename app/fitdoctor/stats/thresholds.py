"""The probability from which one of two classes is best predicted."""

from dataclasses import replace

import numpy as np

from fitdoctor.stats.intervals import Floats
from fitdoctor.stats.scoring import Classes, Classified, Scorer

# A finer search would only fit the luck of the rows.
_CANDIDATES = 40
# More rows than this hardly move the choice, and each is scored once for every candidate.
_MOST_ROWS = 20_000


def decided_at(rows: Classified, threshold: float | Floats) -> Classified:
    """The positive class is predicted from this probability up. The rows hold both classes."""
    negative = rows.label[rows.label != rows.positive][0]
    return replace(rows, prediction=np.where(_of_positive(rows) >= threshold, rows.positive or 0, negative))


def best_threshold(rows: Classified, scorer: Scorer) -> float:
    """To three digits. It is a half where the rows lack a class."""
    if len(rows.label) > _MOST_ROWS:
        rows = rows[np.random.default_rng(0).choice(len(rows.label), _MOST_ROWS, replace=False)]
    # Lowering a threshold pays only where that takes in another positive row.
    chances = _of_positive(rows)[rows.label == rows.positive]
    if not 0 < len(chances) < len(rows.label):
        return 0.5

    def loss(threshold: float) -> float:
        scored = scorer(decided_at(rows, threshold))
        return float(scored.losses.mean()) if scored else np.inf

    candidates = {float(f"{each:.3g}") for each in np.quantile(chances, np.linspace(0, 1, _CANDIDATES))}
    return min([0.5, *sorted(candidates)], key=loss)


def decided_by_others(rows: Classified, scorer: Scorer, parts: Classes) -> Classified:
    """Each part at the threshold that is best on the other parts, so that the score holds no luck of that choice."""
    thresholds = np.array([best_threshold(rows[parts != part], scorer) for part in range(parts.max() + 1)])
    return decided_at(rows, thresholds[parts])


def _of_positive(rows: Classified) -> Floats:
    assert rows.probability is not None
    assert rows.positive is not None
    return rows.probability if rows.probability.ndim == 1 else rows.probability[:, rows.columns[rows.positive]]
