"""Numbers as programs print them and people type them."""

import math
import re
from collections.abc import Callable, Iterable

from fitdoctor.readers.wording import quoted
from fitdoctor.schemas.errors import InputError

# What loggers and people write where there is no value. Lower case.
NOT_LOGGED = frozenset({"na", "n/a", "#n/a", "#na#", "<na>", "none", "null", "-", "--", "?", "no log", "\N{EM DASH}"})

_LONGEST_NUMBER = 100
_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NUM!", "#VALUE!", "#NAME?", "#REF!"})
_PRINTED = re.compile(r"(?:tensor|tf\.Tensor|array|np\.float\d+)\(\[?([^,)\]]+)\]?(?:, *[a-z_]+=.*)?\)|\[([^,]+)\]")
_GAPS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?\s*%?")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?\s*%?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_number(text: str) -> float | None:
    """The number in a cell, or None. "1,234" is a thousand here: `decimal_commas` respells files where it is not."""
    try:
        return float(text)
    except ValueError:
        return _read_dressed(text.strip()) if len(text) <= _LONGEST_NUMBER else None


def _read_dressed(text: str) -> float | None:
    if text in _SPREADSHEET_ERRORS:
        return math.nan
    if printed := _PRINTED.fullmatch(text):
        text = printed[1] or printed[2]
    text = _GAPS.sub("", text.partition("±")[0].replace("\N{MINUS SIGN}", "-")).strip().removeprefix("'")
    digits = text.removesuffix("%").strip()
    if _GROUPED_BY_COMMAS.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _GROUPED_BY_POINTS.fullmatch(digits) and not _EITHER.fullmatch(digits):
        digits = digits.replace(".", "")
    try:
        return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def decimal_commas(sample: Iterable[str], separator: str) -> Callable[[str], str] | None:
    """A function that respells a cell with a decimal point, if these cells show a file of decimal commas."""
    cells = {cell.strip() for cell in sample}
    unclear = {cell for cell in cells if _EITHER.fullmatch(cell)}
    commas = any(map(_DECIMAL_COMMA.fullmatch, cells - unclear))
    points = any(map(_DECIMAL_POINT.fullmatch, cells - unclear))
    if not (commas or points) and (doubtful := sorted(cell for cell in unclear if "," in cell)):
        if separator not in ",;":
            raise InputError(
                f"The comma in {quoted(doubtful[0])} could mark decimals or thousands. "
                "Save the file with decimal points and no thousands separator."
            )
        commas = separator == ";"
    if not commas:
        return None

    def respell(cell: str) -> str:
        if "." not in cell:
            return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell.strip()) else cell
        if not points and _GROUPED_BY_POINTS.fullmatch(cell.strip()):
            return cell.replace(".", "").replace(",", ".")
        return cell

    return respell
