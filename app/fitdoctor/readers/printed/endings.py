"""What a text says of how a run ended: in an error, or with another checkpoint than its last."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

import numpy as np

from fitdoctor.readers.crashes import Error, crash, find_errors
from fitdoctor.readers.names import counter_kind, meaning_of
from fitdoctor.readers.printed.evaluations import Timing, is_held_out
from fitdoctor.readers.printed.scanning import PrintedSeries
from fitdoctor.readers.table import Column, Event, Mask, Numbers, Rows, Table

# A bar is drawn once more as the program dies, and so is one that it stands in.
_LAST_REDRAWS = 2
# How far above an error the plan is looked for, and how many values show the digits that a series is printed to.
_PLAN_BYTES, _SAMPLE = 2**14, 100
_FINISHED = re.compile(
    rb"(?i)training (?:is |has |was )?(?:complete|finished|done)|(?:finished|done) training|Trainer.fit` stopped"
    rb"|train_runtime|epochs completed"
)
_PLAN = re.compile(rb"(?i)epoch\W{0,3}(\d{1,9}) ?(?:/|of) ?(\d{1,9})")
_STOPPED = re.compile(
    rb"(?im)epoch \d+: early stopping|training stopped early|stopping training early|signaling trainer to stop"
    rb"|^early stopping(?: triggered| at epoch|\W*$)"
)
# The Trainer's bar, as it stood when a loss was printed.
_TRAINER_BAR = re.compile(rb"(\d{1,12})/(\d{1,12}) \[[^\n]*+\s*+\{'loss'[^\n]*'epoch': '?(\d{1,9}(?:\.\d+)?)[',}]")
_NUMBER = r"-?\d{1,20}\.\d{1,20}(?:e[-+]?\d{1,2})?"
_CARD = re.compile(rb"results on the evaluation set:\n+((?:- [^\n]*+\n+){1,100})")
# Lightning's table of a validate(), ruled by Rich or not at all.
_VALIDATED = re.compile(rb"Validate metric[^\n]*+\n+((?:(?![^\n]*Test metric)[^\n]*+\n+){1,100})")
_RESULT = re.compile(rf"^[-│| ]*+([^\s│|:][^\n│|:]{{0,80}}?)[│|: ]++({_NUMBER})[│| ]*+$", re.MULTILINE)
_BETTER_MODEL = re.compile(rb"Better model found at epoch (\d{1,9}) with (\S{1,80}) value")


@dataclass(frozen=True, eq=False)
class Ending:
    """One text, for all the runs in it."""

    timing: Timing
    rows: Rows
    """The lines that are rows of its tables."""

    @cached_property
    def _errors(self) -> tuple[list[Error], Rows]:
        errors = find_errors(self.timing.printout.text)
        return errors, np.array([self.timing.printout.line_at(error.end) for error in errors], np.intp)

    @cached_property
    def _work(self) -> tuple[Rows, Rows]:
        """The lines that show the program at work, and the bars that do. A tracker sums up even a run that died."""
        printout = self.timing.printout
        summaries = printout.where(["wandb" in kind.wording for kind in printout.kinds])
        scores = [series for series in self.timing.scores if len(series) > 1 or is_held_out(series)]
        lines = np.concatenate([self.rows, *(series.lines for series in scores if not series.label.is_bar)])
        bars = np.concatenate([self.rows[:0], *(series.lines for series in scores if series.label.is_bar)])
        # A traceback shows source code, which may set a loss.
        errors, ends = self._errors
        starts = np.array([*(printout.line_at(error.start) for error in errors), len(printout)])
        lines = lines[lines < starts[np.searchsorted(ends, lines)]]
        return np.setdiff1d(lines, summaries), np.unique(bars)

    def fatal(self, first: int, end: int) -> list[Error]:
        """The errors in these lines after which the program neither went on nor finished."""
        errors, at = self._errors
        if not ((at >= first) & (at < end)).any():
            return []
        lines, bars = (each[: np.searchsorted(each, end)] for each in self._work)
        since = max([first, *lines[-1:], *bars[-1 - _LAST_REDRAWS : -_LAST_REDRAWS]])
        errors = [error for error in errors[slice(*np.searchsorted(at, (since, end)))] if not error.is_harmless]
        text = self.timing.printout.text
        if errors and _FINISHED.search(text, errors[-1].end, self.timing.printout.offset(end)):
            # A job's script says "finished" however the program ended. Some count their epochs from 0.
            plans = _PLAN.findall(text, max(errors[0].start - _PLAN_BYTES, 0), errors[0].start)
            return errors if plans and int(plans[-1][0]) + 1 < int(plans[-1][1]) else []
        return errors

    def events(self, table: Table, lines: Rows, end: int) -> Iterator[Event]:
        """For a table whose rows stand on these lines, and for each run that was appended in it."""
        printout, starts = self.timing.printout, run_starts(table)
        for first, following in pairwise([*starts, None]):
            row, stop = (None, end) if following is None else (following - 1, int(lines[following]))
            if errors := self.fatal(int(lines[first]), stop):
                yield crash(errors, row)
            last, until = (printout.offset(int(line)) for line in (lines[-1 if row is None else row], stop))
            if _STOPPED.search(printout.text, last, until):
                yield Event("stopped_early", row=row)
            # Words that also stand among the rows speak of an epoch.
            elif said := _FINISHED.search(printout.text, last, until):
                is_end = printout.text.find(said[0], printout.offset(int(lines[first])), last) < 0
                yield from [Event("finished", row=row)] * is_end
            # fastai's SaveModelCallback loads the last of these when the fit ends.
            for found in list(_BETTER_MODEL.finditer(printout.text, *map(printout.offset, (int(lines[first]), stop))))[
                -1:
            ]:
                yield Event("kept", float(found[1]), found[2].decode(errors="replace"), row)

    def planned(self, table: Table, lines: Rows) -> dict[str, float]:
        """The totals that are shown with the last count, as in "Epoch 3/10" or a bar's "40/960"."""
        printout, found = self.timing.printout, {}
        end = printout.offset(int(lines[-1]) + 1)
        text = printout.text[max(end - _PLAN_BYTES, 0) : end]
        if epochs := _PLAN.findall(text):
            found["epoch"] = float(epochs[-1][1])
        elif bars := [bar for bar in _TRAINER_BAR.findall(text) if int(bar[0])]:
            found["epoch"] = round(float(bars[-1][2]) * int(bars[-1][1]) / int(bars[-1][0]), 1)
        # Within the first of several epochs, a total of steps may be that epoch's.
        is_whole_run = not epochs or int(epochs[-1][0]) > 1 or found["epoch"] == 1
        if table.counter == "step" and is_whole_run and len(steps := table.columns["step"].numbers):
            totals = re.findall(rb"(?<![\d.])%.0f ?(?:/|of) ?(\d{1,12})" % steps[-1], text)
            found |= {"step": float(totals[-1])} if totals else {}
        return found

    def closing(self, table: Table, first: int, end: int) -> list[Event]:
        """An evaluation in these lines, which follow the run, that gives the scores of one of its epochs again."""
        printout, epochs = self.timing.printout, self.timing.counter("epoch")
        span = printout.offset(first), printout.offset(end)
        results = [
            dict(_RESULT.findall(each.decode(errors="replace"))) for each in _VALIDATED.findall(printout.text, *span)
        ]
        by_line: dict[int, dict[str, str]] = {}
        for series in self.timing.scores:
            later, side = series.between(first, end), meaning_of(series.label.name).side
            # Keras names the scores of evaluate() as it does those of training, but counts no epoch for them.
            if len(later) and (side or not _may_train(series, first, epochs.values[epochs.lines < end], epochs.lines)):
                line = int(later.lines[-1])
                by_line.setdefault(line, {})[series.label.name] = _as_printed(later.values[-1], printout.line(line))
        for scores in [*reversed(results), *(by_line[line] for line in sorted(by_line, reverse=True))]:
            if events := _scored_before(table, scores):
                return events
        return []

    def cards_result(self, table: Table, first: int, end: int) -> list[Event]:
        """A model card gives its last evaluation above its table."""
        printout = self.timing.printout
        found = _CARD.findall(printout.text, printout.offset(first), printout.offset(end))
        scores = _RESULT.findall(found[-1].decode(errors="replace")) if found else []
        return _scored_before(table, {name if meaning_of(name).side else f"val {name}": text for name, text in scores})


def _may_train(series: PrintedSeries, first: int, epochs: Numbers, lines: Rows) -> bool:
    before = np.searchsorted(lines, first)
    has_gone_on = len(epochs) > before > 0 and epochs[-1] > epochs[before - 1]
    return has_gone_on or (not series.label.is_bar and series.lines[0] < first and "step" not in series.label.counters)


def run_starts(table: Table) -> list[int]:
    """The rows at which the count goes back to where it began."""
    counters = (column for column in table if counter_kind(column.name) in ("epoch", "step"))
    if (counter := table.columns.get(table.counter or "") or next(counters, None)) is None:
        return [0]
    counter = counter.numeric()
    is_start = (np.diff(counter.numbers) < 0) & (counter.numbers[1:] <= counter.numbers[:1])
    # The training lines before a count may belong to it.
    return [0, *(counter.rows[1:][is_start]).tolist()]


def _as_printed(value: float, line: str) -> str:
    """With its closing zeros, which tell how far it was rounded."""
    return next((text for text in re.findall(_NUMBER, line) if float(text) == value), f"{value:.12f}")


def _scored_before(table: Table, scores: dict[str, str]) -> list[Event]:
    """The loss of the last evaluation that agrees with all these scores, as far as both are printed."""
    held_out = [column.numeric() for column in table.scores() if column.meaning.side in ("validation", "test")]
    held_out.sort(key=lambda column: column.meaning.side == "test")
    pairs = [
        (name, column, Decimal(text))
        for name, text in scores.items()
        if meaning_of(name).side != "train" and Decimal(text).is_finite()
        for column in [c for c in held_out if len(c) and c.meaning.quantity == meaning_of(name).quantity][:1]
    ]
    # A rate may well come again by chance.
    losses = [pair for pair in pairs if pair[1].meaning.metric and not pair[1].meaning.metric.is_rate]
    if not losses:
        return []
    name, loss, _ = losses[0]
    agrees = np.logical_and.reduce([_agrees(c.numbers, score) for _, c, score in pairs if len(c) == len(loss)])
    if meaning_of(name).side != loss.meaning.side:
        # It may be another set's, and equal to some epoch's by chance. But only a best checkpoint is ever restored.
        agrees &= np.logical_or.reduce([_is_best(column) for column in held_out if len(column) == len(loss)])
    return [Event("closing_score", value, loss.name) for value in loss.numbers[agrees][-1:].tolist()]


def _is_best(column: Column) -> Mask:
    metric = column.meaning.metric
    best = np.fmax if metric and metric.higher_is_better else np.fmin
    is_best: Mask = column.numbers == best.reduce(column.numbers)
    return is_best


def _agrees(values: Numbers, score: Decimal) -> Mask:
    """A series is printed to so many decimals, or to so many significant digits as a bar's is."""
    printed = [Decimal(f"{value:.12g}").as_tuple() for value in values[np.isfinite(values)][-_SAMPLE:]]
    decimals = min((int(each.exponent) for each in printed), default=0)
    digits = max((len(each.digits) for each in printed), default=0)
    place = max(decimals, score.adjusted() + 1 - digits, int(score.as_tuple().exponent))
    # Half of the last place, and the noise of adding up single precision in another order.
    agrees: Mask = np.isclose(values, float(score), rtol=1e-6, atol=10.0 ** min(place, 0) / 2)
    return agrees
