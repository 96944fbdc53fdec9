"""Which report goes where."""

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fitdoctor.reports import MEDIA_TYPES, Format, render
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.errors import InputError

_STDOUT = Path("-")
_ENDINGS: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".xml": "junit",
    ".html": "html",
    ".htm": "html",
    ".svg": "svg",
}
# The reports' own signs, for a terminal that has only ASCII or a legacy code page.
_PLAIN_SIGNS = str.maketrans({"·": "-", "²": "2", "±": "+/-", "…": "..."})


@dataclass(frozen=True)
class Outputs:
    printed: Format
    files: dict[Path, Format]
    verbose: bool

    @classmethod
    def plan(cls, chosen: Any, paths: Iterable[Path], inputs: Iterable[Path], verbose: Any = False) -> Self:
        """Made before the work, so that a mistake costs neither a long wait nor an input."""
        if chosen not in list(MEDIA_TYPES):
            raise InputError(f"format: write one of {', '.join(MEDIA_TYPES)}.")
        if not isinstance(verbose, bool):
            raise InputError("verbose: write true or false.")
        files = {path: _ENDINGS.get(path.suffix.lower(), chosen) for path in paths}
        # With `--format junit --output report.xml`, the terminal is better served by text.
        printed = files.pop(_STDOUT, "text" if chosen in files.values() else chosen)
        for path in files:
            if path.is_dir():
                raise InputError(f"--output {path} is a folder. Name a file in it.")
            if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"--output {path} would overwrite the input. Name another file.")
            path.parent.mkdir(parents=True, exist_ok=True)
        return cls(printed, files, verbose)

    def write(self, result: Result, name: str) -> None:
        # Printed first: if a file cannot be written, the answer is not lost.
        if self.printed == "text":
            _print(_for_terminal(result, name, self.verbose))
        else:
            _print(render(result, self.printed, name, verbose=self.verbose).encode())
        for path, format in self.files.items():
            path.write_bytes(render(result, format, name, verbose=self.verbose).encode())


def _for_terminal(result: Result, name: str, verbose: bool) -> bytes:
    from fitdoctor.reports import text

    terminal = sys.stdout.isatty()
    width = min(shutil.get_terminal_size().columns, text.WIDTH) if terminal else text.WIDTH
    capable = terminal and os.environ.get("TERM") != "dumb"
    colour = bool((capable or os.environ.get("FORCE_COLOR")) and not os.environ.get("NO_COLOR"))
    report = text.report(result, width, colour, name, verbose=verbose)
    if not sys.stdout.encoding.lower().startswith("utf"):
        report = report.translate(_PLAIN_SIGNS)
    return report.encode(sys.stdout.encoding, errors="backslashreplace")


def _print(report: bytes) -> None:
    try:
        sys.stdout.buffer.write(report)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # `| head` has seen enough, which changes nothing about the gate. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
