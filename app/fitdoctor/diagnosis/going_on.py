"""A run that has not turned up: whether to go on, to stop, or to doubt that it learned."""

from collections.abc import Iterator

import numpy as np

from fitdoctor.diagnosis.observed import Judgement, Priority, Suggestion
from fitdoctor.diagnosis.prospects import Prospects
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.numerals import count
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import MIN_POINTS, TURNED_UP

# Sound runs from scratch gain more than these shares of their first loss, on validation and in training.
_SMALL_GAIN, _SMALL_FIT = 0.1, 0.2
# A model that ignores its inputs holds its training loss to within this share. One that uses them goes on fitting.
_AT_REST = 0.01
# Training has settled where its noise is under this share of validation's.
_STEADY = 0.05


def going_on(run: TrainingRun, judgement: Judgement, prospects: Prospects | None) -> Iterator[Suggestion]:
    if (validation := run.validation) is None:
        return
    end, is_short = validation.say_at(validation.end), run.trend == "too_short"
    yield from _keeping(run, Priority.SHOWN if is_short and judgement.verdict != "good_fit" else Priority.ASK)
    if run.trend == "turned_up":
        reason = f"Validation only got worse after {run.place(validation.best)}, and ends at {end}."
        yield Suggestion("train_longer", Priority.SHOWN, reason, against=True)
        yield Suggestion("stop_early", Priority.FOLLOW_UP, f"{reason} The kept model is fine, but time is lost.")
    elif run.trend == "improving":
        reason = f"Validation is still improving at {run.place(validation.end)}, where it stands at {end}."
        if not prospects or prospects.is_likely_to_help(prospects.twice):
            yield Suggestion("stop_early", Priority.SHOWN, reason, against=True)
        if not prospects:
            is_done = judgement.verdict in ("good_fit", "overfitting")
            yield Suggestion("train_longer", Priority.FOLLOW_UP if is_done else Priority.MEASURED, reason)
    elif is_short:
        yield from _after_few_evaluations(run, judgement, validation)
    else:
        yield from _on_a_plateau(run, validation)


def ends_at_its_best(run: TrainingRun) -> bool:
    return run.deciding is not None and not ends_off_its_best(run.deciding.validation)


def ends_off_its_best(series: Series) -> bool:
    return exceeds(float(series.errors[-1]) - series.lowest, TURNED_UP * abs(series.lowest + series.curve.offset))


def _keeping(run: TrainingRun, priority: Priority) -> Iterator[Suggestion]:
    curves = run.deciding
    if curves and run.judged == (series := curves.validation).end and not ends_at_its_best(run):
        best = run.best_checkpoint
        scores = f"{series.say_at(best)} against {series.say_at(series.end)}"
        reason = f"Its {curves.name} is {scores} at the end, though partly by luck."
        yield Suggestion("stop_early", priority, reason, f"Keep the checkpoint of {run.place(best)}")


def _after_few_evaluations(run: TrainingRun, judgement: Judgement, validation: Series) -> Iterator[Suggestion]:
    if run.state != "finished" and judgement.verdict == "inconclusive":
        reason = f"With only {count(validation.count, 'evaluation')}, a bend cannot be told from noise."
        yield Suggestion("train_longer", Priority.SUGGESTED, reason, "Train for longer, or evaluate more often")
    elif run.state == "finished" and ends_at_its_best(run) and judgement.verdict != "good_fit":
        reason = "The run did what was planned, and no earlier evaluation was clearly better than its last."
        yield Suggestion("train_longer", Priority.MEASURED, reason, "Train again for twice the epochs")


def _on_a_plateau(run: TrainingRun, validation: Series) -> Iterator[Suggestion]:
    end = validation.say_at(validation.end)
    # A rate that decays to 0 flattens the end of any fine-tune.
    if not (run.is_fine_tune and run.setup.schedule_end and ends_at_its_best(run)):
        reason = f"Validation shows no clear gain over the last third of the run, and ends at {end}."
        yield Suggestion("train_longer", Priority.USUAL, reason, against=True)
    if validation.curve.swings:
        reason = f"The score jumps between evaluations, so {end} is partly luck. Smaller steps help."
        is_steady = run.train is not None and exceeds(_STEADY * validation.curve.noise(), run.train.curve.noise())
        yield Suggestion("lower_learning_rate", Priority.FOLLOW_UP if is_steady else Priority.MEASURED, reason)
        reason = "Where training has settled, such jumps come from scoring too few rows."
        yield Suggestion("cross_validate", Priority.MEASURED if is_steady else Priority.FOLLOW_UP, reason)


def doubt_of_learning(run: TrainingRun) -> Suggestion | None:
    """A loss alone cannot tell a model at its noise floor, or a late fine-tune, from one that only found the mean."""
    loss = run.loss
    start = run.untrained(loss) if loss and run.trend == "plateau" else None
    if (
        not loss
        or not loss.train
        or not start
        or run.criteria.chance is not None
        or run.is_fine_tune
        or run.task_metric
    ):
        return None
    title = "Check that the model beats a constant answer"
    ask = "send the score of always predicting the mean or the larger class as dummy."
    late = loss.train.errors[1 + loss.train.count // 5 :]
    if len(late) >= MIN_POINTS and exceeds(_AT_REST * loss.train.late, float(np.ptp(late))):
        reason = f"Training {loss.name} stops moving almost at once, as it does for a constant answer. To tell, {ask}"
        return Suggestion("fix_measurement", Priority.SUGGESTED, reason, title)
    hardly_fits = exceeds(loss.train.late, (1 - _SMALL_FIT) * start) and loss.validation.count > MIN_POINTS
    if hardly_fits and exceeds(loss.validation.lowest, (1 - _SMALL_GAIN) * max(start, loss.validation.first)):
        reason = f"Validation {loss.name} has gained under {_SMALL_GAIN:.0%} in all. Unless the run began from a "
        return Suggestion("fix_measurement", Priority.ASK, f"{reason}trained model, {ask}", title)
    return None
