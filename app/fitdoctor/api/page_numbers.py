"""What is typed into the page's fields, as numbers. The page sends each text here, and reads none itself."""

import math
from collections.abc import Callable, Iterable

from pydantic import JsonValue

from fitdoctor.readers.cells import read_number
from fitdoctor.readers.typed import read_line
from fitdoctor.schemas.errors import NAME_SHOWN, InputError, blaming
from fitdoctor.schemas.quoting import quoted


def read_fields(texts: Iterable[tuple[str, str]]) -> dict[str, JsonValue]:
    """Each text is named by its kind and its field, as in score.target."""
    fields = {}
    for key, text in texts:
        kind, _, name = key.partition(".")
        with blaming(name[:NAME_SHOWN]):
            if kind not in _READERS:
                raise InputError(f"write one of {', '.join(_READERS)} and a point before the name.")
            fields[name] = _READERS[kind](text)
    return fields


def _numbers(text: str) -> list[JsonValue]:
    if (numbers := read_line(text)) is None:
        raise InputError(f"{quoted(text)} is not a number. Write each one out, as in 1 2.5 8.")
    return [number if math.isfinite(number) else None for number in numbers]


def _score(text: str) -> JsonValue:
    """A phrase such as 24% or 39/40 stays as it is: it says more than its number does."""
    if (numbers := read_line(text)) is None or (len(numbers) == 1 and "%" in text):
        return text
    return _numbers(text) if len(numbers) > 1 else numbers[0] if math.isfinite(numbers[0]) else text


def _count(text: str) -> JsonValue:
    """In a number of rows or steps, a comma sets off thousands."""
    if (number := read_number(text)) is None or not math.isfinite(number):
        raise InputError(f"{quoted(text)} is not a number.")
    return int(number) if number.is_integer() else number


_READERS: dict[str, Callable[[str], JsonValue]] = {"score": _score, "count": _count, "numbers": _numbers}
