"""A run that ends in NaN, blows up, or falls back to chance."""

from fitdoctor.diagnosis.faults.learning_rate import change_rate
from fitdoctor.diagnosis.faults.no_learning import is_back_at_chance
from fitdoctor.diagnosis.observed import Explanation, Fault, Judgement, Priority, Suggestion
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.setting_names import role_of

# Adam's usual rates end here, and none of them makes NaN by itself.
_ORDINARY_RATE = 1e-3

_DIVERGED = Judgement("diverged", "broken")


def diverged(run: TrainingRun) -> Fault | None:
    validation, name = run.validation, run.criteria.scale.name
    if not (run.ends_failed or run.blew_up) and (validation or run.train):
        return None
    if validation is None:
        facts, resume = f"No validation {name} is finite, and neither is the last training score.", "Start again"
    else:
        if run.ends_failed:
            ending = "and the run ends in scores that are not finite"
        else:
            ending = f"then went back to {validation.say_at(validation.end)} together with training"
        resume = f"Resume from {run.place(validation.best)}"
        facts = f"Validation {name} reached {validation.scale.say(validation.lowest)} at {run.place(validation.best)}, "
        facts += f"{ending}."
    return after_divergence(run, facts, resume, is_at_once=not run.train and not (run.loss and run.loss.validation))


def fell_to_chance(run: TrainingRun) -> Fault | None:
    for curves in run.metrics:
        series = curves.validation
        if series.end == run.judged and is_back_at_chance(run, curves):
            best = run.place(series.best)
            facts = f"Validation {curves.name} reached {series.say_at(series.best)} at {best}, then fell back to "
            facts += f"{series.say_at(series.end)}, which a constant answer scores, and stayed there."
            return after_divergence(run, facts, f"Resume from {best}")
    return None


def after_divergence(
    run: TrainingRun, facts: str, resume: str, *, is_at_once: bool = False, is_overflow: bool = False
) -> Fault:
    """`is_at_once` says that no loss was ever finite."""
    train, rate = run.train, run.setup.rate
    # Where training goes on unharmed, its steps are not the first suspect.
    in_evaluation = bool(train and run.ends_failed and train.end == len(run.steps) - 1 and not train.curve.blew_up)
    # Fine-tuning scripts and detection frameworks come with an ordinary rate, and with mixed precision turned on.
    is_preset = run.is_fine_tune or any(curves.scale.metric.name.startswith("map") for curves in run.metrics)
    is_ordinary = rate <= _ORDINARY_RATE if rate else is_preset
    is_nan = run.ends_failed or is_at_once
    is_precision = (
        is_overflow
        or (in_evaluation and run.is_validated)
        or (is_nan and (is_at_once or _is_half(run)) and is_ordinary)
    )
    candidates = [
        change_rate(
            run,
            1 / 10 if resume == "Start again" or (run.validation and run.validation.best <= 1) else 1 / 3,
            Priority.SUGGESTED,
            f"Steps that are too large are a usual cause. {resume} with smaller ones, and clip the gradients.",
        ),
        Suggestion(
            "fix_measurement",
            Priority.FIX if is_precision else Priority.USUAL,
            "Half precision overflows: use bf16 or fp32 in place of fp16, or turn mixed precision off. If that changes "
            "nothing, look for NaN or huge inputs, a batch whose labels are all masked, and a logarithm of 0.",
            "Train in bf16 or full precision, and check the data for NaN",
        ),
        Suggestion(
            "train_longer", Priority.FIX, "A run that has diverged does not come back by going on.", against=True
        ),
    ]
    return Fault(_DIVERGED, Explanation(facts, "Training diverged", "Diverged"), candidates)


def _is_half(run: TrainingRun) -> bool:
    named = (
        f"{name} {value}".lower() for name, value in run.settings.items() if value and role_of(name) == "precision"
    )
    return any("bf16" not in each and "32" not in each for each in named)


def exploded(run: TrainingRun) -> Fault | None:
    if not (curves := run.exploded):
        return None
    series, best = curves.validation, run.place(curves.validation.best)
    jump = f"from {series.say_at(series.end - 1)} to {series.say_at(series.end)}"
    facts = f"Validation {curves.name} jumps {jump} at the last evaluation, and that is the model you have."
    candidates = [
        Suggestion(
            "stop_early", Priority.SHOWN, f"It scored {series.say_at(series.best)} there.", f"Go back to {best}"
        ),
        Suggestion(
            "lower_learning_rate",
            Priority.SUGGESTED,
            "One step that is too large can do this. Decay the rate toward the end, and clip the gradients.",
        ),
    ]
    return Fault(
        _DIVERGED, Explanation(facts, "The last checkpoint has blown up", "Diverged at the very end"), candidates
    )
