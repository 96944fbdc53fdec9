"""Jupyter notebooks, from what their cells put out. Nothing in them is run."""

import re
from collections.abc import Iterator
from typing import Any

from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError

# Far more than an editor can open.
MAX_CELLS = 5_000
# These show some rows of a table, or all in another order, and nothing in the output says so.
_EXCERPT = re.compile(r"\.(?:head|tail|sample|nlargest|nsmallest|describe)\([^\n]{0,200}\s{0,200}\Z")
_OPENING, _OPENING_BYTES = re.compile(rb'"cells": ?\[\s*\{|"nbformat": ?\d'), 500
_NO_OUTPUTS = (
    "This notebook was saved without its outputs, and its code is never run. Run it, save it and send it again."
)


def read(file: File) -> list[Table] | None:
    document = file.json
    if document is None and _OPENING.search(file.head[:_OPENING_BYTES]):
        raise InputError("This notebook is cut short or damaged: it is not valid JSON. Save it again, and send that.")
    if not isinstance(document, dict) or "nbformat" not in document:
        return None
    # Imported late: most logs are tables or JSON.
    from fitdoctor.readers.printed import FIX, Findings

    # Before version 4, the cells lie in worksheets.
    cells = [
        cell for sheet in (document, *_objects(document.get("worksheets"))) for cell in _objects(sheet.get("cells"))
    ]
    outputs = {number: text for number, cell in enumerate(cells, 1) if (text := "".join(_outputs(cell)))}
    if not any(cell.get("outputs") for cell in cells):
        raise InputError(_NO_OUTPUTS)
    if len(outputs) > MAX_CELLS:
        raise InputError(f"This notebook has more than {MAX_CELLS:,} cells with output. Send only the run's own.")
    findings = Findings()
    for number, text in outputs.items():
        findings.read(text.encode(errors="replace"), f"cell {number}")
    if not (runs := [found.table for found in findings.runs()]):
        raise InputError(
            findings.fault or f"No output of this notebook holds the scores of a run. Plots are not read. {FIX}"
        )
    for table in runs:
        table.recognise("notebook")
    return runs


def _objects(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _text(lines: object) -> str:
    return "".join(line for line in lines if isinstance(line, str)) if isinstance(lines, list) else str(lines or "")


def _outputs(cell: dict[str, Any]) -> Iterator[str]:
    is_excerpt = bool(_EXCERPT.search(_text(cell.get("source") or cell.get("input"))[-500:]))
    stream = None
    for output in _objects(cell.get("outputs")):
        if output.get("output_type") == "stream":
            # One stream's line may be split over several outputs.
            yield "\n" * (stream not in (None, output.get("name"))) + _text(output.get("text"))
            stream = output.get("name")
        elif output.get("output_type") in ("error", "pyerr"):
            # As Python prints it, whatever the kernel made of it.
            frames = output.get("traceback")
            lines = "\n".join(map(str, frames)).splitlines() if isinstance(frames, list) else []
            calls = "".join(f"  {line}\n" for line in lines if "-->" in line)
            error = f"{output.get('ename')}: {output.get('evalue') or ''}".partition("\n")[0]
            yield f"\nTraceback (most recent call last):\n{calls}{error}\n"
        elif not (is_excerpt and output.get("output_type") in ("execute_result", "pyout")):
            data = output["data"] if isinstance(output.get("data"), dict) else {}
            markup = _text(data.get("text/html") or output.get("html"))
            plain = _text(data.get("text/markdown") or data.get("text/plain") or output.get("text"))
            yield f"\n{markup if '<table' in markup else plain}\n"


FORMAT = Format(FormatOrder.DOCUMENT, read)
