"""Tables within other text: those of Markdown and HTML, and those that a program lines up with spaces or rules."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED, TableBuilder, decimal_commas, read_number
from fitdoctor.readers.grid import HEAD_ROWS, column_names
from fitdoctor.readers.names import counter_kind, is_log_name, meaning_of
from fitdoctor.readers.table import Numbers, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import quoted

_RULES = "|│┃"
_MARKUP = re.compile(r"\*+|`|</?[a-z]{1,6}>|\\(?=_)|(?<![^\s|])__|__(?![^\s|])")
_MARKDOWN_RULE = re.compile(rb"[\s|:]*+-[\s|:-]*+")
# A count and a decimal, or the reverse, with no word or bar before them.
_LIKE_A_ROW = re.compile(rb"[\s|]*+(?:\d++[\s|]++-?\d++\.\d|\d++\.\d++[\s|]++\d)")
_TIME = re.compile(r"\d+(?::\d\d)+|[\d.]+ ?m?s")
_ELLIPSES = frozenset({"...", "..", "…", "⋮"})
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_NAME, _LONGEST_ROW = 80, 5_000
_HTML_TABLE = re.compile(rb"<table\b", re.IGNORECASE)
_HTML_END = re.compile(rb"</table\s*>|$", re.IGNORECASE)
_HTML_TO_TEXT = [
    (re.compile(pattern, re.IGNORECASE), text)
    for pattern, text in ((r"<t[dh]\b[^<>]*>", "|"), (r"</tr\s*>", "|\n"), (r"<[^<>]*>", ""))
]

Cells = Sequence[str]
Split = Callable[[str], list[str]]


class CutShort(Table):
    """A table that shows "..." for some of its rows, as pandas prints a long one."""


def html_as_text(text: bytes) -> bytes:
    """Each HTML table rewritten as rows of cells between bars."""
    parts, end = [], 0
    while start := _HTML_TABLE.search(text, end):
        parts.append(text[end : start.start()])
        end = next(_HTML_END.finditer(text, start.end())).end()
        table = " ".join(text[start.start() : end].decode(errors="replace").replace("|", "/").split())
        for pattern, replacement in _HTML_TO_TEXT:
            table = pattern.sub(replacement, table)
        parts.append(f"\n{html.unescape(table)}\n".encode())
    return b"".join([*parts, text[end:]]) if parts else text


def _between_rules(line: str) -> list[str]:
    line = line.strip().replace("│", "|").replace("┃", "|")
    return line.removeprefix("|").removesuffix("|").split("|")


def _at(separator: re.Pattern[str], line: str) -> list[str]:
    return separator.split(line.strip())


def _at_spaces(line: str) -> list[str]:
    return line.replace("No log", "-").split()


_at_tabs, _at_gaps = partial(_at, re.compile("\t")), partial(_at, re.compile(r"\s{2,}"))


def _unmarked(split: Split, line: str) -> list[str]:
    return split(_MARKUP.sub("", line))


class PrintedHeader(NamedTuple):
    names: tuple[str, ...]
    split: Split


@lru_cache(maxsize=2**10)
def header_of(line: str) -> PrintedHeader | None:
    """The names of a log's columns, if this line holds them."""
    is_ruled = any(rule in line for rule in _RULES)
    for split in (_between_rules,) if is_ruled else (_at_tabs, _at_gaps, _at_spaces):
        names = tuple(map(str.strip, _unmarked(split, line)))
        if len(names) < 2 or any(
            len(name) > _LONGEST_NAME or re.search(r"[:=]\s*\S|\s[\d.]{3}|:$", name) for name in names
        ):
            continue
        known = [name for name in names if is_log_name(name)]
        # Split at every space, a sentence that speaks of a loss would pass for names.
        is_sentence = split is _at_spaces and 2 * len(known) <= len(names)
        is_split_short = not is_ruled and any(map(_holds_two_names, names))
        is_scored = len(known) > 1 and any(meaning_of(name).is_score for name in known)
        if is_scored and not (is_sentence or is_split_short) and all(read_number(name) is None for name in names):
            return PrintedHeader(names, split)
    return None


def _holds_two_names(cell: str) -> bool:
    whole = [word for word in cell.split() if counter_kind(word) or (meaning_of(word).side and meaning_of(word).metric)]
    return len(whole) > 1


class _Layout(NamedTuple):
    """How a row is split, and which of its cells are counts, times or words. The header itself has no kinds."""

    split: Split
    kinds: str


@lru_cache(maxsize=2**12)
def _layout(header: PrintedHeader, shape: bytes) -> _Layout | None:
    line, is_ruled = shape.decode(errors="replace"), header.split is _between_rules
    if [*map(str.strip, _unmarked(header.split, line))] == [re.sub("[1-9]", "0", name) for name in header.names]:
        return _Layout(header.split, "")
    for split in (header.split,) if is_ruled else (header.split, _at_spaces):
        split = partial(_unmarked, split) if _MARKUP.search(line) else split
        kinds = "".join(map(_kind_of_cell, split(line)))
        # pandas prints its index with no name above it.
        fits = len(kinds) == len(header.names) or (
            not is_ruled and kinds[1:2] and kinds[0] in "0…" and len(kinds) == len(header.names) + 1
        )
        words, numbers = kinds.count("a"), kinds.count("0") + kinds.count(".")
        if fits and ("…" in kinds or (numbers > 0 and (is_ruled or words < numbers))):
            return _Layout(split, kinds.replace("-", "."))
    return None


def _kind_of_cell(cell: str) -> str:
    cell = cell.strip()
    if cell in _ELLIPSES:
        return "…"
    if not cell or cell.lower() in NOT_LOGGED:
        return "-"
    if re.fullmatch(r"\d+(?:/\d+)?", cell):
        return "0"
    return ":" if _TIME.fullmatch(cell) else "a" if read_number(cell) is None else "."


def read_below(header: PrintedHeader, lines: Iterator[bytes]) -> Iterator[tuple[list[int], Table]]:
    """The tables that this header opens, each with the lines of its rows. Other output may stand between rows.

    Where the header comes again, so does the table, unless its rows are counted.
    """
    rows: list[bytes] = []
    layouts: list[_Layout] = []
    gap: list[bytes] = []
    places: list[int] = []
    unread: dict[int, bytes] = {}
    header, lines = _with_index_name(header, lines)
    is_reopened, is_counted = False, any(map(counter_kind, header.names))

    for place, line in enumerate(lines):
        layout = _layout(header, line.translate(_ZEROS)) if len(line) <= _LONGEST_ROW else None
        if layout is None or not layout.kinds:
            unread |= {place: line} if is_counted and _LIKE_A_ROW.match(line) else {}
            gap, is_reopened = [*gap[-1:], line], is_reopened or layout is not None
            continue
        if rows and is_reopened:
            if not is_counted:
                yield places, _tabulate(header, rows, layouts)
                rows, layouts, places = [], [], []
        elif rows and len(gap) > 1 and b"|" in gap[0] and _MARKDOWN_RULE.fullmatch(gap[1]):
            break  # The head of another table.
        elif rows and gap and layout.kinds != layouts[-1].kinds:
            unread |= {place: line} if is_counted and _LIKE_A_ROW.match(line) else {}
            continue
        if not rows or len(layout.kinds) == len(layouts[0].kinds):
            gap, is_reopened = [], False
            rows.append(line)
            layouts.append(layout)
            places.append(place)
    if rows:
        table = _tabulate(header, rows, layouts)
        # What follows the last row may be any other table's.
        lost = [line.decode(errors="replace") for place, line in unread.items() if places[0] < place < places[-1]]
        table.repairs += unread_lines(len(lost), len(rows), lost[0]) if lost else []
        yield places, table


def _with_index_name(header: PrintedHeader, lines: Iterator[bytes]) -> tuple[PrintedHeader, Iterator[bytes]]:
    """pandas prints the name of its index on a line of its own, below the other names."""
    first = list(islice(lines, 2))
    words = [line.decode(errors="replace").split() for line in first]
    if len(first) == 2 and len(words[0]) == 1 and is_log_name(words[0][0]) and len(words[1]) == len(header.names) + 1:
        header = header._replace(names=(*words[0], *header.names))
    return header, chain(first, lines)


def unread_lines(count: int, read: int, example: str) -> list[Omission]:
    which = f"such as {quoted(example.strip())}" if example else "lost to NUL bytes"
    why = f"Could not read {numerals.count(count, 'line')} of scores, {which}."
    return [Omission("lines", count, why, out_of=read + count)] if count else []


def _tabulate(header: PrintedHeader, lines: list[bytes], layouts: list[_Layout]) -> Table:
    def rows() -> Iterator[Cells]:
        return (layout.split(line.decode(errors="replace")) for line, layout in zip(lines, layouts, strict=True))

    names = column_names(("", *header.names)[-len(layouts[0].kinds) :])
    builder = TableBuilder(decimal_commas(chain.from_iterable(islice(rows(), HEAD_ROWS)), "|"))
    for cells in rows():
        builder.add(names, cells)
    table = builder.build()
    table.lines = {row: lines[row].decode(errors="replace").strip() for row in (0, len(lines) - 1)}
    is_cut = any(2 * kinds.count("…") > len(kinds) for _, kinds in set(layouts))
    return CutShort(**vars(table)) if is_cut else table


def is_history(table: Table) -> bool:
    """Whether its rows follow each other in time, unlike those of a table of models, a sorted one or a summary."""
    counters = [column for column in table if counter_kind(column.name) in ("epoch", "step")]
    if counters:
        return any(_counts_rows(column.numeric().numbers, table) or column.is_text.all() for column in counters)
    index = [column for column in table if counter_kind(column.name)]
    others = [column for column in table if column not in index and not column.meaning.is_score]
    has_loss = any(column.meaning.quantity == "loss" for column in table.scores())
    is_labelled = any(column.is_text.all() or is_log_name(column.name) for column in others)
    return has_loss and not is_labelled and all(_counts_rows(column.numeric().numbers, table) for column in index)


def _counts_rows(counts: Numbers, table: Table) -> bool:
    moves = np.diff(counts)
    return 2 * len(counts) > table.length and bool(3 * (moves < 0).sum() <= len(moves))
