"""Tables to logs: each run and each seed by itself, with every series that it logged."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain

import numpy as np

from fitdoctor.readers import names
from fitdoctor.readers.axis import Axis, find_axis, find_counter
from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.readers.names import counter_kind, is_learning_rate, is_parameter, is_size, plain
from fitdoctor.readers.plans import with_plan
from fitdoctor.readers.table import Cell, Column, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_CURVE_POINTS, MAX_NAME_LENGTH, MAX_RUNS
from fitdoctor.schemas.log import Log, LoggedSeries, Mask, Numbers, Rows, Setting, Side
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.seed_names import names_seeds
from fitdoctor.schemas.signals import signal_of

_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|summary|mean|average|avg|std|sd|stdev|overall|median|min|max|best|final)\b.{0,12}",
    re.IGNORECASE,
)
_WORDS: dict[Cell, bool | None] = {"none": None, "true": True, "false": False}
# Means are printed to a dozen digits or so. Old searches weighted theirs by the folds' sizes, and differ by more.
_SAME_MEAN = 1e-7
# A history that first logs later than this share of the way through another is its continuation.
_LATE_START = 0.2
# A sheet's total agrees with its rows to the digits that are shown. Among fewer rows, that happens by chance.
_SAME_SUM, _FEWEST_SUMMED = 1e-4, 4


def split_logs(tables: list[Table], options: FileOptions) -> list[Log]:
    """The runs in order. Where the options name columns, only those that have them."""
    runs: list[Log] = []
    faults = []
    for whole in tables:
        side_by_side = _split_by_columns(_without_summary_rows(whole))
        for table in chain.from_iterable(map(_split_by_rows, side_by_side)):
            try:
                runs += _read_logs(table, options)
            except _NoSuchColumnError:
                faults.append(whole)
                # A run that crashed may not have got as far as these columns, and must not vanish for that.
                if any(event.kind == "crashed" for event in table.events):
                    runs.append(_gather(table, [], Axis("history", []), {}))
    if not runs and faults:
        for option in ("validation_column", "train_column", "x_column"):
            if name := getattr(options, option):
                faults[-1].require(name, option)
        raise InputError("The columns that are named belong to different runs. Name columns of one run.")
    return runs


class _NoSuchColumnError(Exception):
    """Another run of the file may have it."""


def _without_summary_rows(table: Table) -> Table:
    """Rows such as Total or Mean, which people add below a table, are no points."""
    if table.parameters is not None:
        return table
    for place, column in enumerate(table):
        if column.texts is None or not (place == 0 or _counts_rows(column)):
            continue
        labels = column.take(column.is_text)
        is_summary = np.fromiter((bool(_SUMMARY.fullmatch(str(text))) for _, text in labels.cells()), bool, len(labels))
        rows = labels.rows[is_summary]
        # Among other labels, "max" may be the value of a parameter. A summary then stands below them all.
        if column.is_text.all() and len(rows) < len(column):
            rows = rows[rows > labels.rows[~is_summary][-1]] if not is_parameter(column.name) else rows[:0]
        if 0 < len(rows) < table.length:
            table.repairs.append(Omission("rows", len(rows), f"Skipped {numerals.count(len(rows), 'row')} of summary."))
            return table.within(np.setdiff1d(np.arange(table.length), rows))
    if _ends_with_sums(table):
        table.repairs.append(Omission("rows", 1, "Skipped the last row, which holds the sums of the others."))
        return table.within(np.arange(table.length - 1))
    return table


def _ends_with_sums(table: Table) -> bool:
    scores = [column.numbers for column in table.scores() if len(column) == table.length > _FEWEST_SUMMED]
    return bool(scores) and all(own[-1] and math.isclose(own[:-1].sum(), own[-1], rel_tol=_SAME_SUM) for own in scores)


def _counts_rows(column: Column) -> bool:
    return bool(counter_kind(column.name)) or is_size(column.name) or names_seeds(column.name)


def _split_by_columns(table: Table) -> list[Table]:
    """Runs that stand side by side, as in a tracker's export. The one that was logged last comes last."""
    own: defaultdict[str, list[Column]] = defaultdict(list)
    for column in table:
        own[column.run].append(column)
    shared = own.pop("", [])
    scored = {run: [c.rows for c in columns if c.meaning.is_score and len(c)] for run, columns in own.items()}
    rows = {run: np.unique(np.concatenate(found)) for run, found in scored.items() if found}
    if len(rows) < 2:
        return [table]
    _require_few(len(rows))
    order = sorted(rows, key=lambda run: rows[run][-1]) if table.format == "tensorboard" else rows
    shared_rows = [column.rows for column in shared if column.meaning.is_score]
    every = {run: np.unique(np.concatenate([column.rows for column in own[run]] + shared_rows)) for run in order}
    return [_titled(table.within(every[run], shared + own[run]), run) for run in order]


def _split_by_rows(table: Table) -> list[Table]:
    """Runs that a column tells apart: a model, a run's name, or parameters that each got a history of their own."""
    if table.parameters is not None or not (scores := table.scores()):
        return [table]
    rows = _evaluated_rows(None, scores)
    counter = find_counter(table, rows) or next((column for column in table if is_size(column.known_as)), None)
    if counter is None:
        return [table]
    titles = [table.named(*names.MODEL), table.named(*names.RUN)]
    parameters = [c for c in table if c is not counter and (is_parameter(c.known_as) or is_learning_rate(c.known_as))]
    for key in filter(None, titles + parameters):
        groups = _histories(key, counter, rows)
        if groups and not _are_seeds(table, key, groups):
            _require_few(len(groups))
            prefix = "" if key in titles else f"{key.name}="
            parts = (_titled(table.within(own), prefix + label) for label, own in groups.items())
            return [run for part in parts for run in _split_by_rows(part)]
    return [table]


def _are_seeds(table: Table, key: Column, groups: dict[str, Rows]) -> bool:
    """Whether the runs that this column names are told apart by a column of seeds as well."""
    seeds = next(iter(table.seed_columns()), None)
    if seeds is None or plain(key.known_as) not in names.RUN:
        return False
    own = [tuple(seeds.within(rows).groups()) for rows in groups.values()]
    return len(set(own)) == len(groups) == sum(map(len, own))


def _histories(key: Column, counter: Column, rows: Rows) -> dict[str, Rows]:
    """The rows of each value of a column, if the values have histories that start at the same step.

    A learning rate's schedule, or a run that is resumed under a new name, only takes up where the last value was.
    """
    if key.texts is None and not 1 < len(np.unique(key.numbers)) <= len(rows) / 2:
        return {}
    groups = {label: np.array(own) for label, own in key.groups().items()}
    if not 1 < len(groups) <= len(rows) / 2:
        return {}
    evaluated = counter.take(np.isin(counter.rows, rows))
    steps = [np.unique(evaluated.within(own).numbers) for own in groups.values()]
    starts = [own[0] for own in steps if len(own) > 1]
    if is_learning_rate(key.known_as) or is_parameter(key.known_as):
        return groups if len(starts) == len(groups) and len(set(starts)) == 1 else {}
    # Runs may also differ in how often they were evaluated, or one of them may have no evaluations yet.
    firsts = [float(np.nanmin(counter.at(own), initial=np.inf)) for own in groups.values()]
    ends = [own[-1] for own in steps if len(own) > 1]
    return groups if ends and sorted(firsts)[1] <= min(firsts) + _LATE_START * max(ends) else {}


def _titled(table: Table, title: str) -> Table:
    table.title = f"{table.title} {title}".strip()[:MAX_NAME_LENGTH]
    return table


def _require_few(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"The file holds {runs:,} runs, and the limit is {MAX_RUNS:,}. Export fewer runs.")


def _read_logs(table: Table, options: FileOptions) -> list[Log]:
    try:
        asked: dict[Side, str | None] = {"train": options.train_column, "validation": options.validation_column}
        named = {side: table.require(name, side) for side, name in asked.items() if name}
        if options.x_column:
            table.require(options.x_column, "x_column")
    except InputError:
        raise _NoSuchColumnError from None
    scores = [column for column in table if column in named.values() or _is_score(column)]
    rows = _evaluated_rows(named.get("validation"), scores)
    seeds = _split_seeds(table, rows)
    # Seeds may be mixed in any order, so one of them shows the axis.
    sample = max(seeds.values(), key=lambda seed: seed.length, default=table)
    own = _own(sample, scores)
    x_column = options.x_column or (options.version_column if table.seed_columns() else None)
    axis = find_axis(sample, _evaluated_rows(None, own) if seeds else rows, own, x_column)
    if axis.kind != "history":
        return [_gather(table, scores, Axis(axis.kind, _own(table, axis.columns)) if seeds else axis, named)]
    if not (seeds := seeds or _split_folds(table, scores)):
        return [_gather(table, scores, axis, named)]
    return [replace(_read_seed(seed, scores, axis, named), seed=label) for label, seed in seeds.items()]


def _own(table: Table, columns: list[Column]) -> list[Column]:
    return [table.columns[column.name] for column in columns if column.name in table.columns]


def _is_score(column: Column) -> bool:
    return column.meaning.is_score and not column.meaning.is_fold


def _evaluated_rows(named: Column | None, scores: list[Column]) -> Rows:
    """The rows of the fullest held-out series. Per-batch scores have rows, and often a counter, of their own."""
    if named is not None and len(named.numeric()):
        return named.numeric().rows

    def fullness(column: Column) -> tuple[int, ...]:
        meaning, count = column.meaning, len(column.numeric())
        return count > 0, meaning.side in ("validation", "test"), not meaning.is_per_batch and count > 1, count

    return max(scores, key=fullness).numeric().rows if scores else np.arange(0)


def _seed_labels(table: Table) -> dict[int, list[str]]:
    """The seed or fold of each row, where a column names them."""
    labels: defaultdict[int, list[str]] = defaultdict(list)
    for column in table.seed_columns() if table.parameters is None else ():
        found = column.groups()
        # A column called split may hold "train" and "val" instead.
        for label, own in () if any(names.meaning_of(label).side for label in found) else found.items():
            for row in own:
                labels[row].append(f"{column.known_as} {label}")
    return labels


def _split_seeds(table: Table, rows: Rows) -> dict[str, Table]:
    """Each seed or fold that a column names, if each has several rows. The order of the file does not matter."""
    labels = _seed_labels(table)
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for row in sorted(labels):
        groups[" ".join(labels[row])].append(row)
    if not 1 < len(groups) <= min(len(rows) / 2, MAX_RUNS):
        return {}
    return {label: table.within(np.array(own)) for label, own in groups.items()}


def _split_folds(table: Table, scores: list[Column]) -> dict[str, Table]:
    """Each seed or fold that has columns of its own, under the names of their means."""
    labels = {label for column in scores if column.meaning.side != "train" for label in column.folds}
    shared = [column for column in table if not column.meaning.is_fold and not column.folds]
    seeds = {}
    for label in sorted(labels) if 1 < len(labels) <= MAX_RUNS else ():
        own = [replace(c.folds[label], name=c.name, alias=c.known_as) for c in scores if label in c.folds]
        if len(rows := np.unique(np.concatenate([column.rows for column in own]))):
            seeds[label] = table.within(rows, shared + own)
    return seeds


def _read_seed(table: Table, scores: list[Column], axis: Axis, named: dict[Side, Column]) -> Log:
    table.counter = next((column.name for column in axis.columns), None)
    counter = find_counter(table, np.arange(table.length)) if table.counter else None
    named = {side: own for side, column in named.items() for own in _own(table, [column])}
    return _gather(table, _own(table, scores), Axis("history", [] if counter is None else [counter]), named)


def _gather(table: Table, scores: list[Column], axis: Axis, named: dict[Side, Column]) -> Log:
    run = Log(table.title, axis.kind, table.format or "table", table.length, [], [c.name for c in axis.columns])
    run.columns, run.fix, run.part, run.lines = list(table.columns), table.fix, table.part, table.lines
    run.repairs, run.events, run.is_search = table.repairs, table.events, table.parameters is not None
    # A booster's names for its metrics say little about rows that are separate fits.
    is_printed = table.format in ("console", "notebook")
    run.family = table.family if axis.kind == "history" or run.is_search or (is_printed and table.length == 1) else None
    given = next((column.settings for column in scores if column.settings), table.settings)
    # What the user set comes first: a rate that was logged once may have decayed.
    run.settings = {**given} | {name: value for name, value in _constants(table).items() if name not in given}
    if axis.kind == "history":
        _count_steps(run, table, next(iter(axis.columns), None), scores)
    else:
        run.fits, run.repeats = _fits(axis, scores), _repeats(table, axis)
    for column in scores:
        if column in axis.columns:
            continue
        if fault := _unreadable(column):
            if column in named.values():
                raise InputError(f"{fault} Fill it with numbers, or name another column.")
            run.unreadable += [fault] if column.meaning.side in ("validation", "test") else []
            continue
        run.series.append(_series(column, run))
        run.named |= {side: run.series[-1] for side in named if named[side] is column}
    rates = [column for column in table if is_learning_rate(column.known_as) and not _unreadable(column)]
    if rates and axis.kind == "history":
        rate = min(rates, key=lambda column: len(column.known_as)).numeric()
        run.learning_rate = LoggedSeries(rate.name, rate.meaning, rate.rows, _steps_at(run, rate.rows), rate.numbers)
    for column in reversed(list(table)) if axis.kind == "history" else ():
        signal = signal_of(column.known_as) or signal_of(column.name)
        signal = "step" if run.in_epochs and counter_kind(column.known_as) == "step" else signal
        if signal and len(own := column.numeric()):
            run.signals[signal] = LoggedSeries(own.name, own.meaning, own.rows, _steps_at(run, own.rows), own.numbers)
    run.events = with_plan(run, table)
    return run


def _constants(table: Table) -> dict[str, Setting]:
    """The hyperparameters that keep one value throughout."""
    found = (c for c in table if len(c) and (is_parameter(c.known_as) or is_learning_rate(c.known_as)))
    constant = (c for c in found if (not np.ptp(c.numbers) if c.texts is None else len(c.groups()) == 1))
    return {column.name: _setting(next(column.take(np.arange(1)).cells())[1]) for column in constant}


def _count_steps(run: Log, table: Table, counter: Column | None, scores: list[Column]) -> None:
    kind = None if counter is None else counter_kind(counter.known_as)
    every = np.arange(table.length)
    if counter is not None:
        run.steps = counter.at(every)
    elif any(len(c) == table.length for c in scores) and any(len(c.numeric()) < table.length for c in scores):
        # Each row is then one epoch or step, of which only some were validated.
        run.steps = every.astype(float)
    if table.family == "gradient_boosting" or (counter is not None and "round" in plain(counter.known_as)):
        run.step_name = "round"
    elif kind == "epoch" or (kind != "step" and table.format == "keras"):
        run.step_name = "epoch"
    run.in_epochs = kind == "epoch" or (counter is None and run.step_name == "epoch")


def _steps_at(run: Log, rows: Rows) -> Numbers:
    return np.full(len(rows), np.nan) if run.steps is None else run.steps[rows]


def _texts(column: Column) -> list[str]:
    return [] if column.texts is None else column.texts[column.is_text].tolist()


def _unreadable(column: Column) -> str:
    """Why a column gives no series, if it does not: words for "no value" pass, but not mostly other text."""
    texts = _texts(column)
    unread = [text for text in texts if text.lower() not in NOT_LOGGED]
    if len(column) - len(texts) >= max(len(unread), 1):
        return ""
    return (
        f"The column {quoted(column.name)} {f'holds text such as {quoted(unread[0])}' if unread else 'has no values'}."
    )


def _series(column: Column, run: Log) -> LoggedSeries:
    repairs: list[Note] = []
    if texts := _texts(column):
        unread = [text for text in texts if text.lower() not in NOT_LOGGED]
        cells = numerals.count(len(texts), "cell")
        why = f"Skipped {cells} of text in {quoted(column.name)}, such as {quoted((unread or texts)[0])}."
        repairs.append(Omission("points", len(texts), why, len(column) if unread else 0))
    column = column.numeric()
    if run.kind == "history" and (fillers := _fillers(column.numbers)).any():
        points = numerals.count(int(fillers.sum()), "point")
        repairs.append(f"Skipped {points} where {quoted(column.name)} holds NaN or 0 only because it was not measured.")
        column = column.take(~fillers)
    folds = None if run.kind == "history" else _folds(column)
    steps = _steps_at(run, column.rows)
    return LoggedSeries(
        column.name, column.meaning, column.rows, steps, column.numbers, column.higher_is_better, folds, tuple(repairs)
    )


def _fillers(values: Numbers) -> Mask:
    """NaN or 0 between nearly all measured points: the mark of a score that is taken only every so often."""
    for filler in (np.isnan(values), values == 0):
        if not filler.any():
            continue
        measured = np.flatnonzero(~filler)
        gaps = np.diff(measured) - 1
        # A zero could be a real score, so zeros must also come at a steady rhythm.
        is_steady = np.isnan(values[filler]).all() or len(np.unique(gaps[1:-1])) == 1
        if len(gaps) > 1 and (gaps[:-1] > 0).all() and is_steady and (len(gaps) > 2 or gaps[0] == gaps[1]):
            # A longer silence at the end than any before it is a failure.
            if len(values) - 1 - measured[-1] > gaps.max():
                filler[measured[-1] :] = False
            return filler
    return np.zeros(len(values), bool)


def _folds(column: Column) -> Numbers | None:
    """Each row's folds, if they are all there and average to the mean that the file states."""
    if len(column.folds) < 2 or any(2 * len(fold) < len(column) for fold in column.folds.values()):
        return None
    folds = np.column_stack([column.folds[label].at(column.rows) for label in sorted(column.folds)])
    agree = np.isclose(folds.mean(axis=1), column.numbers, rtol=_SAME_MEAN, atol=0) | np.isnan(column.numbers)
    return folds if agree.all() else None


def _fits(axis: Axis, scores: list[Column]) -> dict[int, tuple[Setting, ...]]:
    """What each row's fit was given."""
    rows = np.unique(np.concatenate([column.numeric().rows for column in scores] or [np.arange(0)]))
    if len(rows) > MAX_CURVE_POINTS:
        raise InputError(f"There are {len(rows):,} fits, and the limit is {MAX_CURVE_POINTS:,}. Send fewer rows.")
    if not axis.columns:
        return {row: (row,) for row in rows.tolist()}
    cells = [dict(column.cells()) for column in axis.columns]
    settings = {row: tuple(_setting(column.get(row)) for column in cells) for row in rows.tolist()}
    is_curve = axis.kind == "learning-curve"
    return {row: own for row, own in settings.items() if not is_curve or isinstance(own[0], int | float)}


def _repeats(table: Table, axis: Axis) -> dict[int, str]:
    if not (labels := _seed_labels(table)):
        return {}
    settings = [dict(column.cells()) for column in axis.columns if not names_seeds(column.known_as)]
    return {row: " ".join([*(str(cells.get(row, "")) for cells in settings), *own]) for row, own in labels.items()}


def _setting(cell: Cell | None) -> Setting:
    if isinstance(cell, str):
        return _WORDS.get(cell.lower(), " ".join(cell.split())[:MAX_NAME_LENGTH])
    if cell is None or math.isnan(cell):
        return None
    return cell if math.isfinite(cell) else str(cell)
