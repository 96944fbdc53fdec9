"""Writes openapi/openapi.json: run `python -m fitdoctor.api.openapi` at the top of the checkout."""

import json
from pathlib import Path

from fitdoctor.api.app import create_api


def document_text() -> str:
    return json.dumps(create_api().openapi(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    Path("openapi/openapi.json").write_text(document_text(), encoding="utf-8", newline="\n")
