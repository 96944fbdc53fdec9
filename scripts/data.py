"""The data that the scripts take: gzipped JSON Lines files, described in docs/accuracy.md."""

import gzip
import json
from pathlib import Path
from typing import Any


def read_rows(file: Path) -> list[dict[str, Any]]:
    with gzip.open(file) as lines:
        return [json.loads(line) for line in lines]
