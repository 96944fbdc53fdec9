"""The errors in what a program printed that would end it, unless it caught them."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.log import Event

# Enough of an error to recognise it, and of a line to find one in.
_LONGEST_NOTE, _LONGEST_LINE = 200, 1_000
_TRACEBACK = b"Traceback (most recent call last)"
# Each is found by its plain text, which is fast, and then its line must match. Prose may speak of them too.
_LAST_WORDS = {
    b"Killed": rb"(?:^|[:\]] |\d +)Killed(?:: 9)?(?:\s*$|  )",
    b"Terminated": rb"(?:^|[:\]] |\d +)Terminated(?:: 15)?(?:\s*$|  )",
    b"Segmentation fault": rb"(?:^|[:\](] ?|\d +)Segmentation fault",
    b"(core dumped)": rb"\(core dumped\)(?:\s*$| +\S*python)",
    b"KeyboardInterrupt": rb"^(?:\^C)?KeyboardInterrupt\s*$|Detected KeyboardInterrupt",
    b"Error: ": rb"^(?:\S+ )?[\w.]*(?:OutOfMemoryError|ChildFailedError|RuntimeError: CUDA (?:out of memory|error))",
    b"CUDA out of memory. Tried": rb"^(?:\S+ )?CUDA out",
    b"atchdog ": rb"Watchdog caught collective operation timeout|watchdog (?:thread terminated|got stuck)",
    b"terminate called ": rb"terminate called (?:after throwing|without)",
    b" CANCELLED AT ": rb"\*\*\* (?:JOB|STEP) ",
    b"error: ": rb"^(?:\S+ )?Fatal Python error: |Detected \d+ oom.kill event",
    b"srun: error: ": rb"Exited with exit code|Out Of Memory",
}
_PATTERNS = {text: re.compile(pattern) for text, pattern in _LAST_WORDS.items()}
_OPENS = re.compile(rb"\(most recent call last\)(?::?\s*$| \xe2\x94\x80)")
_FRAME = re.compile(rb'([^\n]{0,200}?)  File "')
_EXCEPTION = re.compile(rb"(?:[\w<>]+\.)*_?[A-Z]\w*(?::(?: .*)?)?\s*$|(?:\w+\.)+\w+: .*")
# Unlike a frame's source, the program's own output is not indented.
_SCORES = re.compile(rb"(?![\w.]*(?:Error|Exception))[\w\[{].*?(?i:loss|acc)\W{1,4}\d")
# Python prints these tracebacks and goes on, or is already on its way out.
_IGNORED = re.compile(rb"Exception ignored|--- Logging error|Error in atexit|Exception in thread")
_WARNING = re.compile(rb"WARNING|\bW\d{4} ")
_CLEANING_UP = re.compile(rb"in (?:_run_finalizers|_feed|_shutdown_workers|_exit_function)\b|resource_tracker\.py")
_CHAINED = re.compile(rb"During handling of the above|The above exception was")
# A launcher only reports that its child died.
_LAUNCHER = re.compile(r"ChildFailedError|CalledProcessError|srun: error")


class Error(NamedTuple):
    start: int
    end: int
    """The bytes that tell of it."""
    text: str
    is_harmless: bool = False


def find_errors(text: bytes) -> list[Error]:
    """In the order of the text."""
    found = []
    openings = sorted(place for place in _lines_with(text, _TRACEBACK) if _OPENS.search(text[slice(*place)]))
    is_ignored = False
    for (start, end), (stop, _) in pairwise([*openings, (len(text), 0)]):
        error = _exception(text, start, end, stop)
        above = text[max(start - _LONGEST_LINE, 0) : start].rstrip().rpartition(b"\n")[2] + text[start:end]
        if not _CHAINED.search(above):
            is_ignored = bool(
                _IGNORED.search(above) or _WARNING.search(text, start, end) or _CLEANING_UP.search(text, end, error.end)
            )
        found.append(error._replace(is_harmless=is_ignored))
    for plain, pattern in _PATTERNS.items():
        lines = (place for place in _lines_with(text, plain) if pattern.search(text[slice(*place)]))
        found += [Error(start, end, _decoded(text[start:end])) for start, end in lines]
    by_end = {error.end: error for error in reversed(found)}
    return [by_end[end] for end in sorted(by_end)]


def crash(errors: list[Error], row: int | None = None) -> Event:
    """From the errors that nothing followed."""
    causes = [error for error in errors if not _LAUNCHER.search(error.text)] or errors
    return Event("crashed", row=row, note=causes[-1].text)


def _lines_with(text: bytes, plain: bytes) -> Iterator[tuple[int, int]]:
    """The last ones, from the end."""

    def backwards(start: int) -> Iterator[tuple[int, int]]:
        while (place := text.rfind(plain, 0, start)) >= 0:
            earliest, latest = max(place - _LONGEST_LINE, 0), min(place + _LONGEST_LINE, len(text))
            start, end = text.rfind(b"\n", earliest, place) + 1 or earliest, text.find(b"\n", place, latest)
            yield start, latest if end < 0 else end

    return islice(backwards(len(text)), MAX_RUNS)


def _exception(text: bytes, start: int, end: int, stop: int) -> Error:
    """The first line below a traceback's frames. A rank or a timestamp may stand before each line."""
    frame = _FRAME.match(text, end + 1)
    margin, first = len(frame[1]) if frame else 0, end + 1
    while first < stop:
        last = found if (found := text.find(b"\n", first, stop)) >= 0 else stop
        line = text[first + margin : last][:_LONGEST_LINE]
        if _SCORES.match(line):
            break
        if _EXCEPTION.match(line):
            return Error(start, last, _decoded(line))
        first = last + 1
    return Error(start, end, "A traceback that was cut off")


def _decoded(line: bytes) -> str:
    return line.decode(errors="replace").strip().removesuffix(":")[:_LONGEST_NOTE]
