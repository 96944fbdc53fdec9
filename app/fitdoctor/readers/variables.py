"""What a column of a data set holds: numbers, amounts, flags, dates, categories or ids. Each repair is put in words."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.readers.amounts import is_currency, read_amounts
from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.readers.dates import days, read_dates
from fitdoctor.readers.table import Column, Mask, Numbers
from fitdoctor.schemas.limits import MAX_NAME_LENGTH
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.quoting import quoted

Labels = NDArray[np.object_]

_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "on"), 1.0) | dict.fromkeys(("false", "f", "no", "n", "off"), 0.0)
_NO_VALUE = NOT_LOGGED | {"nat", ".", "missing", "unknown", "nil"}
# Among other words, these are North America and the like.
_FAIR_LABELS = {"na", "none", "unknown", "missing", "nil"}
# Up to this share of a column may be stray text, and the rest still count as numbers or dates.
_MOST_STRAY = 0.2
# Fewer distinct numbers than this are categories if words go with them, as in 3G and 4G, or 1, 2 and "3 or more".
_FEWEST_MEASUREMENTS = 10
# Shorter labels differ by their case in earnest, as the genotypes Aa and AA do.
_SHORTEST_WORD = 3
_NAMES_AN_ID = re.compile(
    r"(?i:^(?:index|idx|row|unnamed: ?0|rownames)$|(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$"
)
_NAMES_A_COUNTER = re.compile(r"(?i)(?:row|record|serial|sr|sl)[\W_]*(?:no|nr|num|number)\.?")
# A table this short has few repeats in any column.
_FEWEST_ROWS_TO_TELL = 20


class Variable(NamedTuple):
    """One entry per row. A blank is NaN among numbers, and None among labels."""

    kind: Literal["numbers", "flags", "dates", "labels"]
    values: Numbers | Labels
    """Dates count days since 1970."""
    stray: tuple[int, str] | None
    """The row and text of the first cell that was made blank because it is not of this kind."""
    notes: list[str]

    @property
    def is_blank(self) -> Mask:
        return np.array([label is None for label in self.values]) if self.kind == "labels" else np.isnan(self.values)

    @property
    def distinct(self) -> int:
        filled = self.values[~self.is_blank]
        return len(set(filled) if self.kind == "labels" else np.unique(filled))


def read_variable(column: Column, rows: int) -> Variable:
    numbers = np.full(rows, np.nan)
    numbers[column.rows] = np.where(np.isfinite(column.numbers), column.numbers, np.nan)
    written = column.take(column.is_text)
    if written.texts is None or not len(written):
        return Variable("numbers", numbers, None, [])
    texts = Counter({text: cells for text, cells in Counter(written.texts).items() if text.lower() not in _NO_VALUE})
    name, plain_numbers = quoted(column.name), numbers[~np.isnan(numbers)]

    def filled(kind: Literal["numbers", "flags", "dates"], read: Mapping[str, float], note: str) -> Variable:
        cells = [(row, str(text)) for row, text in written.cells()]
        numbers[written.rows] = [read.get(text, np.nan) for _, text in cells]
        strays = [(row, text) for row, text in cells if text in texts and text not in read]
        notes = [note] if read else []
        if strays:
            notes.append(f"Read {count(len(strays), 'cell')} of {name}, such as {quoted(strays[0][1])}, as blank.")
        return Variable(kind, numbers, strays[0] if strays else None, notes)

    def is_mostly(read: Mapping[str, object]) -> bool:
        stray = sum(cells for text, cells in texts.items() if text not in read)
        return stray <= _MOST_STRAY * (len(plain_numbers) + texts.total())

    if texts and all(text.lower() in _FLAGS for text in texts) and np.isin(plain_numbers, (0, 1)).all():
        return filled("flags", {text: _FLAGS[text.lower()] for text in texts}, f"Read {name} as true or false.")
    if (
        len(plain_numbers) <= _MOST_STRAY * len(column)
        and (dates := read_dates(column.name, texts))
        and is_mostly(dates)
    ):
        numbers[:] = np.nan
        return filled("dates", {text: days(moment) for text, moment in dates.items()}, f"Read {name} as dates.")
    amounts, unit = read_amounts(column.name, texts, plain_numbers)
    distinct = len(np.unique(np.r_[plain_numbers, list(amounts.values())]))
    is_graded = unit and not is_currency(unit) and 2 * distinct <= len(column)
    is_clean = len(amounts) == len(texts) and not is_graded
    if distinct and is_mostly(amounts) and (is_clean or distinct >= _FEWEST_MEASUREMENTS):
        return filled("numbers", amounts, f"Read {name} as numbers{f' in {quoted(unit)}' if unit else ''}.")
    return read_labels(column, rows)


def read_labels(column: Column, rows: int) -> Variable:
    """Every cell as a label. Spellings that differ only in their case become the commonest of them."""
    cells = [str(cell)[:MAX_NAME_LENGTH] for _, cell in column.cells()]
    spellings: dict[str, str] = {}
    labels: dict[str, str | None] = {}
    for text, _ in Counter(cells).most_common():
        word = " ".join(text.casefold().split())
        is_blank = word == "nan" or word in _NO_VALUE - _FAIR_LABELS
        labels[text] = None if is_blank else spellings.setdefault(word if len(word) >= _SHORTEST_WORD else text, text)
    values = np.full(rows, None)
    values[column.rows] = [labels[cell] for cell in cells]
    notes = [
        f"Merged the spellings in {quoted(column.name)} that differ only in case, such as {quoted(text)} and "
        f"{quoted(label)}."
        for text, label in labels.items()
        if label not in (None, text)
    ]
    return Variable("labels", values, None, notes[:1])


def is_named_as_id(name: str) -> bool:
    return bool(_NAMES_AN_ID.search(name) or _NAMES_A_COUNTER.fullmatch(name))


def is_mostly_distinct(variable: Variable) -> bool:
    """As ids, names and free text are, of which a model could learn nothing that holds for another row."""
    filled, distinct = int((~variable.is_blank).sum()), variable.distinct
    return 2 * distinct > filled if filled >= _FEWEST_ROWS_TO_TELL else distinct == filled > 2
