"""Printed text to series of numbers, in time that grows with the text.

A log repeats a few kinds of line with other digits. So each line is reduced to its shape, in which every run of digits
is one 0. Only a new shape is read word by word, and numpy then lifts the numbers from all the lines that have it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fitdoctor.readers.cells import decimal_commas, read_number
from fitdoctor.readers.printed.lines import Label, Line, Span, read_line
from fitdoctor.readers.table import Mask, Numbers, Rows
from fitdoctor.schemas.errors import InputError

# A bar that redraws ten times a second draws this many lines in twelve days.
MAX_LINES = 10_000_000
# The words and numbers that may be read one by one, which takes seconds. Real logs have a few thousand.
MAX_DISTINCT_WORDS = 300_000
# A line of a hundred scores is shorter. Longer ones hold data, and only their named numbers are read.
_LONGEST_LINE, _MOST_FIELDS = 5_000, 100
# As much text as this may stand before a name and still speak of it, as a timestamp or "Best so far" does.
_NEAR = 80
_LONGEST_HEADING = 120
_LONGEST_NUMBER = 32
# Small enough for the processor's cache.
_BLOCK_BYTES = 2**18
_MOST_SHAPES = 2**17
# Digits that follow a letter belong to a name, as in top5 and recall@100, and this many of them stay in the shape.
_NAME_DIGITS = 3

_ESCAPE = re.compile(rb"\x1b(?:\[[0-9;?]{0,20}[B-Za-z]|\][^\x07\x1b\n]{0,300}\x07)")
# What is left of a colour when a web page or an editor drops the escape character.
_COLOUR = re.compile(rb"(?:\xef\xbf\xbd|\xe2\x90\x9b|\^\[)?\[\d{1,2}(?:;\d{1,3}){0,6}m")
# A file that ends in the middle of "0.52" must not end with a loss of 0.
_CUT_NUMBER = re.compile(rb"(?i)loss\W{1,4}(\d\.?|0\.0+)\Z")
# A write that never reached the disk leaves NUL bytes in place of its text. Fewer than these replaced nothing.
_HOLE = re.compile(rb"\0\0\0\0+")
_BREAKS = bytes.maketrans(b"\r\b\x0c", b"\n\n\n")
# tqdm's bar has hundreds of states, each of which would be a new shape.
_BAR = re.compile(rb"%\|[^|\n]{5,1000}+\|")
_TELLING_WORD = re.compile(
    rb"loss|epo|step|iter|batch|train|score|(?<![a-z])(?:acc|err|auc|ep\b|round|fold|seed|trial|cv|val|eval|dev|test|learn"
    rb"|best|lr|model|run)|[:=] ?0"
)
_TELLING_NUMBER = re.compile(rb"0[.,]0|nan\b|[:=] ?0|(?:epoch|step|iter)\W{0,3}0")
_VALUE = rb"(?:tensor\()?[-\[]?(?:\d[\d.,/]{0,30}+(?:e[-+]?\d+)?[%km\]]?|nan|inf)"
_FIELDS = re.compile(
    rb"(?:loss|acc|auc|err|score|val|dev|test|train|epoch|step|iter)[a-z_/@. )]{0,30}?[\d'\"]{0,3}[:= -]{1,4}%b"
    rb"(?:[ ,;|'\"-]{1,4}[a-z][\w/@ ]{0,30}+['\"]?[:=] ?%b){0,%d}+" % (_VALUE, _VALUE, _MOST_FIELDS)
)
_LAST_WORDS = re.compile(rb"(?:\b(?:best|final) )?[\w/]{0,30}\Z")
_WORDS = re.compile(rb"\w{1,20}|\W{10}")
_NAMES = re.compile(r"\b[^\W\d_]\w+")
_IS_LETTER = np.array([chr(byte).isalpha() and byte < 128 for byte in range(256)])
_STARTS_NAME = _IS_LETTER | np.isin(np.arange(256), list(b"@_"))

Bytes = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class PrintedSeries:
    label: Label
    lines: Rows
    values: Numbers

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, chosen: Mask | Rows | slice) -> "PrintedSeries":
        return PrintedSeries(self.label, self.lines[chosen], self.values[chosen])

    def between(self, first: int, end: int) -> "PrintedSeries":
        return self.take(slice(*np.searchsorted(self.lines, (first, end))))


@dataclass(frozen=True)
class Printout:
    """Lines are numbered from 0 without the empty ones, and each redraw of a bar is one."""

    text: bytes
    starts: Rows
    kinds: list[Line]
    kind_of: NDArray[np.int32]
    series: list[PrintedSeries]

    def __len__(self) -> int:
        return len(self.starts)

    def line(self, number: int) -> str:
        start = self.starts[number]
        return self.text[start : self.text.index(b"\n", start)].decode(errors="replace")

    def line_at(self, offset: int) -> int:
        return int(np.searchsorted(self.starts, offset, side="right")) - 1

    def offset(self, line: int) -> int:
        return int(self.starts[line]) if line < len(self) else len(self.text)

    def raw_lines(self, first: int, end: int) -> Iterator[bytes]:
        return filter(None, self.text[self.offset(first) : self.offset(end)].split(b"\n"))

    def words(self, number: int) -> list[str]:
        """None of a line such as "Saving the best model", which comes only now and then."""
        return [] if self.is_aside[number] else _NAMES.findall(self.line(number)[:_LONGEST_LINE])

    def where(self, wanted: list[bool]) -> Rows:
        """The lines of the kinds that are wanted."""
        return np.flatnonzero(np.array(wanted)[self.kind_of])

    @cached_property
    def holes(self) -> Rows:
        """The lines that stand for lost text."""
        return np.flatnonzero(np.frombuffer(self.text, np.uint8)[self.starts] == 0)

    @cached_property
    def is_aside(self) -> Mask:
        is_aside = np.array([kind.is_aside for kind in self.kinds])[self.kind_of]
        is_aside[1:] |= np.array([kind.announces_aside for kind in self.kinds])[self.kind_of[:-1]]
        return is_aside


def clean(text: bytes) -> bytes:
    """Without colours, and with each redraw on a line of its own. A hole becomes a line of one NUL byte."""
    parts = _HOLE.split(text) if b"\0" in text else [text]
    text = b"\n\0\n".join(_without_cut_number(part.replace(b"\0", b"")) for part in parts)
    if b"\x1b" in text:
        text = _ESCAPE.sub(b"", text).replace(b"\x1b[A", b"\n")
    if b"[0m" in text:
        text = _COLOUR.sub(b"", text)
    return _BAR.sub("%|█|".encode(), text.translate(_BREAKS)) + b"\n"


def _without_cut_number(text: bytes) -> bytes:
    cut = _CUT_NUMBER.search(text[-_LONGEST_NUMBER:])
    return text[: -len(cut[1])] if cut else text


def _is_worth_reading(shape: bytes) -> bool:
    """Most of what else a program prints, such as its samples of text, is passed over at this cost alone."""
    if not _TELLING_WORD.search(shape := shape.lower()):
        return False
    return len(shape) <= _LONGEST_HEADING or bool(
        _TELLING_NUMBER.search(shape) or b"|" in shape or b"  " in shape or b"\t" in shape
    )


class Scanner(dict[bytes, int]):
    """The number of each shape's kind of line. One scanner serves all the texts of a file, within one limit."""

    def __init__(self) -> None:
        self.kinds = [Line()]
        self._labels: dict[Label, int] = {}
        self._words_read = 0
        # For each kind, where its numbers begin in `_slots`. A divisor's slot follows its score's, with no label.
        self._first_slots = _Growing(2, [(0, 0)])
        self._slots = _Growing(4, [])

    def __missing__(self, shape: bytes) -> int:
        if len(self) >= _MOST_SHAPES:
            self.clear()
        self[shape] = kind = self._learn(shape) if _is_worth_reading(shape) else 0
        return kind

    def _learn(self, shape: bytes) -> int:
        self._words_read += len(_WORDS.findall(shape))
        if self._words_read > MAX_DISTINCT_WORDS:
            raise InputError(
                f"This text has more than {MAX_DISTINCT_WORDS:,} words in lines that differ by more than their "
                "numbers. Keep only the lines with scores, as with grep -i loss."
            )
        text = shape.decode(errors="surrogateescape")

        def in_bytes(span: Span) -> list[int]:
            return [edge if text.isascii() else len(text[:edge].encode(errors="surrogateescape")) for edge in span]

        line = read_line(text)
        first = len(self._slots)
        for field in line.fields:
            self._slots.add(*in_bytes(field.span), self._labels.setdefault(field.label, len(self._labels)), field.scale)
            if field.divisor:
                self._slots.add(*in_bytes(field.divisor), -1, 1)
        self._first_slots.add(first, len(self._slots) - first)
        self.kinds.append(line)
        return len(self.kinds) - 1

    def scan(self, text: bytes) -> Printout:
        text = clean(text)
        starts, kinds, lines, slots, numbers = [], [], [], [], _Numbers()
        count = 0
        for block_starts, block in _blocks(text):
            places, shapes = _shapes(block)
            ends = np.flatnonzero(shapes == ord("\n"))
            if count + len(ends) > MAX_LINES:
                raise InputError(f"This text has more than {MAX_LINES:,} lines. Keep only the lines with scores.")
            begins = np.concatenate([[0], ends + 1])[:-1]
            kind = np.fromiter(map(self.__getitem__, shapes.tobytes().split(b"\n")), np.int32, len(ends))
            first, counts = self._first_slots.rows[kind].astype(np.intp).T
            line = np.repeat(np.arange(len(ends)), counts)
            slot = np.arange(len(line)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
            numbers.lift(block, places[begins[line, None] + self._slots.rows[slot, :2].astype(np.intp)])
            starts.append(block_starts)
            kinds.append(kind)
            lines.append(count + line)
            slots.append(slot.astype(np.int32))
            count += len(ends)
        series = self._sort(np.concatenate(lines), np.concatenate(slots), numbers)
        return Printout(text, np.concatenate(starts), self.kinds, np.concatenate(kinds), series)

    def _sort(self, lines: Rows, slots: NDArray[np.int32], numbers: "_Numbers") -> list[PrintedSeries]:
        names = list(self._labels)
        labels = self._slots.rows[slots, 2].astype(np.int32)
        scales = self._slots.rows[slots, 3]
        values = numbers.finish(lambda place: names[labels[place]].role == "score") * scales
        # In binary, 1.005 times 1,000 falls short of 1,005.
        values[scales > 1] = values[scales > 1].round(6)
        divisors = np.flatnonzero(labels < 0)
        values[divisors - 1] /= values[divisors]
        order = np.argsort(labels, kind="stable")[len(divisors) :]
        groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
        return [PrintedSeries(names[labels[group[0]]], lines[group], values[group]) for group in groups]


class _Growing:
    """Rows of numbers that are added one at a time, and read as an array in between."""

    def __init__(self, width: int, rows: list[tuple[float, ...]]) -> None:
        self.rows = np.zeros((64, width))
        self._length = len(rows)

    def __len__(self) -> int:
        return self._length

    def add(self, *row: float) -> None:
        if self._length == len(self.rows):
            self.rows = np.concatenate([self.rows, np.zeros_like(self.rows)])
        self.rows[self._length] = row
        self._length += 1


class _Numbers:
    """A comma may mark decimals or thousands, which only the whole text tells, so numbers with one are read last."""

    def __init__(self) -> None:
        self._values: list[Numbers] = []
        self._with_commas: dict[int, str] = {}
        self._count = 0

    def lift(self, block: Bytes, spans: Rows) -> None:
        lengths = spans[:, 1] - spans[:, 0]
        columns = np.arange(min(lengths.max(initial=3), _LONGEST_NUMBER))
        cells = block.take(spans[:, :1] + columns, mode="clip") * (columns < lengths[:, None])
        texts = cells.view(f"S{len(columns)}").ravel()
        for place in np.flatnonzero((lengths > _LONGEST_NUMBER) | (cells == ord(",")).any(axis=1)).tolist():
            self._with_commas[self._count + place] = block[slice(*spans[place])].tobytes().decode()
            texts[place] = b"0"
        self._values.append(texts.astype(float))
        self._count += len(texts)

    def finish(self, is_score: Callable[[int], bool]) -> Numbers:
        values = np.concatenate(self._values)
        scores = {place: text for place, text in self._with_commas.items() if is_score(place)}
        if scores and len(self._with_commas):
            has_points = bool((values % 1 > 0).any())
            respell = decimal_commas([*set(scores.values()), "0.5" if has_points else ""], " ")
            self._with_commas |= {place: respell(text) for place, text in scores.items()} if respell else {}
        values[list(self._with_commas)] = [read_number(text) for text in self._with_commas.values()]
        return values


def _blocks(text: bytes) -> Iterator[tuple[Rows, Bytes]]:
    """Whole lines, with where each that is not empty starts in the text."""
    start = 0
    while start < len(text):
        end = text.index(b"\n", min(start + _BLOCK_BYTES, len(text) - 1)) + 1
        block = np.frombuffer(text, np.uint8, end - start, start)
        ends = np.flatnonzero(block == ord("\n"))
        lengths = np.diff(ends, prepend=-1) - 1
        if lengths.max() > _LONGEST_LINE:
            block = np.frombuffer(b"\n".join(map(_abridged, text[start:end].split(b"\n"))), np.uint8)
        yield start + (ends - lengths)[lengths > 0], block
        start = end


def _abridged(line: bytes) -> bytes:
    """A line that is too long, without the data between its named numbers."""
    if len(line) <= _LONGEST_LINE:
        return line
    kept, end, lowered = b"", 0, line.lower()
    for found in islice(_FIELDS.finditer(lowered), _MOST_FIELDS):
        if found.start() - end > _NEAR:
            kept, end = kept + b", ", next(_LAST_WORDS.finditer(lowered, found.start() - _NEAR, found.start())).start()
        if len(kept) + found.end() - end > _LONGEST_LINE:
            break
        kept, end = kept + line[end : found.end()], found.end()
    return kept + b" "


def _shapes(block: Bytes) -> tuple[Rows, Bytes]:
    """The shapes of the lines that are not empty, and for each of their bytes its place in the block."""
    is_digit, is_break = block - ord("0") < 10, block == ord("\n")
    in_name = np.zeros(len(block), bool)
    in_name[1:] = _STARTS_NAME.take(block[:-1])
    in_name[2:] |= (block[1:-1] == ord("-")) & in_name[1:-1]
    in_name &= is_digit
    for _ in range(_NAME_DIGITS - 1):
        in_name[1:] |= in_name[:-1] & is_digit[1:]
    is_repeat = is_break.copy()
    is_repeat[1:] = (is_break[1:] & is_break[:-1]) | (is_digit[1:] & is_digit[:-1] & ~in_name[1:])
    places = np.flatnonzero(~is_repeat)
    return places, np.where(is_digit & ~in_name, np.uint8(ord("0")), block).take(places)
