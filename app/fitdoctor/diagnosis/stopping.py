"""Whether a run that is short of its plan should end now. It is asked again and again, so it needs to be far surer
than a verdict at the end."""

import numpy as np

from fitdoctor.diagnosis.evidence import shape_of
from fitdoctor.diagnosis.observed import Fault
from fitdoctor.forecast.stopping import is_hopeless
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.diagnosis import Stop
from fitdoctor.schemas.numerals import probability
from fitdoctor.schemas.setting_names import setting_for
from fitdoctor.stats.log_curve import TURNED_UP

# One NaN may be an overflow in evaluation, which the next one does not repeat.
_NOT_FINITE_IN_A_ROW = 2
# Validation that looks broken may be batch norm that has not settled yet, for this many evaluations.
_SETTLING = 3
# A rate above this share of its peak has most of its decay before it.
_BEFORE_THE_DECAY = 0.3
# The task's metric is still on its way if its best lies in this last share of the evaluations.
_LATELY = 1 / 3


def stop_of(run: TrainingRun, fault: Fault | None) -> Stop | None:
    if run.state != "running":
        return None
    if fault and _cannot_heal(run, fault):
        return Stop(reason="broken", message=fault.explanation.facts)
    curves = run.loss or run.main
    if not run.is_validated or not curves or not (shape := shape_of(run, curves)) or _has_reason_to_wait(run):
        return None
    start = min(float(run.steps[0]), 0.0)
    hopeless, chance = is_hopeless(
        shape, float(np.clip((shape.steps[-1] - start) / ((run.plan or 0) - start), 1e-6, 1))
    )
    if not hopeless:
        return None
    series, odds = curves.validation, f"The chance that the rest of the run gains 2% is {probability(chance)}."
    if fault:
        return Stop(reason="broken", message=f"{fault.explanation.facts} {odds}")
    best = f"Validation {curves.name} was best at {run.place(series.best)} ({series.say_at(series.best)})"
    if run.trend_of(series) == "turned_up" or series.curve.rise_since(series.place_of(series.best)).beyond(TURNED_UP):
        return Stop(reason="past_its_best", message=f"{best}, and stands at {series.say_at(series.end)}. {odds}")
    return None if _awaits_a_decay(run) else Stop(reason="little_to_gain", message=f"{best}. {odds}")


def _cannot_heal(run: TrainingRun, fault: Fault) -> bool:
    if fault.judgement.verdict == "diverged" and (run.ends_failed or not run.is_validated):
        loss = run.signals.get("loss")
        series = [run.validation_points.scores] * run.is_validated + ([loss.values] if loss else [])
        is_lasting = any(
            len(each) >= _NOT_FINITE_IN_A_ROW and np.isnan(each[-_NOT_FINITE_IN_A_ROW:]).all() for each in series
        )
        return is_lasting or not (run.ends_failed or (loss is not None and np.isnan(loss.values[-1])))
    if fault.warning == "broken_validation":
        return len(run.steps) >= _SETTLING
    return fault.is_certain or not run.is_validated


def _has_reason_to_wait(run: TrainingRun) -> bool:
    """A warm-up, a schedule that restarts, a task that still improves, or another set that does."""
    rates = run.logged_rates.values if run.logged_rates else np.empty(0)
    is_warming_up = len(rates) > 1 and rates[-1] > np.max(rates[:-1])
    others = [each for each in (run.deciding, *run.others) if each and (each is run.deciding or each.role == "set")]
    still_improves = any(
        each is not (run.loss or run.main)
        and each.validation.place_of(each.validation.best) >= (1 - _LATELY) * each.validation.count
        for each in others
    )
    return bool(is_warming_up or (run.has_cycles and run.rates is not None) or still_improves)


def _awaits_a_decay(run: TrainingRun) -> bool:
    """A plateau often ends when the rate comes down."""
    schedule = str(setting_for(run.settings, "schedule") or "").lower()
    if "constant" in schedule:
        return False
    if not run.logged_rates:
        return bool(schedule)
    rates = run.logged_rates.values
    return bool(rates[-1] > _BEFORE_THE_DECAY * np.nanmax(rates))
