"""Several tables of examples as the versions of one, so that they are compared on the same examples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitdoctor.runs.example_table import rows_by_version
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import Categories, Cells, Examples, as_categories, categories_of, stacked


def as_versions(tables: Mapping[str, Examples]) -> Examples:
    """With the columns that all of them have. It holds the last version of each, unless all have the same ones."""
    own = [rows_by_version(table) for table in tables.values()]
    if len(own[0]) > 1 and all(versions.keys() == own[0].keys() for versions in own):
        return as_versions({name: _with_versions_as_slices(table) for name, table in tables.items()})
    each = [(table, next(reversed(rows.values()))) for table, rows in zip(tables.values(), own, strict=True)]
    last = each[-1][0]

    def joined(columns: list[Any]) -> Any:
        is_shared = all(cells is not None for cells in columns)
        return stacked([cells[rows] for cells, (_, rows) in zip(columns, each, strict=True)]) if is_shared else None

    fields = {
        name: joined([getattr(table, name) for table, _ in each])
        for name in ("label", "prediction", "score", "example_id")
    }
    kinds = {
        (None if table.probability is None else table.probability.shape[1:], str(table.classes)) for table, _ in each
    }
    fields["probability"] = joined([table.probability for table, _ in each]) if len(kinds) == 1 else None
    if all(fields[name] is None for name in ("prediction", "probability", "score")):
        raise InputError("The tables say in different ways how each example went. Give all of them the same columns.")
    fields["split"] = joined(
        [
            Categories(np.zeros(table.rows, np.intp), ["validation"]) if table.split is None else table.split
            for table, _ in each
        ]
    )
    columns = {name: joined([table.columns.get(name) for table, _ in each]) for name in last.columns}
    fields["columns"] = {name: cells for name, cells in columns.items() if cells is not None}
    fields["other_scores"] = {
        name: joined([_grades(table, name) for table, _ in each])
        for name in dict.fromkeys(name for table, _ in each for name in table.other_scores)
    }
    names = Categories(np.repeat(np.arange(len(each)), [len(rows) for _, rows in each]), list(tables), is_ordered=True)
    return last.model_copy(update=fields | {"version": names})


def _grades(table: Examples, name: str) -> Cells:
    return table.other_scores.get(name, np.full(table.rows, np.nan))


def _with_versions_as_slices(table: Examples) -> Examples:
    """An evaluation that tries the same prompts or models each time. Any of them may be the one that broke."""
    assert table.version is not None
    versions, ids = as_categories(table.version), None
    if table.example_id is not None:
        own = as_categories(table.example_id)
        pairs = zip(versions.codes.tolist(), own.codes.tolist(), strict=True)
        ids = categories_of(
            [None if id < 0 else f"{versions.names[version]}: {own.names[id]}" for version, id in pairs]
        )
    return table.model_copy(
        update={"version": None, "example_id": ids, "columns": table.columns | {"version": versions}}
    )
