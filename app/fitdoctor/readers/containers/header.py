"""Finding the header among a table's first rows, below whatever titles and notes stand above it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from fitdoctor.readers.cells import read_number
from fitdoctor.readers.table import require_room

# Room for a settings dump above the table.
HEAD_ROWS = 200
# A row of units and a rule may stand between the header and the numbers.
_ROWS_TO_NUMBERS = 3

Row = Sequence[str]
Expected = Callable[[str], bool]
"""Whether a cell is a name that the caller looks for."""


class Header(NamedTuple):
    """A row that could be the header. The greatest is the likeliest."""

    above_numbers: bool
    only_names: bool
    expected: int
    filled: int
    earliness: int

    @property
    def place(self) -> int:
        return -self.earliness


def find_header(head: Sequence[Row], expected: Expected) -> Header | None:
    return max(_candidates(head, expected), default=None)


def _candidates(head: Sequence[Row], expected: Expected) -> Iterator[Header]:
    for place, row in enumerate(head):
        require_room(len(row) - 1)
        filled = [cell for cell in row if cell.strip()]
        texts = [cell for cell in filled if read_number(cell) is None]
        if len(row) < 2 or not texts:
            continue
        known = sum(map(expected, texts))
        if len(texts) < len(filled) and not known:
            continue
        below = head[place + 1 : place + 1 + _ROWS_TO_NUMBERS]
        above_numbers = any(len(other) > 1 and holds_number(other) for other in below)
        only_names = known > 0 and len(texts) == len(filled)
        yield Header(above_numbers, only_names, known, len(filled), -place)
        # A later header belongs to an appended run.
        if only_names and known > 1 and below and len(below[0]) > 1 and holds_number(below[0]):
            return


def holds_number(row: Row) -> bool:
    return any(read_number(cell) is not None for cell in row)


def column_names(header: Row, above: Row = ()) -> tuple[str, ...]:
    """One distinct name per column. Names that repeat take the group written above them, as in merged cells."""
    names = [" ".join(cell.strip("#\ufeff \t").split()) for cell in header]
    if any(name and count > 1 for name, count in Counter(names).items()) and len(above) > 1:
        groups = list(accumulate(map(str.strip, above[: len(names)]), _carry))
        names = [f"{group} {name}".strip() for group, name in zip_longest(groups, names, fillvalue="")]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        name = name or ("index" if place == 0 else f"column {place + 1}")
        seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} [{seen[name]}]"
    return tuple(names)


def _carry(last: str, cell: str) -> str:
    return cell or last


def repeated(names: Sequence[str]) -> dict[str, str]:
    """The name as written, for each that `column_names` had to number."""
    written = {name: name.rpartition(" [")[0] for name in names if name.endswith("]")}
    every = set(names)
    return {name: first for name, first in written.items() if first in every}
