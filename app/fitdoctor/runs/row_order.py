"""Whether rows that nothing numbers are the moments of one run, or separate fits such as seeds and folds."""

from dataclasses import replace

import numpy as np

from fitdoctor.runs import pairing
from fitdoctor.schemas.log import Log, LoggedSeries
from fitdoctor.schemas.metric import is_objective
from fitdoctor.schemas.omissions import Note
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.scale import own_scale

# One row from a trainer is its first epoch. In these it may be the scores of any model.
_OF_ANY_MODEL = ("table", "mlflow", "wandb", "tensorboard")
# Hardly anyone lists more seeds than this.
_MOST_ROWS = 30
# Shuffled scores have a rank correlation with their order of this many standard errors in one table of a hundred.
_TREND = 2.5
# In the usual standard deviations between seeds: how far the first score of a curve lies behind its best, and how
# far a curve without zigzags moves. A loss is seldom listed by seed, so less is asked of it.
_FIRST_BEHIND, _SMOOTH_MOVE, _SMOOTH_LOSS_MOVE = 8, 4, 1


def as_separate_fits(log: Log, notes: list[Note]) -> Log:
    """The log itself, unless it was taken for a history and shows no course."""
    if not (log.kind in ("history", "metrics") or log.repeats) or log.events or log.named.get("train"):
        return log
    if not (held_out := [*pairing.held_out(log), *log.named.values()]):
        return log if any(each.meaning.side for each in log.series) else _as_held_out(log, notes)
    if log.kind != "history" or any(len(set(each.rows[: _MOST_ROWS + 1])) > _MOST_ROWS for each in log.series):
        return log
    rows = np.unique(np.concatenate([series.rows for series in log.series])).tolist()
    if len(rows) == 1 and (log.format not in _OF_ANY_MODEL or not np.isfinite([s.values[0] for s in held_out]).all()):
        return log
    if len(rows) > 1:
        is_counted = log.step_name != "step" or log.x_columns not in ([], ["index"]) or log.learning_rate is not None
        is_trained = any(_is_objective(series) for series in log.series if series not in held_out)
        if is_counted or is_trained or len(rows) > _MOST_ROWS or any(map(_shows_a_course, log.series)):
            return log
        notes.append(
            f"Took the {len(rows)} rows for seeds, as they show no trend. If they are epochs, add that column."
        )
    return replace(log, kind="metrics", x_columns=[], steps=None, learning_rate=None, fits=dict.fromkeys(rows, ()))


def _as_held_out(log: Log, notes: list[Note]) -> Log:
    """Nobody lists the training accuracy of each seed and nothing else."""
    if not log.series or any(_is_objective(each) or len(each) < 2 for each in log.series):
        return log
    series = [replace(each, meaning=replace(each.meaning, side="validation")) for each in log.series]
    if (fits := as_separate_fits(replace(log, series=series), own := list[Note]())).kind == "history":
        return log
    notes += [*own, f"Took {listed(each.name for each in series)} for validation scores."]
    return fits


def _is_objective(series: LoggedSeries) -> bool:
    return series.meaning.metric is not None and is_objective(series.meaning.metric)


def _shows_a_course(series: LoggedSeries) -> bool:
    from fitdoctor.stats.differences import usual_seed_spread

    scores, metric = series.values[np.isfinite(series.values)], series.meaning.metric
    if len(scores) < 2 or not np.ptp(scores):
        return False
    name = metric.name if metric and pairing.is_in_range(series) else "score"
    scale = own_scale("metric", name, None if name != "score" else True, {"validation": scores})
    errors, order = scale.error(scores), np.arange(len(scores))
    usual = usual_seed_spread(scale.metric, float(np.median(errors)))
    trend = abs(np.corrcoef(errors.argsort(kind="stable").argsort(), order)[0, 1]) * np.sqrt(len(errors) - 1)
    is_smooth = np.count_nonzero(np.diff(np.diff(errors) > 0)) <= 1
    least = _SMOOTH_LOSS_MOVE if _is_objective(series) else _SMOOTH_MOVE
    is_first_behind = errors.argmax() == 0 and np.ptp(errors) > _FIRST_BEHIND * usual
    return bool(trend > _TREND or is_first_behind or (is_smooth and np.ptp(errors) > least * usual))
