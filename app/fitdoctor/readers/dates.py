"""Dates and times of day as people write them, read a column at a time."""

import contextlib
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

_EPOCH = datetime(1970, 1, 1)
_LONGEST = 50
_CLOCK = re.compile(r"(?:^|[ T,]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:Z|UTC|GMT)?$", re.I)
_WEEKDAY_OR_ORDINAL = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b", re.I)
_SEPARATORS = re.compile(r"[-/.,\s]+")
_NAMED_MONTH = ("%d {} %Y", "{} %d %Y", "%d {} %y", "%Y {} %d", "{} %Y", "%Y {}")
_UNAMBIGUOUS = ("%Y %m %d", "%Y %m", "%m %Y", *(form.format(month) for month in ("%b", "%B") for form in _NAMED_MONTH))
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
# Between points, the day always comes first.
_EITHER_FIRST = re.compile(r"(?:[A-Za-z]+,? )?\d\d?[-/ ]\d\d?[-/ ]\d\d")
# A column is given up as soon as more than this share of its distinct cells are no dates. A long one is judged by
# those read so far and this many more, because each failure tries every form.
_MOST_UNREAD, _BENEFIT_OF_DOUBT = 0.05, 400

Moments = dict[str, datetime]


def read_dates(name: str, texts: Collection[str]) -> Moments:
    """The moment that each text stands for; none if the column is not one of dates."""
    day_first = _read_all(texts, _reader(_DAY_FIRST))
    if day_first and not any(map(_EITHER_FIRST.match, texts)):
        return day_first
    month_first = _read_all(texts, _reader(_MONTH_FIRST))
    if len(day_first) != len(month_first) or day_first == month_first:
        return max(day_first, month_first, key=len)
    # Monthly rows share their day. Read the other way, they would all fall into the first days of one month.
    monthly = [read for read in (day_first, month_first) if len({moment.day for moment in read.values()}) == 1]
    if len(monthly) == 1:
        return monthly[0]
    text = min(text for text in day_first if day_first[text] != month_first.get(text))
    raise InputError(
        f"In the column {quoted(name)}, {quoted(text)} could start with the day or with the month. "
        "Write the dates year first, as in 2025-01-31, or leave the column out with ignore."
    )


def days(moment: datetime) -> float:
    return (moment - _EPOCH) / timedelta(days=1)


def _read_all(texts: Collection[str], read: Callable[[str], datetime | None]) -> Moments:
    moments: Moments = {}
    for seen, text in enumerate(texts, start=1):
        if moment := read(text):
            moments[text] = moment
        elif seen - len(moments) > _MOST_UNREAD * min(len(texts), seen + _BENEFIT_OF_DOUBT):
            return {}
    return moments


def _reader(ambiguous: tuple[str, ...]) -> Callable[[str], datetime | None]:
    """Remembers the days that it has read, and tries first the form that fitted last."""
    forms = [*ambiguous, *_UNAMBIGUOUS]
    known: dict[str, datetime | None] = {"": _EPOCH}

    def read_day(text: str) -> datetime | None:
        words = _SEPARATORS.sub(" ", _WEEKDAY_OR_ORDINAL.sub("", text)).strip()
        # A version such as 1.2.10 is no date.
        if "." in text and not re.search(r"\d{4}|^\d\d\.\d\d\.", text):
            return None
        for form in forms:
            with contextlib.suppress(ValueError):
                day = datetime.strptime(words, form)
                forms.sort(key=form.__ne__)
                return day
        return None

    def read(text: str) -> datetime | None:
        if len(text) > _LONGEST or not any(map(str.isdigit, text)):
            return None
        with contextlib.suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        clock = _CLOCK.search(text)
        written = text[: clock.start()] if clock else text
        day = known[written] if written in known else known.setdefault(written, read_day(written))
        with contextlib.suppress(OverflowError):
            return day + _time_of_day(clock) if day and clock else day
        return None

    return read


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hours, minutes, seconds, half = clock.groups()
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return timedelta(hours=hour, minutes=int(minutes), seconds=float((seconds or "0").replace(",", ".")))
