"""Dates and times of day as people write them, read a column at a time."""

import contextlib
import re
from calendar import monthrange
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

_EPOCH = datetime(1970, 1, 1)
_LONGEST = 50
_CLOCK = re.compile(r"(?:^|[ T,]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:Z|UTC|GMT)?$", re.I)
_WEEKDAY_OR_ORDINAL = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b", re.I)
_SEPARATORS = re.compile(r"[-/.,\s]+")
_NAMED_MONTH = ("%d {} %Y", "{} %d %Y", "%d {} %y", "{} %d %y", "%Y {} %d", "{} %Y", "%Y {}")
_UNAMBIGUOUS = ("%Y %m %d", "%Y %m", "%m %Y", *(form.format(month) for month in ("%b", "%B") for form in _NAMED_MONTH))
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_YEAR_FIRST = ("%y %m %d",)
_THREE_PAIRS = re.compile(r"\d\d([-/.])\d\d?\1\d\d?(?!\d)")
# Dates that are not monthly reach over at least this many days of the month, which the years of few tables do.
_SPREAD_DAYS = 14
# Tables tell of the past, and look ahead by up to this many years.
_YEARS_AHEAD = 10
# Where no run of this many years is missing from a column, nothing shows where its century turns.
_CLEAR_GAP = 5
# Between points, the day always comes first.
_EITHER_FIRST = re.compile(r"(?:[A-Za-z]+,? )?\d\d?[-/ ]\d\d?[-/ ]\d\d")
# A column is given up as soon as more than this share of its distinct cells are no dates. A long one is judged by
# those read so far and this many more, because each failure tries every form.
_MOST_UNREAD, _BENEFIT_OF_DOUBT = 0.05, 400

Moments = dict[str, datetime]


def read_dates(name: str, texts: Collection[str]) -> Moments:
    """The moment that each text stands for; none if the column is not one of dates."""
    day_first = _read_all(texts, _reader(_DAY_FIRST))
    is_settled = day_first and not any(map(_EITHER_FIRST.match, texts))
    month_first = {} if is_settled else _read_all(texts, _reader(_MONTH_FIRST))
    year_first = _read_all(texts, _reader(_YEAR_FIRST)) if any(map(_THREE_PAIRS.match, texts)) else {}
    if year_first:
        own, other = _likelihood(year_first), max(map(_likelihood, (day_first, month_first)))
        if own > other:
            return _in_their_century(name, year_first)
        # Between slashes or points, the year is last by custom.
        if own == other and (unclear := [t for t in year_first if "-" in t and year_first[t] != day_first.get(t)]):
            raise _unclear(name, f"{quoted(unclear[0])} could start or end with the year")
    return _in_their_century(name, _day_or_month_first(name, day_first, month_first))


def _likelihood(moments: Moments) -> tuple[int, int]:
    """How many texts are dates when read this way, and how many habits of real dates they then show."""
    dates = list(moments.values())
    of_month = {date.day for date in dates} or {0}
    is_monthly = of_month == {1} or all(date.day == monthrange(date.year, date.month)[1] for date in dates)
    is_spread = max(of_month) - min(of_month) >= _SPREAD_DAYS
    return len(dates), (is_monthly or is_spread) + (sorted(dates) in (dates, dates[::-1]))


def _day_or_month_first(name: str, day_first: Moments, month_first: Moments) -> Moments:
    if len(day_first) != len(month_first) or day_first == month_first:
        return max(day_first, month_first, key=len)
    # Monthly rows share their day. Read the other way, they would all fall into the first days of one month.
    monthly = [read for read in (day_first, month_first) if len({moment.day for moment in read.values()}) == 1]
    if len(monthly) == 1:
        return monthly[0]
    text = min(text for text in day_first if day_first[text] != month_first.get(text))
    raise _unclear(name, f"{quoted(text)} could start with the day or with the month")


def _in_their_century(name: str, moments: Moments) -> Moments:
    """Years of two digits stay together: the century turns in the longest run of years that the column lacks."""
    short = {text: moment for text, moment in moments.items() if _has_short_year(text)}
    if not short:
        return moments
    years = sorted({moment.year % 100 for moment in short.values()})
    latest = datetime.now(UTC).year + _YEARS_AHEAD
    gaps = {year: (year - last - 1) % 100 + 1 for last, year in pairwise([years[-1], *years])}
    # The gap in which the future lies is the likelier one, so it counts double.
    first = max(gaps, key=lambda year: gaps[year] * (1 + ((year - latest - 1) % 100 < gaps[year])))
    if gaps[first] <= _CLEAR_GAP:
        raise _unclear(name, "the years have two digits and fill a whole century")
    half = (100 - gaps[first]) // 2
    start = latest - (latest - first - half) % 100 - half
    try:
        return moments | {text: at.replace(year=start + (at.year - start) % 100) for text, at in short.items()}
    except ValueError:
        raise _unclear(name, "a 29 February fits the century of no other date") from None


def _has_short_year(text: str) -> bool:
    day = _CLOCK.sub("", text)
    return bool(day) and not re.search(r"\d{4}", day) and len(re.findall(r"\d+|[a-zA-Z]{3,}", day)) > 2


def _unclear(name: str, fault: str) -> InputError:
    return InputError(
        f"In the column {quoted(name)}, {fault}. "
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
