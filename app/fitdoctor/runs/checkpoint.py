"""Which checkpoint the user has: the last one, unless the request or the log shows that another was kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitdoctor.schemas.log import Event, Log, LoggedSeries, Rows
from fitdoctor.schemas.observations import Context
from fitdoctor.stats.scale import Floats

# The same weights on the same rows give the same loss, but for the order in which half precision adds up.
_SAME_LOSS = 1e-5


class Checkpoint(NamedTuple):
    step: float | None = None
    """None for the best one by the metric that is judged."""
    chosen_by: str = ""
    """The series that the run chose it by, where the log says so."""
    note: str = ""


def asked_for(context: Context, step: float | None = None) -> Checkpoint | None:
    return Checkpoint(step) if step is not None or context.restores_best else None


def shown_by(log: Log, events: Sequence[Event], rows: Rows, steps: Floats, context: Context) -> Checkpoint | None:
    """For a run whose evaluations stand in these rows. A closing evaluation outranks what the log says it kept."""
    if "restores_best" in context.model_fields_set and not context.restores_best:
        return None
    series = {
        each.name: each.take((each.rows >= rows.min()) & (each.rows <= rows.max())) for each in log.series if events
    }

    def step_at(row: int) -> float:
        return float(steps[np.abs(rows - row).argmin()])

    said = next((event for event in reversed(events) if event.kind == "kept"), None)
    for closing in (event for event in events if event.kind == "closing_score" and event.series in series):
        if same := [step_at(row) for row in rows_that_score(series[closing.series], closing.value)]:
            step = said.value if said and said.value in same else same[-1]
            return None if step == steps[-1] else Checkpoint(step, said.series if said else "")
    if said is None or (said.value is not None and not steps[0] <= said.value <= steps[-1]):
        return asked_for(context)
    watched = series.get(said.series)
    if said.value is None and watched is not None and watched.higher_is_better is not None:
        best = best_of(watched.values, watched.higher_is_better)
        return None if best is None else Checkpoint(step_at(watched.rows[best]), said.series, said.note)
    return Checkpoint(said.value, said.series, said.note)


def rows_that_score(series: LoggedSeries, score: float | None) -> Rows:
    """A loss that comes again to the last digit is that checkpoint's. A rate may well repeat by chance."""
    metric = series.meaning.metric
    if score is None or metric is None or metric.is_rate:
        return series.rows[:0]
    return series.rows[np.isclose(series.values, score, rtol=_SAME_LOSS, atol=0)]


def index_of(kept: Checkpoint | None, steps: Floats, scores: Floats, higher_is_better: bool) -> int | None:
    """The last evaluation with a score that is no later than the checkpoint."""
    if (step := np.inf if kept is None else kept.step) is None:
        return best_of(scores, higher_is_better)
    scored = np.flatnonzero(np.isfinite(scores) & (steps <= step))
    return int(scored[-1]) if len(scored) else None


def best_of(scores: Floats, higher_is_better: bool) -> int | None:
    return int(np.nanargmin(-scores if higher_is_better else scores)) if np.isfinite(scores).any() else None
