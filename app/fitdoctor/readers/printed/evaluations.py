"""When each printed score was taken: on which side, at which epoch or step, and which lines make one evaluation."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.printed.lines import Label, Role, Set, with_side
from fitdoctor.readers.printed.scanning import PrintedSeries, Printout
from fitdoctor.readers.table import Mask, Numbers, Rows
from fitdoctor.schemas.log import repeats_are_usual

# Whatever is said to hold "as a rule" holds this often. The rest are restarts, and lines that were lost or garbled.
AS_A_RULE = 0.8
# Only this many series are looked at, the longest ones. A detector prints a score for each of its classes.
_MOST_SERIES = 500
_HELD_OUT: tuple[Set, ...] = ("validation", "dev", "test")


def is_held_out(series: PrintedSeries) -> bool:
    return meaning_of(series.label.name).side in _HELD_OUT


@dataclass(frozen=True)
class Clock:
    """What counts time in a series, and what it shows at each point."""

    role: Role
    name: str
    times: Numbers


@dataclass(frozen=True)
class PrintedEvaluations:
    """A held-out series with one point for each time that the model was scored."""

    series: PrintedSeries
    clock: Clock | None
    note: str = ""

    def __len__(self) -> int:
        return len(self.series)

    def take(self, chosen: Mask | slice) -> "PrintedEvaluations":
        clock = self.clock and replace(self.clock, times=self.clock.times[chosen])
        return replace(self, series=self.series.take(chosen), clock=clock)


class Counter:
    """Every line that shows an epoch, or a step, or a fold."""

    def __init__(self, parts: list[PrintedSeries], is_aside: Mask) -> None:
        lines = np.concatenate([np.empty(0, np.intp), *(part.lines for part in parts)])
        order = np.argsort(lines, kind="stable")
        self.lines = lines[order]
        self.values = np.concatenate([[], *(part.values for part in parts)])[order]
        # "Epoch 3: saving model" is not the line that says which epoch it is.
        self._parts = [part.take(~is_aside[part.lines]) for part in parts]
        is_plain = ~is_aside[self.lines]
        self._plain_lines = self.lines[is_plain]
        self._kinds = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order][is_plain]

    def on(self, lines: Rows) -> Numbers:
        """What these lines show themselves; NaN where nothing."""
        if not len(self.lines):
            return np.full(len(lines), np.nan)
        places = np.searchsorted(self.lines, lines).clip(max=len(self.lines) - 1)
        return np.where(self.lines[places] == lines, self.values[places], np.nan)

    def name(self, lines: Rows) -> str:
        return self._usual_kind(lines).label.name if len(self._kinds) else ""

    def _usual_kind(self, lines: Rows) -> PrintedSeries:
        before = (np.searchsorted(self._plain_lines, lines, side="right") - 1).clip(min=0)
        return self._parts[np.bincount(self._kinds[before]).argmax()]

    def around(self, lines: Rows) -> Numbers:
        """What was shown last before these lines, on one kind of line, since two may count differently."""
        if not len(self._kinds):
            return np.full(len(lines), np.nan)
        shown = self._usual_kind(lines)
        before = np.searchsorted(shown.lines, lines, side="right") - 1
        if before[0] < 0 and lines[-1] < shown.lines[-1] and len(np.unique(before)) == before[-1] + 2 >= len(shown):
            # The count closes each epoch, where most open it.
            return shown.values[before + 1]
        # A score from before the first epoch is that of the untrained model.
        return np.where(before < 0, shown.values[0] - 1, shown.values[before])


class Timing:
    """The scores of one printout, and the counters that place them in time."""

    def __init__(self, printout: Printout) -> None:
        self.printout = printout
        self._by_role: defaultdict[Role, list[PrintedSeries]] = defaultdict(list)
        for series in printout.series:
            self._by_role[series.label.role].append(series)
        self._counters: dict[Role, Counter] = {}

    def of_role(self, role: Role) -> list[PrintedSeries]:
        return self._by_role[role]

    def counter(self, role: Role) -> Counter:
        if role not in self._counters:
            self._counters[role] = Counter(self._by_role[role], self.printout.is_aside)
        return self._counters[role]

    @cached_property
    def scores(self) -> list[PrintedSeries]:
        longest = sorted(self._by_role["score"], key=len, reverse=True)[:_MOST_SERIES]
        found = [part for series in longest for part in self._under_headings(self._without_asides(series))]
        return sorted(filter(len, found), key=lambda series: series.lines[0])

    @cached_property
    def lines_that_keep_best(self) -> Rows:
        return self.printout.where([kind.keeps_best for kind in self.printout.kinds])

    @cached_property
    def _training_lines(self) -> Rows:
        is_training = np.zeros(len(self.printout), bool)
        for series in self.scores:
            is_training[series.lines] |= not is_held_out(series)
        return np.flatnonzero(is_training)

    def _without_asides(self, series: PrintedSeries) -> PrintedSeries:
        """A line such as "New best: epoch 7" counts only where it stands in for that epoch's ordinary line."""
        is_aside = self.printout.is_aside[series.lines]
        role = next((role for role in ("epoch", "step") if role in series.label.counters), None)
        if len(series) == 1 and role == "step" and series.lines[0] - 1 in self.lines_that_keep_best:
            # Unless it is asked for more, LightGBM prints only the round that it kept.
            return series
        if is_aside.all() or not is_aside.any() or role is None:
            return series.take(~is_aside)
        times = self.counter(role).on(series.lines)
        ordinary = np.flatnonzero(~is_aside)
        following = np.append(times[ordinary], np.inf)[np.searchsorted(ordinary, np.arange(len(times)))]
        is_new = (np.diff(times, prepend=-np.inf) > 0) & (times != following)
        return series.take(~is_aside | is_new)

    @cached_property
    def _headings(self) -> tuple[Rows, Rows, Mask]:
        """The lines that name a side for those below, the side's place in _HELD_OUT, and whether they hold scores."""
        kinds = self.printout.kinds
        lines = self.printout.where([kind.side is not None for kind in kinds])
        sides = [_HELD_OUT.index(k.side) if k.side in _HELD_OUT else -1 - (k.side != "train") for k in kinds]
        has_scores = [any(field.label.role == "score" for field in kind.fields) for kind in kinds]
        return lines, np.array(sides)[self.printout.kind_of[lines]], np.array(has_scores)[self.printout.kind_of[lines]]

    def _under_headings(self, series: PrintedSeries) -> list[PrintedSeries]:
        """A score that names no side is held out if it is the only one of its name below a line that is."""
        lines, sides, has_scores = self._headings
        if meaning_of(series.label.name).side or series.label.counters or not len(lines) or not len(series):
            return [series]
        above = np.searchsorted(lines, series.lines, side="right") - 1
        side = np.where(above < 0, -2, sides[above])
        is_alone = np.bincount(above + 1)[above + 1] == 1
        # Below "val acc: 0.8" may stand the next epoch's loss. It shows by also standing where no side is named.
        if (side == -2).any() or not is_alone[side >= 0].all():
            is_alone &= ~has_scores[above]
        parts = [series.take((side < 0) | ~is_alone)]
        for place, held_out in enumerate(_HELD_OUT):
            label = series.label._replace(name=with_side(held_out, series.label.name))
            parts.append(replace(series.take((side == place) & is_alone), label=label))
        return parts

    def is_under_held_out_heading(self, lines: Rows) -> Mask:
        """Whether the last line above each that names a side and no score is one such as "Testing"."""
        headings, sides, has_scores = self._headings
        is_held_out: Mask = np.append(False, sides[~has_scores] >= 0)[np.searchsorted(headings[~has_scores], lines)]
        return is_held_out

    def times(self, series: PrintedSeries, role: Role) -> Numbers:
        counter = self.counter(role)
        return counter.on(series.lines) if role in series.label.counters else counter.around(series.lines)

    def evaluations(self, series: PrintedSeries) -> PrintedEvaluations:
        if series.label.is_bar:
            series, note = self._last_redraws(series)
        else:
            series, note = self._join_batches(series)
        return PrintedEvaluations(series, self._clock(series), note)

    def training(self, series: PrintedSeries) -> PrintedEvaluations:
        """With no validation to keep time, each step that a bar of the whole run shows is a point."""
        moves = np.diff(self.times(series, "step"))
        if not (series.label.is_bar and "step" in series.label.counters and (moves >= 0).all() and moves.any()):
            return self.evaluations(series)
        series = series.take(np.append(moves > 0, True))
        return PrintedEvaluations(series, Clock("step", "step", self.times(series, "step")))

    def _last_redraws(self, series: PrintedSeries) -> tuple[PrintedSeries, str]:
        epochs, progress = self.times(series, "epoch"), self.counter("progress").on(series.lines)
        changes = _differs(series.values)
        restarts = np.diff(progress) < 0
        if _differs(epochs).any():
            ends = np.append(_differs(epochs) | (restarts & changes), True)
        elif restarts.any() and not series.label.with_other_side:
            ends = np.append(restarts, True)
        else:
            # One bar for the whole run, which shows each new score until the next.
            return series.take(np.append(True, changes)), ""
        kept = series.take(ends)
        # A bar that was cut off still shows the score of the epoch before.
        if len(kept) > 1 and progress[-1] < 1 and kept.values[-1] == kept.values[-2]:
            kept = kept.take(slice(-1))
        is_redrawn = len(kept) < len(series) and not series.label.with_other_side
        return kept, "Took what each progress bar showed last." if is_redrawn else ""

    def _join_batches(self, series: PrintedSeries) -> tuple[PrintedSeries, str]:
        """Lines with no training between them score one model: its batches, its workers or a repeated print."""
        epochs = self.times(series, "epoch")
        steps = self.times(series, "step")
        is_idle = np.diff(np.searchsorted(self._training_lines, series.lines, side="right")) == 0
        is_same_time = ~_differs(epochs) & (~_differs(steps) | self._counts_batches(series.label, steps, is_idle))
        is_timed = not (np.isnan(epochs).all() and np.isnan(steps).all())
        was_trained = not is_idle.all() or "progress" in series.label.counters
        joins = is_same_time & ((is_idle & was_trained) | (is_timed & ~_differs(series.values)))
        if not joins.any():
            return series, ""
        starts = np.flatnonzero(np.append(True, ~joins))
        counts = np.diff(starts, append=len(series))
        if series.label.is_running:
            return series.take(starts + counts - 1), ""
        if 2 * (counts > 1).sum() < len(counts) or not (joins & _differs(series.values)).any():
            return series.take(starts), ""
        means = replace(series.take(starts), values=np.add.reduceat(series.values, starts) / counts)
        return means, "Averaged the validation lines that have no training between them."

    def _counts_batches(self, label: Label, steps: Numbers, is_idle: Mask) -> bool:
        """Whether a count starts again at each evaluation, and runs on with no training."""
        rises, falls = np.diff(steps) > 0, np.diff(steps) < 0
        if "progress" not in label.counters or not rises.any() or not len(self._training_lines):
            return False
        is_one_pass = is_idle.all() and len(self._training_lines) > 1
        return bool(is_idle[rises].mean() > AS_A_RULE and ((falls & ~is_idle).any() or is_one_pass))

    def _clock(self, series: PrintedSeries) -> Clock | None:
        """Epochs where each has one evaluation, else steps that run on through them, else epochs all the same."""
        epochs, steps = self.times(series, "epoch"), self.times(series, "step")
        own = series.label.counters
        if "step" in own and len(series) > 1 and not _differs(steps).any() and len(self._training_lines):
            # The line counts its own batches, so the step is that of the training before it.
            trained = self._training_lines[(np.searchsorted(self._training_lines, series.lines) - 1).clip(min=0)]
            steps = np.nan_to_num(self.counter("step").on(trained))
        new_epochs, new_steps = np.diff(epochs) > 0, np.diff(steps) > 0
        restart_with_epochs = 2 * (new_epochs & ~new_steps).sum() > new_epochs.sum() > 0
        role: Role
        if len(series) == 1:
            role = "step" if own == {"step"} or np.isnan(epochs[0]) else "epoch"
            if role == "step" and "step" not in own:
                return None
        elif new_epochs.any() and not repeats_are_usual(epochs):
            role = "epoch"
        elif not restart_with_epochs and new_steps.mean() > (0 if "step" in own else 1 / 2):
            role = "step"
        elif new_epochs.any() or "epoch" in own:
            role = "epoch"
        else:
            return None
        return Clock(role, self.counter(role).name(series.lines), epochs if role == "epoch" else steps)


def _differs(values: Numbers) -> Mask:
    """Whether each value is another than the one before. NaN is the same as NaN."""
    differs: Mask = (values[1:] != values[:-1]) & ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
    return differs
