"""Which evidence speaks for a run, and each change that it has an outcome for."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.actions import upper_first
from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.diagnosis.tuning.values import scaled
from fitdoctor.forecast import language, reruns, run_forecast
from fitdoctor.forecast.run_features import Family, LoggedRun
from fitdoctor.forecast.run_forecast import ChangeOutlook, RunForecast
from fitdoctor.runs.series import Indices
from fitdoctor.runs.setup import starts_as_a_language_model
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.schemas.codes import ActionCode, ModelFamily
from fitdoctor.schemas.metric import is_objective
from fitdoctor.schemas.setting_names import SettingRole, setting_for
from fitdoctor.stats.scale import Floats

# The fine-tunes that were measured took up to 200 steps and 8 epochs. Far past that, only their direction is trusted.
_MOST_UPDATES, _MOST_EPOCHS = 2_000, 24
# The best rate times the root of the steps was under this in three grids of four: tuned whole, and with LoRA.
_BEST_REACH = {False: 0.0022, True: 0.048}
# Where nothing says whether an adapter was trained, a rate this high does.
_ADAPTER_RATE = 1e-4
_EVALUATIONS_FOR_A_BOLD_STEP = 3
# Public language models are under this loss within their first thousand steps, and toys are not.
_TRAINED_LANGUAGE_MODEL, _LANGUAGE_STEPS = 4.5, 500
# A run of twice the length costs twice as much, which is counted as this share of the error.
_COST_OF_TIME = 0.003
_BOLD_RATES = {1 / 30: "A thirtieth of", 1 / 10: "A tenth of", 10: "Ten times", 30: "Thirty times"}
_RATES = {1 / 3: "A third of", 3: "Three times"} | _BOLD_RATES
_FAMILIES: dict[ModelFamily | None, Family] = {
    "neural_network": "network",
    "fine_tune": "network",
    "gradient_boosting": "boosting",
}
# How the evidence changed the settings. Dropout and depth were moved by a sum.
_FACTORS: dict[tuple[Family, ActionCode], dict[SettingRole, float]] = {
    ("network", "train_longer"): {"epochs": 2},
    ("network", "increase_capacity"): {"width": 3},
    ("network", "raise_learning_rate"): {"rate": 3},
    ("network", "lower_learning_rate"): {"rate": 1 / 3},
    ("boosting", "train_longer"): {"epochs": 2},
    ("boosting", "increase_capacity"): {"leaves": 4},
    ("boosting", "reduce_capacity"): {"leaves": 1 / 4},
    ("boosting", "regularize"): {"sampling": 0.7},
    ("boosting", "raise_learning_rate"): {"rate": 3},
    ("boosting", "lower_learning_rate"): {"rate": 1 / 3, "epochs": 3},
}
_SUMS: dict[tuple[Family, ActionCode], dict[SettingRole, float]] = {
    ("network", "regularize"): {"dropout": 0.2},
    ("boosting", "increase_capacity"): {"depth": 2},
    ("boosting", "reduce_capacity"): {"depth": -2},
}
_LANGUAGE_CHANGES: dict[ActionCode, tuple[str, dict[SettingRole, float]]] = {
    "train_longer": ("Twice the tokens on a schedule stretched to match", {"epochs": 2}),
    "raise_learning_rate": ("Three times the learning rate", {"rate": 3}),
    "lower_learning_rate": ("A third of the learning rate", {"rate": 1 / 3}),
}
_COMES_IN_SIZES = re.compile(r"tiny|small|base|medium|mini|distil|yolo|resnet|\d[bm]\b", re.IGNORECASE)


class Change(NamedTuple):
    outlook: ChangeOutlook
    factors: Mapping[SettingRole, float] = {}
    sums: Mapping[SettingRole, float] = {}
    is_listed: bool = True
    """Whether it is among the prospects. Bolder steps and pairs of steps are only advised."""


class RunEvidence(NamedTuple):
    forecast: RunForecast | None
    """Of this run as it goes on."""
    changes: list[Change]
    basis: str
    familiar: bool = True
    gives_odds: bool = True
    knows_the_fit: bool = False
    """Whether its verdicts were tested on this kind of model."""
    at_the_end: run_forecast.StepOutlook | None = None


def evidence_for(run: TrainingRun) -> RunEvidence | None:
    # No run of the evidence was trained on preferences or rewards.
    if (main := run.main) is None or run.setup.objective in ("preference", "reward"):
        return None
    logged = _logged(run, main)
    forecast = run_forecast.forecast_run(logged)
    # Only the losses that training minimises were measured.
    shape = shape_of(run, main) if main.is_loss and (is_objective(main.scale.metric) or not run.is_fine_tune) else None
    if run.is_fine_tune and shape:
        return _of_a_fine_tune(run, forecast, shape)
    if forecast and _is_a_language_model(run, main):
        return _of_a_language_model(run, forecast, logged)
    if not forecast:
        return None
    family, prospects = logged.family or "network", [] if run.is_fine_tune else forecast.prospects
    changes = [
        Change(_as_asked(run, each), _FACTORS.get((family, each.action), {}), _SUMS.get((family, each.action), {}))
        for each in prospects
    ]
    if shape and run.criteria.family == "neural_network":
        changes += (each._replace(is_listed=False) for each in _reruns(shape, list(_RATES), (1,)))
    return RunEvidence(forecast, changes, forecast.basis, forecast.familiar, knows_the_fit=not run.is_fine_tune)


def larger_fine_tune(run: TrainingRun, priority: Priority) -> Suggestion:
    reason = "Once the rate and the length are right, that is what is left. Its gain was not measured."
    if rank := scaled(run.settings, {"rank": 2, "adapter_scale": 2}):
        return Suggestion("increase_capacity", priority, reason, "Raise the adapter's rank", values=rank)
    return Suggestion("increase_capacity", priority, reason, f"Start from {larger_model(run)}", values={})


def larger_model(run: TrainingRun) -> str:
    base = setting_for(run.settings, "base_model")
    is_yolo = run.source is not None and run.source.format == "ultralytics"
    return "the next model size" if is_yolo or (base and _COMES_IN_SIZES.search(str(base))) else "a larger model"


def _as_asked(run: TrainingRun, change: ChangeOutlook) -> ChangeOutlook:
    """A network is known to have a width only where the user says what it is."""
    is_told = run.request.context.model_family or setting_for(run.settings, "width")
    is_vague = change.action == "increase_capacity" and run.criteria.family == "neural_network" and not is_told
    return change._replace(change=upper_first(larger_model(run))) if is_vague else change


def _of_a_fine_tune(run: TrainingRun, forecast: RunForecast | None, shape: reruns.Shape) -> RunEvidence:
    basis = "The figures rest on small pretrained models of text and images that were really fine-tuned at other rates "
    basis += "and lengths, whole and with LoRA, on sound data and labels."
    if (shape.updates or 0) > _MOST_UPDATES or (run.setup.epochs or 0) > _MOST_EPOCHS:
        basis = "The fine-tunes that were measured are far shorter than this one. They give a direction, and no odds."
        changes = [each for each in _reruns(shape._replace(rate=None), [1 / 3, 1, 3], (1, 2)) if each.is_listed]
        return RunEvidence(forecast, changes, basis, familiar=False, gives_odds=False)
    return RunEvidence(
        forecast, list(_reruns(shape, [1, *(rate for rate in _RATES if _is_safe(run, shape, rate))], (1, 2))), basis
    )


def _is_safe(run: TrainingRun, shape: reruns.Shape, factor: float) -> bool:
    """A bold step needs a curve to go by, and stays under the cliff that lies just above the best rate."""
    if factor not in _BOLD_RATES:
        return True
    rate = run.setup.rate
    is_adapter = run.setup.is_adapter or (shape.rate is None and (rate or 0) >= _ADAPTER_RATE)
    reach = factor * rate * math.sqrt(shape.updates or _MOST_UPDATES) if rate else math.inf
    return len(shape.steps) >= _EVALUATIONS_FOR_A_BOLD_STEP and (factor < 1 or reach <= _BEST_REACH[is_adapter])


def _reruns(shape: reruns.Shape, rates: list[float], lengths: tuple[int, ...]) -> Iterator[Change]:
    table, best = reruns.forecast_reruns(shape), float(shape.validation.min())
    for rate, length in ((rate, length) for rate in rates for length in lengths if (rate, length) != (1, 1)):
        code: ActionCode = "train_longer" if rate == 1 else "raise_learning_rate" if rate > 1 else "lower_learning_rate"
        words = (
            "Twice the {steps} on a schedule stretched to match" if rate == 1 else f"{_RATES[rate]} the learning rate"
        )
        words += " for twice the {steps}" * (rate != 1 and length > 1)
        factors: dict[SettingRole, float] = {"rate": rate, "epochs": length}
        outlook = _in_errors(code, words, table.at(rate, length), best)
        outlook = outlook._replace(merit=outlook.merit - _COST_OF_TIME * (length - 1))
        is_listed = rate == 1 or (length == 1 and rate not in _BOLD_RATES)
        yield Change(outlook, {role: factor for role, factor in factors.items() if factor != 1}, is_listed=is_listed)


def _in_errors(code: ActionCode, words: str, outlook: reruns.Outlook, best: float) -> ChangeOutlook:
    middle, low, high, *odds = outlook
    return ChangeOutlook(code, words, best * middle, best * low, best * high, *odds, outlook.merit)  # type: ignore[call-arg]


def _is_a_language_model(run: TrainingRun, main: Curves) -> bool:
    first = max(main.validation.first, run.training_loss.first if run.training_loss else 0)
    is_next_token = run.setup.objective == "next_token" or (
        not run.setup.objective and starts_as_a_language_model(first)
    )
    is_in_nats = main.scale.metric.name in ("loss", "log_loss") and 1 < main.validation.lowest < _TRAINED_LANGUAGE_MODEL
    is_long = run.step_name != "epoch" and run.reached >= _LANGUAGE_STEPS
    return is_next_token and is_in_nats and is_long and run.trend != "turned_up" and not run.is_fine_tune


def _of_a_language_model(run: TrainingRun, forecast: RunForecast, logged: LoggedRun) -> RunEvidence:
    fitted, best = language.changes(), float(logged.validation.min())
    changes = [
        Change(_in_errors(code, words, fitted[code], best), factors)
        for code, (words, factors) in _LANGUAGE_CHANGES.items()
    ]
    end = None
    if run.state == "running" and run.plan:
        end = language.at_the_end(logged.steps, logged.validation, logged.learning_rate, run.plan)
    basis = "The figures rest on public language models of 25 million to a billion parameters."
    return RunEvidence(forecast, changes, basis, at_the_end=end)


def _logged(run: TrainingRun, main: Curves) -> LoggedRun:
    good, task, has_gap = main.validation.good, run.task_metric, main.train and not run.scale_ratio
    return LoggedRun(
        steps=run.steps[good],
        validation=main.validation.errors,
        train=_at(main.train.good, main.train.errors, good) if main.train and has_gap else None,
        is_rate=main.scale.metric.is_rate,
        secondary=_at(task.validation.good, task.validation.errors, good) if task and task is not main else None,
        learning_rate=None if run.rates is None else _rates_at(run.rates, good),
        family=_FAMILIES.get(run.criteria.family),
    )


def shape_of(run: TrainingRun, curves: Curves) -> reruns.Shape | None:
    if not curves.scale.has_perfect or curves.validation.lowest <= 0:
        return None
    logged = _logged(run, curves)
    # An adapter wants ten times the rate of a whole model, so the rate counts only where that is known.
    is_known = run.setup.is_pretrained or run.request.context.adapter is not None
    counted = run.signals.get("step")
    updates = float(np.nanmax(counted.values, initial=0)) if counted else run.reached * (run.step_name == "step")
    return reruns.Shape(
        steps=logged.steps,
        validation=logged.validation,
        train=logged.train if logged.train is not None and logged.train.min() > 0 else None,
        is_fine_tune=run.is_fine_tune,
        is_adapter=run.setup.is_adapter,
        is_next_token=run.is_fine_tune and run.setup.objective == "next_token",
        rate=run.setup.rate if not run.is_fine_tune or is_known else None,
        updates=updates if updates > len(run.steps) else None,
        ends_failed=run.ends_failed,
        task=logged.secondary,
    )


def _at(logged: Indices, values: Floats, wanted: Indices) -> Floats:
    return values if np.array_equal(logged, wanted) else np.interp(wanted, logged, values)


def _rates_at(rates: Floats, wanted: Indices) -> Floats:
    logged = np.flatnonzero(~np.isnan(rates))
    return _at(logged, rates[logged], wanted)
