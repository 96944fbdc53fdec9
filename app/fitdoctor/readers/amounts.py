"""Numbers that are written with a currency or a unit, such as $1,200.50, (€30) or 12 kg."""

import re
from collections import Counter
from collections.abc import Collection
from statistics import median
from typing import NamedTuple

from fitdoctor.readers.cells import MULTIPLES, read_number
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import listed, quoted

# The last range is Unicode's block of currency signs.
_SIGN = "[A-Z]{0,2}[$¢£¤¥฿元円\u20a0-\u20c0]"
_CODES = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW|SGD|HKD|RUB|TRY"
_CURRENCY = re.compile(rf"{_SIGN}|{_CODES}|Rs\.?|kr\.?|zł|Kč")
_MINUS = "[-\N{MINUS SIGN}]"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<minus>{_MINUS})?\+?\s*(?P<before>{_CURRENCY.pattern})?\s*(?P<inner>{_MINUS}|\()?"
    r"(?P<digits>[.,]?\d(?:[\d.,'\s]{0,40}\d)?)"
    r"\s*(?P<after>[^\d\s()<>+-]{1,12})?(?(open)\)|\)?)"
)
# Keyboards for Chinese and Japanese type full-width forms of ASCII.
_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {0xFFE5: ord("¥")}
_MULTIPLE = re.compile(rf"(?P<multiple>(?ai:{'|'.join(MULTIPLES)}))(?P<currency>{_CURRENCY.pattern})?")
_COMMA_LAST = re.compile(r".*,(?:\d{1,2}|\d{4,})|.*\..*,\d+|0,\d+")
_POINT_LAST = re.compile(r".*\.(?:\d{1,2}|\d{4,})|.*,.*\.\d+|0\.\d+")
_TWO_POINTS = re.compile(r".*\..*\..*")
# Up to this share of the texts may be slips, such as "12 or so".
_MOST_IN_OTHER_UNITS = 0.05
# Numbers without a unit that are typically this many times larger or smaller than those with one are in another.
_OTHER_SCALE = 30


class Amounts(NamedTuple):
    numbers: dict[str, float]
    unit: str


def read_amounts(name: str, texts: Collection[str], bare: Collection[float] = ()) -> Amounts:
    """The number in each text that is one. Texts in several units, such as 1st and 2nd, are not numbers."""
    found = {text: match for text in texts if (match := _AMOUNT.fullmatch(text.translate(_NARROW)))}
    units = {text: _unit(match) for text, match in found.items()}
    if not found:
        return Amounts({}, "")
    spelled = Counter(unit for unit, _ in units.values() if unit)
    if 2 * len(found) > len(texts) and len(spelled) > 1 and all(map(is_currency, spelled)):
        raise InputError(
            f"The column {quoted(name)} holds amounts in {listed(spelled)}. "
            "Convert them to one currency, or leave the column out with ignore."
        )
    unit = max(spelled, key=spelled.__getitem__, default="")
    found = {text: found[text] for text, (own, _) in units.items() if own.rstrip("s") in ("", unit.rstrip("s"))}
    if len(found) < (1 - _MOST_IN_OTHER_UNITS) * len(units):
        return Amounts({}, "")
    is_european = _has_decimal_commas({match["digits"]: units[text][1] > 1 for text, match in found.items()})
    numbers = {}
    for text, match in found.items():
        digits = match["digits"]
        number = read_number(digits.replace(".", "").replace(",", ".") if is_european else digits.replace(",", ""))
        if number is not None:
            is_negative = match["open"] or match["minus"] or match["inner"]
            numbers[text] = number * units[text][1] * (-1 if is_negative else 1)
    if numbers and len(bare) and unit and not is_currency(unit):
        sizes = sorted(median(map(abs, each)) for each in (numbers.values(), bare))
        if 0 < _OTHER_SCALE * sizes[0] < sizes[1]:
            raise InputError(
                f"The column {quoted(name)} holds {quoted(next(iter(numbers)))} beside numbers of another size with no "
                "unit. Write all of them in full and in one unit, or leave the column out with ignore."
            )
    return Amounts(numbers, unit)


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit))


def _unit(match: re.Match[str]) -> tuple[str, float]:
    """With the multiple, which only money has: 3m is as likely to be metres."""
    before, after = match["before"] or "", match["after"] or ""
    if (found := _MULTIPLE.fullmatch(after)) and (currency := before or found["currency"]):
        return currency, MULTIPLES[found["multiple"].lower()]
    return before + after, 1


def _has_decimal_commas(amounts: dict[str, bool]) -> bool:
    """Each amount's digits come with whether a multiple follows them."""
    if any(map(_POINT_LAST.fullmatch, amounts)):
        return False
    if any(_COMMA_LAST.fullmatch(amount) or _TWO_POINTS.fullmatch(amount) for amount in amounts):
        return True
    # Beside 950, the point in 1.250 marks thousands, but not that in 1.250K.
    has_points = any("." in amount and not is_short for amount, is_short in amounts.items())
    return has_points and any(len(amount) == 3 and amount.isdigit() for amount in amounts)
