"""The changes that are worth trying, by the names of an estimator's parameters."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fitdoctor.diagnosis.tuning.values import in_range, is_number
from fitdoctor.estimators.copying import library_of
from fitdoctor.schemas.estimator_names import family_named

Settings = Mapping[str, Any]


class _Dial(NamedTuple):
    factor: float
    """One step, which is large enough to show through the noise of a few hundred rows."""
    unset: float | None = None
    """What None, or no limit, amounts to."""


# The most telling first. Of those that mean the same, an estimator has one.
_DIALS = {
    "max_depth": _Dial(2, 12),
    "depth": _Dial(1.5, 6),
    "min_samples_leaf": _Dial(3),
    "min_child_samples": _Dial(3, 20),
    "min_child_weight": _Dial(4, 1),
    "learning_rate": _Dial(2.5, 0.1),
    "n_neighbors": _Dial(2.5),
    "C": _Dial(6),
    "alpha": _Dial(6),
    "l2_leaf_reg": _Dial(4, 3),
}
# These libraries give None, or nothing, for a parameter that is left to them.
_LEFT_TO_THE_LIBRARY = {
    "xgboost": {"max_depth": 6, "learning_rate": 0.3, "min_child_weight": 1},
    "catboost": {"depth": 6, "learning_rate": 0.05, "l2_leaf_reg": 3},
}
_SYNONYMS = {"learning_rate": "eta", "depth": "max_depth", "l2_leaf_reg": "reg_lambda"}
# In the first of these alpha is a quantile, and LightGBM counts a leaf's rows in min_child_samples.
_NO_DIALS = {
    "GradientBoostingRegressor": "alpha",
    "LGBMRegressor": "min_child_weight",
    "LGBMClassifier": "min_child_weight",
}


class Dials:
    def __init__(self, estimator: Any) -> None:
        self.kind, given = type(estimator).__name__, estimator.get_params()
        self.library = library_of(estimator)
        usual = _LEFT_TO_THE_LIBRARY.get(self.library, {})
        unset = [name for name in usual if given.get(name) is None and given.get(_SYNONYMS.get(name)) is None]
        self.start: dict[str, Any] = given | {name: usual[name] for name in unset}
        self.names = [name for name in self.start if _own_name(name) in _DIALS and _NO_DIALS.get(self.kind) != name]

    def around(self, settings: Settings, is_first: bool) -> Iterator[Settings]:
        """A step of each parameter either way, and at first also two steps, where there is only one parameter."""
        for name in self.names:
            dial, now = _DIALS[_own_name(name)], settings.get(name, self.start[name])
            has_no_limit = now is None or (is_number(now) and now <= 0 and "depth" in name)
            if not is_number(old := dial.unset if has_no_limit else now):
                continue
            powers = (-1, -2) if has_no_limit else (1, -1, 2, -2) if is_first and len(self.names) <= 2 else (1, -1)
            values = (in_range(_own_name(name), old, old * dial.factor**power) for power in powers)
            yield from ({**settings, name: value} for value in dict.fromkeys(values) if value is not None)
        if settings.get("weights", self.start.get("weights")) == "uniform":
            yield {**settings, "weights": "distance"}
        if family_named(self.kind) == "random_forest" and self.start.get("max_features") in ("sqrt", 1.0):
            yield {"max_features": 0.5, **settings}

    def class_weights(self, negatives_per_positive: float) -> list[Settings]:
        if self.library == "catboost":
            return [{"auto_class_weights": "Balanced"}]
        if self.library == "xgboost":
            return [{"scale_pos_weight": float(f"{negatives_per_positive:.2g}")}]
        return [{"class_weight": "balanced"}] if self.start.get("class_weight", "") is None else []


def _own_name(name: str) -> str:
    return name.rpartition("__")[2]
