"""Rewrite what follows from the checks' own declarations: the list of warning codes, and docs/codes.md."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fitdoctor.diagnosis.catalog import catalog
from fitdoctor.schemas.catalog import MetricEntry

ROOT = Path(__file__).parents[1]


def _table(title: str, header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    lines = (" | ".join(map(_cell, row)) for row in (header, ("---",) * len(header), *rows))
    return f"## {title}\n\n" + "".join(f"| {line} |\n" for line in lines)


def _cell(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    return f"{value:g}" if isinstance(value, float) else str(value)


def _metrics(metrics: Iterable[MetricEntry]) -> str:
    kinds: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for one in metrics:
        kinds[one.higher_is_better, one.is_rate, one.perfect, one.chance].append(f"`{one.name}`")
    header = ("Names", "Higher is better", "A rate", "Perfect", "Chance")
    return _table("Metrics", header, ((", ".join(names), *kind) for kind, names in kinds.items()))


def page() -> str:
    known, plain, gated = catalog(), ("Code", "Meaning"), ("Code", "Meaning", "Fails the gate")
    sections = [
        "# Codes\n\nA diagnosis has one verdict, and any number of warnings and actions. The options `allow` and\n"
        "`fail_on` change which codes fail the gate. `make generate` writes this page, and `GET /v1/catalog` gives\n"
        "the same as JSON.\n",
        _table("Verdicts", gated, ((f"`{one.code}`", one.meaning, one.fails_gate) for one in known.verdicts)),
        _table("Warnings", gated, ((f"`{one.code}`", one.meaning, one.fails_gate) for one in known.warnings)),
        _table("Actions", plain, ((f"`{one.code}`", one.meaning) for one in known.actions)),
        _table("Cells", plain, ((f"`{one.code}`", one.meaning) for one in known.cells)),
        _metrics(known.metrics),
        "Letter case and separators do not matter, spellings such as `auc` work, and `neg_` turns a loss around.\n",
    ]
    return "\n".join(sections)


def warning_codes() -> str:
    codes = "".join(f'    "{one.code}",\n' for one in catalog().warnings)
    return (
        '"""`make generate` writes this file from the checks in the diagnosis."""\n\n'
        f"from typing import Literal\n\nWarningCode = Literal[\n{codes}]\n"
    )


GENERATED = {"docs/codes.md": page, "app/fitdoctor/schemas/warning_codes.py": warning_codes}

if __name__ == "__main__":
    for name, write in GENERATED.items():
        (ROOT / name).write_text(write(), encoding="utf-8")
