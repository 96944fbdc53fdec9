"""Both groups along one axis, and below them the difference with its interval."""

from dataclasses import replace

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.scales import linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.comparison import Comparison, Group
from fitdoctor.schemas.numerals import change, count, score

_BEFORE = style.LineStyle(style.BLUE, width=0, marker="square", size=8, opacity=0.75)
_AFTER = style.LineStyle(style.ORANGE, width=0, marker="circle", size=9, opacity=0.75)
_MEAN = style.LineStyle(style.INK, width=0, marker="diamond", size=11)


def draw(sheet: Sheet, comparison: Comparison) -> None:
    _draw_groups(sheet, comparison)
    if comparison.difference is not None and comparison.low is not None and comparison.high is not None:
        _draw_difference(sheet, comparison, comparison.difference, comparison.low, comparison.high)


def _draw_groups(sheet: Sheet, comparison: Comparison) -> None:
    groups = {"Before": comparison.before, "After": comparison.after}
    marks = [_marks(group) for group in groups.values()]
    x = replace(linear([*marks[0], *marks[1]] or [0.0]), suffix="%" if comparison.unit == "percent" else "")
    sheet.heading("Before and after", f"validation {comparison.metric}, {_better_side(comparison)}")
    rows = sheet.rows(x, [(title, _caption(comparison, group)) for title, group in groups.items()])
    for row, (title, group), values, look in zip(rows, groups.items(), marks, (_BEFORE, _AFTER), strict=True):
        if group.runs:
            row.dots(values, look, f"One {comparison.over[:-1]} {title.lower()}")
        elif group.low is not None and group.high is not None:
            row.span(group.low, group.high, style.WHISKER, "95% interval")
        if group.validation is not None and group.count > 1:
            row.dots([group.validation], _MEAN, "Mean")
    sheet.key()


def _marks(group: Group) -> list[float]:
    """Each run that was compared or, for examples, the mean and its interval."""
    values = [run.validation for run in group.runs if not run.broken] or [group.low, group.validation, group.high]
    return [value for value in values if value is not None]


def _caption(comparison: Comparison, group: Group) -> str:
    caption = f"{score(group.validation, comparison.unit)} over {count(group.count, comparison.over[:-1])}"
    return f"{caption}, {group.broken:,} left out" if group.broken else caption


def _better_side(comparison: Comparison) -> str:
    return f"better to the {'right' if comparison.higher_is_better else 'left'}"


def _draw_difference(sheet: Sheet, comparison: Comparison, difference: float, low: float, high: float) -> None:
    limit = -comparison.max_drop if comparison.higher_is_better else comparison.max_drop
    sheet.heading("The difference", f"after less before, {_better_side(comparison)}")
    (row,) = sheet.rows(linear([0.0, low, high, limit]), [(change(difference), f"{change(low)} to {change(high)}")])
    row.upright(0, style.BEST_POSSIBLE, "No change")
    if limit:
        row.upright(limit, style.TARGET, "Largest allowed drop")
    row.span(low, high, style.WHISKER, "95% interval")
    row.dots([difference], _MEAN, "Difference")
    sheet.key()
