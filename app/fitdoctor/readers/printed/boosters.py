"""What a booster prints as it ends: whether it stopped early, which round it kept, and that round's scores."""

import re
from dataclasses import replace

import numpy as np

from fitdoctor.readers.frameworks.boosting import watch_last_set
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.table import Event, Rows, Table
from fitdoctor.schemas.limits import MAX_RUNS

_ENDING = re.compile(
    # LightGBM, and XGBoost before 1.3. The line below holds the round and its scores.
    rb"(?:(?P<stopped>Early stopping, b|Stopping\. B)|early stopping\. B)est iteration(?: is)?:\s+[^\n\[]{0,80}"
    rb"(?:\[[^\n]{1,80}?)?\[(?P<round>\d{1,9})\]"
    # CatBoost prints its best round whether or not it keeps it.
    rb"|(?P<detector>Stopped by overfitting detector[\s\S]{0,200}?)?bestTest = (?P<score>-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
    rb"[\s\S]{1,100}?bestIteration = (?P<best>\d{1,9})"
    rb"(?:(?:(?!learn:|test:)[\s\S]){1,200}?Shrink model to first (?P<trees>\d{1,9}) )?"
)
_CATBOOST_SET = re.compile(r"test\d*")
_INTERPOLATED = "Scores that were not printed for the kept round were interpolated between the rounds around it."


def read_endings(table: Table, printout: Printout, lines: Rows, end: int) -> None:
    """For a table of rounds whose rows were read from these lines, and whose text stops before the line `end`."""
    watched = _name_sets(table)
    stop = printout.starts[end] if end < len(printout) else len(printout.text)
    endings = list(_ENDING.finditer(printout.text, printout.starts[max(lines[0] - 1, 0)], stop))[-MAX_RUNS:]
    ends = np.searchsorted(printout.starts, [ending.end() for ending in endings]) - 1
    after = np.searchsorted(lines, ends, side="right").tolist()
    rounds = table.columns["round"].at(np.arange(table.length))
    starts = np.flatnonzero(np.diff(rounds, prepend=np.inf) <= 0)
    table.events = [event for event in table.events if event.kind != "kept" or (event.row or 0) + 1 not in after]
    points: list[tuple[float, dict[str, float]]] = []
    for ending, line, earlier, last in zip(endings, ends, [0, *after], after, strict=False):
        own = slice(max(earlier, int(starts[starts < last].max(initial=0))), last)
        if ending["round"]:
            kept = int(ending["round"])
            shown = (series.between(line, line + 1) for series in printout.series if series.label.role == "score")
            scores = {series.label.name: float(series.values[0]) for series in shown if len(series)}
        else:
            kept = int(ending["trees"] or 0) - 1
            # best_model_min_trees may keep more than the best.
            scores = {watched: float(ending["score"])} if kept == int(ending["best"]) else {}
        row = last - 1
        if scores.keys() & table.columns.keys() and kept not in rounds[own]:
            row = table.length + len(points)
            place = own.start + int(np.searchsorted(rounds[own], kept)) - 0.5
            points.append((place, _filled(table, own, kept, scores) | {"round": kept}))
        table.events += [Event("kept", kept, row=row)] * (kept >= 0)
        table.events += [Event("stopped_early", row=row)] * bool(ending["stopped"] or ending["detector"])
    _insert(table, points)


def _name_sets(table: Table) -> str:
    """CatBoost's sets are test, test1 and so on, in one metric. Gives the last, whose best score it prints."""
    sets = [column for column in table if _CATBOOST_SET.fullmatch(column.name)]
    if len(sets) > 1:
        for column in sets:
            column.alias, column.set_name = sets[0].known_as, column.name
        watch_last_set(table)
    return sets[-1].name if sets else ""


def _filled(table: Table, own: slice, kept: int, scores: dict[str, float]) -> dict[str, float]:
    """A score of many rounds earlier must not stand for the kept one. Curves are about straight in log rounds."""
    rows = np.arange(table.length)[own]
    missing = [column for column in table.scores() if column.name not in scores and len(rows)]
    if missing and _INTERPOLATED not in table.repairs:
        table.repairs.append(_INTERPOLATED)
    rounds = np.log1p(table.columns["round"].at(rows))
    return scores | {column.name: float(np.interp(np.log1p(kept), rounds, column.at(rows))) for column in missing}


def _insert(table: Table, points: list[tuple[float, dict[str, float]]]) -> None:
    """Add rows, each at its place among the others. Events know them by the numbers that follow the last row."""
    for column in table:
        added = {table.length + n: cells[column.name] for n, (_, cells) in enumerate(points) if column.name in cells}
        rows = np.append(column.rows, np.fromiter(added, np.intp))
        table.add(replace(column, rows=rows, numbers=np.append(column.numbers, list(added.values()))))
    places = np.append(np.arange(table.length, dtype=float), [place for place, _ in points])
    table.length = len(places)
    table.sort_rows(places)
