"""What a search says besides its best setting: which parameters matter, the simplest good setting, and its luck."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fitdoctor.diagnosis.kinds.points import Folds, ScoredPoint
from fitdoctor.diagnosis.tuning.values import can_pass, direction_by_name
from fitdoctor.schemas.diagnosis import ParameterEffect, Position, Search
from fitdoctor.stats.estimates import Z, expected_maximum
from fitdoctor.stats.floats import exceeds, whole_if_possible
from fitdoctor.stats.scale import Floats, as_array

# A best value at the end of fewer values than this is no sign of anything.
_EDGE_VALUES = 3

Settings = Mapping[str, Sequence[Position]]


def as_numbers(values: Sequence[Position]) -> Floats | None:
    return np.array(values, float) if all(type(value) in (int, float) for value in values) else None


def describe_search(
    scored: Sequence[ScoredPoint], best: ScoredPoint, settings: Settings, folds: Sequence[Folds]
) -> Search:
    errors, scale = np.array([point.error for point in scored]), best.pair.scale
    tried = {name: [values[point.row] for point in scored] for name, values in settings.items()}
    effects = [
        _effect(name, values, settings[name][best.row], errors)
        for name, values in tried.items()
        if len(set(values)) > 1
    ]
    simplest, optimism = _simplest(scored, best, tried, folds), _optimism(scored, best, folds)
    return Search(
        simplest=simplest and simplest.as_best,
        optimism=None if optimism is None else scale.distance(optimism),
        parameters=sorted(effects, key=lambda effect: -effect.importance),
    )


def _effect(name: str, values: Sequence[Position], best: Position, errors: Floats) -> ParameterEffect:
    numbers, distinct = as_numbers(values), len(set(values))
    most_groups = max(_EDGE_VALUES, math.isqrt(len(values)))
    if numbers is not None and distinct > max(most_groups, len(values) / 2):
        # A random search tries each number once, so neighbours are grouped.
        groups = np.searchsorted(np.quantile(numbers, np.linspace(0, 1, most_groups + 1)[1:-1]), numbers)
    else:
        groups = np.array([str(value) for value in values])
    at_edge = numbers is not None and distinct >= _EDGE_VALUES and best in (numbers.min(), numbers.max())
    at_edge = at_edge and numbers is not None and can_pass(name, best, best == numbers.max())
    shown = whole_if_possible(best) if isinstance(best, float) else best
    return ParameterEffect(
        name=name, importance=round(_share_explained(groups, errors), 3), best=shown, at_edge=at_edge
    )


def _share_explained(groups: np.ndarray, errors: Floats) -> float:
    """Epsilon squared: the share of the variance between groups, less what any grouping would explain by chance."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    total = float(errors.var(ddof=1))
    if total == 0 or len(sizes) == len(errors):
        return float(total > 0)
    residuals = errors - (np.bincount(group, errors) / sizes)[group]
    return max(0.0, 1 - float(residuals @ residuals) / (len(errors) - len(sizes)) / total)


def _standard_error(best: ScoredPoint, folds: Sequence[Folds]) -> float | None:
    estimate = best.pair.validation
    if estimate.folds > 1:
        errors = best.pair.scale.error(as_array(folds[best.row].validation))
        return float(np.nanstd(errors, ddof=1)) / math.sqrt(estimate.folds)
    return estimate.margin / Z if estimate.has_interval else None


def _simplest(
    scored: Sequence[ScoredPoint], best: ScoredPoint, tried: Settings, folds: Sequence[Folds]
) -> ScoredPoint | None:
    """The one-standard-error rule. The simplest model is the one that fits its training rows least."""
    if (standard_error := _standard_error(best, folds)) is None:
        return None
    if best.pair.train:
        richness = -np.array([point.train_error for point in scored])
    else:
        columns = [(direction_by_name(name), _ranks(values)) for name, values in tried.items()]
        known = [direction * ranks for direction, ranks in columns if direction and ranks is not None and ranks.any()]
        if not known:
            return None
        richness = np.sum(known, axis=0)
    near = [place for place, point in enumerate(scored) if not exceeds(point.error, best.error + standard_error)]
    return scored[min(near, key=lambda place: (richness[place], scored[place].error))]


def _ranks(values: Sequence[Position]) -> Floats | None:
    """From 0 to 1. No limit, as in max_depth=None, is the largest."""
    numbers = as_numbers([math.inf if value is None else value for value in values])
    if numbers is None:
        return None
    distinct, ranks = np.unique(numbers, return_inverse=True)
    return ranks / max(len(distinct) - 1, 1)


def _optimism(scored: Sequence[ScoredPoint], best: ScoredPoint, folds: Sequence[Folds]) -> float | None:
    width = len(folds[best.row].validation)
    alike = [own for point in scored if len(own := folds[point.row].validation) == width]
    rows = as_array([fold for own in alike for fold in own]).reshape(-1, width)
    errors = best.pair.scale.error(rows[~np.isnan(rows).any(axis=1)])
    if width > 1 and len(errors) > 1:
        # Pick the winner without one fold, and score it on that fold, as a nested cross-validation would.
        winners = (errors.sum(axis=1, keepdims=True) - errors).argmin(axis=0)
        return max(float(errors[winners, np.arange(width)].mean() - errors.mean(axis=1).min()), 0.0)
    if len(scored) == 1 or (standard_error := _standard_error(best, folds)) is None:
        return None
    rivals = sum(not exceeds(point.error, best.error + Z * standard_error) for point in scored)
    return expected_maximum(rivals) * standard_error + 0.0
