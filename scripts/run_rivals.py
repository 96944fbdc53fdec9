"""Simple ways, and other kinds of model, against which the networks of a run's forecast are scored."""

from collections.abc import Callable, Iterator

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.forecast.network import Array
from fitdoctor.forecast.run_features import LoggedRun
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE, TWICE
from scripts.run_scoring import Tasks, brier_skill, by_change, choice_record, forecast_error, part
from scripts.run_tasks import FOLDS

_EXPONENTS = np.geomspace(0.05, 3, 20)
_BOOSTED = {"n_estimators": 120, "learning_rate": 0.06, "colsample_bytree": 0.15, "max_bin": 31, "verbose": -1}
# Each takes the objective for which it is wanted. Those that have no choice give a mean.
MODELS: dict[str, Callable] = {
    "ridge regression": lambda _: make_pipeline(StandardScaler(), Ridge(100)),
    "nearest neighbours": lambda _: make_pipeline(StandardScaler(), KNeighborsRegressor(40)),
    "extra trees": lambda _: ExtraTreesRegressor(
        20, min_samples_leaf=8, max_features=0.1, max_samples=0.25, bootstrap=True
    ),
    "gradient boosting": lambda objective: LGBMRegressor(
        objective=objective, min_child_samples=60, n_jobs=1, **_BOOSTED
    ),
}


def power_law(run: LoggedRun) -> float:
    """Carries a + b * step ** -c, fitted to the best errors so far, on to twice the steps."""
    bests = np.minimum.accumulate(run.validation) / run.validation.min()
    fits = []
    for exponent in _EXPONENTS:
        terms = (run.steps / run.steps[-1]) ** -exponent
        # Late steps count most.
        weights = run.steps / run.steps[-1]
        line = np.polyfit(terms, bests, 1, w=weights)
        fits.append((np.square((np.polyval(line, terms) - bests) * weights).sum(), np.polyval(line, 2**-exponent)))
    return float(np.clip(min(fits)[1], 0, 1))


def simple_ways(tasks: Tasks) -> Iterator[str]:
    for kind in np.unique(tasks["kind"]):
        scored = part(tasks, tasks["is_scored"] & (tasks["kind"] == kind))
        error = forecast_error(scored["later"][:, TWICE], np.array([power_law(run) for run in scored["shown"]]))
        yield f"{kind}, a power law: error {error:.3f}"
        if kind != "public":
            always = np.zeros_like(by_change(scored, scored["later"]))
            yield f"{kind}, always longer: {choice_record(scored, always)}"
        if kind not in ("public", "fine_tune"):
            always[:, 1] = 1
            yield f"{kind}, always more capacity: {choice_record(scored, always)}"


def _left_out(tasks: Tasks, model: Callable, objective: str, outcomes: Array, asked: Array) -> Array:
    said = np.full(len(outcomes), np.nan)
    for fold in range(FOLDS):
        fitted, held = (tasks["fold"] != fold) & ~np.isnan(outcomes), (tasks["fold"] == fold) & asked
        said[held] = model(objective).fit(tasks["features"][fitted], outcomes[fitted]).predict(tasks["features"][held])
    return said


def other_models(tasks: Tasks) -> Iterator[str]:
    """On the same features and folds as the networks, one model for each question."""
    public, changes = (tasks["is_scored"] & (tasks["kind"] == kind) for kind in ("public", "changes"))
    later, scored = tasks["later"][:, TWICE], part(tasks, changes)
    gains = by_change(tasks, 1 - tasks["later"]).clip(-1, 1)
    gains[~np.isin(tasks["kind"], ("changes", "dense"))] = np.nan
    helped = np.where(np.isnan(gains), np.nan, gains >= HELPFUL_SHARE)
    for name, model in MODELS.items():
        error = forecast_error(later[public], _left_out(tasks, model, "l1", later, public)[public].clip(0, 1))
        gain, p_helps = (
            np.column_stack([_left_out(tasks, model, objective, column, changes)[changes] for column in outcomes.T])
            for objective, outcomes in (("l2", gains), ("cross_entropy", helped))
        )
        skill = brier_skill(scored, p_helps.clip(0, 1))
        yield f"{name}: public error {error:.3f}; changes {choice_record(scored, gain)}; Brier skill {skill:.3f}"
