import json
from pathlib import Path

from fitdoctor import FileOptions
from fitdoctor.readers import read_log
from tests.readers import support

OUTPUTS = Path(__file__).parent / "outputs"
EXPECTED = json.loads((OUTPUTS / "expected.json").read_text())


def read(log, **options):
    """As diagnose_log reads it. Text on one line would be a path."""
    return support.read(log.encode() if isinstance(log, str) else log, **options)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def notebook(*cells):
    """Each cell is its source and its outputs."""
    cells = [{"cell_type": "code", "source": [source], "outputs": outputs} for source, *outputs in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}).encode()


def stream(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text.splitlines(keepends=True)}


def logs(log):
    return read_log(log.encode() if isinstance(log, str) else log, FileOptions())
