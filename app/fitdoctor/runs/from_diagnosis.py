"""The request that a finished diagnosis stands for, as far as its figures tell."""

import math
from typing import Any

from fitdoctor.schemas.diagnosis import Curve, Diagnosis
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.observations import History, LearningCurve, Metrics, Observation, Options, Sweep

_REPEATED = {"metric", "higher_is_better", "unit", "best_possible", "target", "dummy"}


def request_behind(diagnosis: Diagnosis, options: Options) -> Observation:
    """A history has the points of its `curve`, and a table of examples only its scores."""
    # The scores among the options were applied to each log, and may be in another of its metrics.
    fields = options.model_dump(include=Options.model_fields.keys() - _REPEATED, exclude_unset=True)
    fields |= diagnosis.model_dump(include=_REPEATED)
    fields["context"] = {"model_family": diagnosis.model_family} | fields.get("context", {})
    if diagnosis.curve:
        return validate(History, fields | _series(diagnosis, diagnosis.curve))
    if not diagnosis.points:
        rows = {f"n_{each.split}": each.rows for each in diagnosis.scores or () if each.split != "test"}
        return validate(Metrics, rows | fields | {"train": diagnosis.train, "validation": diagnosis.validation})
    x, train, validation = (
        [getattr(point, name) for point in diagnosis.points] for name in ("x", "train", "validation")
    )
    fields |= {"train": train if set(train) != {None} else None, "validation": validation}
    if diagnosis.parameter is None:
        return validate(LearningCurve, fields | {"sizes": x})
    return validate(Sweep, fields | {"parameter": diagnosis.parameter, "values": x, "current": diagnosis.judged_at})


def _series(diagnosis: Diagnosis, curve: Curve) -> dict[str, Any]:
    # A curve has null both where a score failed and where none was taken.
    failed = math.nan if any(each.code == "failed_points" for each in diagnosis.warnings) else None
    scores = _by_point(curve.validation, curve.seeds)
    fields: dict[str, Any] = {
        "steps": curve.x,
        "step_name": diagnosis.parameter,
        "train": curve.train,
        "validation": [failed if score is None else score for score in scores],
        "learning_rate": curve.learning_rate,
        "train_metric": curve.train_metric,
        "kept_step": None if diagnosis.verdict == "diverged" else diagnosis.judged_at,
        "planned_steps": diagnosis.progress and diagnosis.progress.planned,
        "settings": diagnosis.settings,
    }
    for other in diagnosis.series or ():
        field = {"metric": "secondary", "part": "parts", "set": "other_sets"}[other.role]
        name = (
            {"metric": other.name, "higher_is_better": other.higher_is_better}
            if other.role == "metric"
            else {"name": other.name}
        )
        fields.setdefault(field, []).append(
            name | {"validation": _by_point(other.curve, other.seeds), "train": other.train_curve}
        )
    return fields


def _by_point(mean: list[float | None], seeds: list[list[float | None]] | None) -> list[Any]:
    return mean if seeds is None else list(map(list, zip(*seeds, strict=True)))
