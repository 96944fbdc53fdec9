"""Lists of numbers as people type them and as Python prints them. What can be read in two ways is refused."""

import io
import math
import re
from collections.abc import Iterator
from itertools import dropwhile, filterfalse
from typing import NamedTuple

from fitdoctor.readers.cells import NOT_LOGGED, read_number
from fitdoctor.readers.names import meaning_of
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.seed_names import seed_in

# A pass or a fail for each of 100,000 examples. Longer texts are logs, and are not searched for lists.
MAX_TYPED_BYTES = 2**20

_WRAPPERS = re.compile(
    r"\b(?:(?:np|numpy|torch)\.)?(?:array|tensor|float\d\d|int\d\d)\("
    r"|,?\s{0,80}(?:dtype|device)=[\w.:']+|^Out ?\[\d+\]:|(?<![\d%])(?<![\d%] )\(|[){}]"
)
# A comment that lists no numbers, a Markdown fence, Excel's mark of its separator, or a row of empty cells.
_ASIDE = re.compile(r'# (?!.*\d[\s,;]++[-+.]?\d).*|```\w*|sep=.|[\s,;"]*')
_QUOTED_NUMBER = re.compile(r'"([-+.\de]++%?)"')
_WORD = re.compile(r"(?<![\w/])(?!(?:nan?|n/a|inf|none|null|true|false)\b)[^\W\d]", re.IGNORECASE)
_LONGEST_FOOTER = 200
_SERIES_FOOTER = re.compile(r"\n(?:Name: ([^\n,]{1,80}), )?dtype: \w+\s*\Z")
_NAME = re.compile(r"""\s*['"]?([^\W\d][^\n\t,;=:'"\[]{0,80}?)['"]?(?:\s*[=:,;]\s*|\s+(?=[-+.\d\[])|\s*$)""")
_NEXT_KEY = re.compile(r""",\s{0,80}(?=['"][^\n'"]{1,80}['"]:|\d+: )""")
_NUMBERED = re.compile(r"(?:(?:seed|fold|run|split)[ _#]?)?(\d+)(?:[:.)]?\s+|\s*[:=;]\s*|,\s*(?=\d*\.))(\S+ ?%?)", re.I)
_IN_PAIRS = re.compile(r"(?:\d++[\s,;]++-?\d*+\.\d++%?[\s,;]*+){2,}+")
_INNER_LIST = re.compile(r"\[([^\[\]]*)\]")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+%?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
# 0 .95, 0. 95, 0, 95 or 1 234: more likely one number with a stray space than two.
_BROKEN_BY_A_SPACE = re.compile(r"(?:^|\s)[-+]?(?:\d+ +[.,]\d|\d+\. +\d+(?:\s|$))|^[-+]?(?:0,? +\d{2,}|\d \d{3})$")
_MARKS = {"true": 1.0, "false": 0.0} | dict.fromkeys(NOT_LOGGED, math.nan)


class TypedList(NamedTuple):
    name: str
    """Empty where none stands before it."""
    points: list[list[float]]
    """Each with one number, or with those of an inner list. NaN stands for one that is missing."""
    is_numbered: bool = False
    """A whole number stood before each, such as its seed or its row."""

    @property
    def numbers(self) -> list[float]:
        return [number for point in self.points for number in point]


def read_line(text: str) -> list[float] | None:
    """The numbers on one line or in one pair of brackets. None if it holds anything else."""
    text = _WRAPPERS.sub("", text).strip().rstrip(",;").replace(" %", "%")
    is_printed = text.startswith("[")
    words = re.findall(r"[^\s,;\[\]]+", text) if is_printed else _typed_words(text)
    numbers = [_MARKS.get(word.lower(), read_number(word)) for word in words]
    if not numbers or None in numbers:
        return None
    if not is_printed:
        _require_one_reading(text, words)
    return [number for number in numbers if number is not None]


def _typed_words(text: str) -> list[str]:
    """In 1,3,9 the commas set the numbers apart, and in 0,5 1,5 the spaces do."""
    spaced = re.split(r",?[\s;]+", text)
    return [each for word in spaced for each in ([word] if _DECIMAL_COMMA.fullmatch(word) else word.split(",")) if each]


def _require_one_reading(text: str, words: list[str]) -> None:
    if _BROKEN_BY_A_SPACE.search(text):
        raise InputError(f"{quoted(text)} could be one number or several. Remove the space, or put a list in brackets.")
    for word in filter(_DECIMAL_COMMA.fullmatch, words):
        if _THOUSANDS.fullmatch(word):
            raise InputError(f"{quoted(word)} could be {word.replace(',', '')} or {word.replace(',', '.')}. Write one.")
        if ", " in text:
            raise InputError(f"A comma in {quoted(text)} could be a decimal point. Write 1.2 for one number, or 1 2.")


def read_lists(text: str) -> list[TypedList] | None:
    """Each list with the name before it. None for a text that holds anything else, such as a table."""
    if footer := _SERIES_FOOTER.search(text, max(len(text) - _LONGEST_FOOTER, 0)):
        text = f"{footer[1] or ''}\n{text[: footer.start()]}"
    named: dict[str, list[str]] = {}
    name = ""
    for line in _bare_lines(text):
        if (found := _NAME.match(line)) and found[1].lower() not in (*_MARKS, "nan", "inf") and not _names_a_seed(line):
            if (name := found[1]) in named:
                return None
            named[name], line = [], line[found.end() :]
        if _WORD.search(line) and not _names_a_seed(line):
            return None
        named.setdefault(name, []).extend(filter(None, [line]))
    lists = [_read_list(name, lines) for name, lines in dropwhile(_is_title, named.items())]
    return [each for each in lists if each] if lists and all(lists) else None


def _is_title(entry: tuple[str, list[str]]) -> bool:
    name, lines = entry
    return not meaning_of(name).is_score and all(map(_ASIDE.fullmatch, lines))


def _bare_lines(text: str) -> Iterator[str]:
    """One at a time, as the first shows most files to be no lists. Each entry of a dictionary is a line."""
    entries = (entry for line in io.StringIO(text, newline=None) for entry in _NEXT_KEY.split(line))
    return filterfalse(_ASIDE.fullmatch, (_QUOTED_NUMBER.sub(r"\1", _WRAPPERS.sub("", e)).strip() for e in entries))


def _names_a_seed(line: str) -> bool:
    return bool(_NUMBERED.fullmatch(line) and (seed_in(line) or line.lower().startswith("run")))


def _read_list(name: str, lines: list[str]) -> TypedList | None:
    text, is_numbered = " ".join(lines), False
    if text.count("[") != text.count("]"):
        # It was cut short, and its last scores would be lost.
        return None
    if text.count("[") > 1:
        if re.search(r"[^\s,\[\]]", _INNER_LIST.sub("", text)):
            return None
        points = [read_line(f"[{inner}]") for inner in _INNER_LIST.findall(text)]
    elif text.startswith("[") or (len(lines) == 1 and not _names_a_seed(text)):
        if _IN_PAIRS.fullmatch(text):
            raise InputError(f"Every other number in {quoted(text)} could be a seed. Put one score on each line.")
        points = [[number] for number in read_line(text) or ()]
    elif not lines or (" " in name and len(lines[0].split()) > 1):
        # Two words above two numbers are a table's header.
        return None
    else:
        numbered = [found for line in lines if (found := _NUMBERED.fullmatch(line))]
        is_numbered = len({found[1] for found in numbered}) == len(lines)
        points = list(map(read_line, [found[2] for found in numbered] if is_numbered else lines))
        # Several numbers on each line are a table, whose columns need names.
        if any(len(point or ()) > 1 for point in points):
            return None
    return TypedList(name, list(filter(None, points)), is_numbered) if points and all(points) else None
