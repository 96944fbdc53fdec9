"""The data folder that every script takes: gzipped JSON Lines files, described in docs/accuracy.md."""

import gzip
import json
from pathlib import Path
from typing import Any


def read_rows(folder: Path, name: str) -> list[dict[str, Any]]:
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
