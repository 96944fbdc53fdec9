"""A model and its data in one call, in the user's own process."""

from collections.abc import Callable
from typing import Any

from fitdoctor.installation import require
from fitdoctor.schemas.diagnosis import Diagnosis


def diagnose_model(
    model: Any,
    x: Any,
    y: Any,
    *,
    metric: Any = None,
    cv: Any = None,
    groups: Any = None,
    time: str | None = None,
    seed: int = 0,
    cores: int | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Diagnosis:
    """Cross-validate copies of an estimator or a pipeline, try changes to it on the same folds, and diagnose it.

    `metric`, `cv` and `groups` are scikit-learn's `scoring`, `cv` and `groups`. `time` names a column to split by.
    `progress` is told the share that is done, in place of a progress bar. The options are those of any request.
    """
    require("estimators")
    # scikit-learn is imported here, so that every public name loads under fitdoctor-slim too.
    from fitdoctor.estimators.study import Asked, study

    return study(Asked(model, x, y, metric, cv, groups, time, seed, cores, progress), options)
