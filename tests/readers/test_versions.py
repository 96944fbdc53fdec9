import json

import pytest

from fitdoctor import Examples
from fitdoctor.readers.formats import predictions
from fitdoctor.runs.example_table import rows_by_version
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import as_categories
from tests.readers.support import request, table


@pytest.fixture(params=["csv", "bulk", "json", "records", "joined"])
def written(request, monkeypatch):
    def joined(**columns):
        header, first, *rest = table(**columns).splitlines(keepends=True)
        return "".join([header, first, header, *rest])

    def records(**columns):
        return json.dumps([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])

    if request.param == "bulk":
        monkeypatch.setattr(predictions, "_BULK_BYTES", 0)
    return {"json": lambda **columns: json.dumps(columns), "records": records, "joined": joined}.get(
        request.param, table
    )


def order(write, names, column="version", **options):
    versions = [name for name in names for _ in range(10)]
    text = write(id=list(range(10)) * len(names), **{column: versions}, correct=[1, 0] * 5 * len(names))
    return list(rows_by_version(request(text, **options)))


@pytest.mark.parametrize(
    "names",
    ["1.1 1.9 1.10", "v9 v10", "1.9 1.9.1 2", "gpt-3.5 gpt-4", "7B 13B", "500000 1000000", "20241231 20250101"],
)
def test_versions_that_differ_only_in_numbers_are_sorted(written, names):
    assert order(written, names.split()[::-1]) == names.split()


@pytest.mark.parametrize(
    "names",
    ["9f31 3f12", "7654321 1234567", "98e7654 12e4567", "main-9876543 main-0123456", "mistral-7b llama-70b"],
)
def test_hashes_and_names_keep_the_order_of_the_table(written, names):
    assert order(written, names.split()) == names.split()
    assert order(written, names.split()[::-1], "commit") == names.split()[::-1]


def test_a_named_column_is_text_too():
    assert order(table, ["1.10", "1.1", "1.9"], "tag", version_column="tag") == ["1.1", "1.9", "1.10"]


def test_epochs_are_amounts():
    assert order(table, [1.5, 1.25, 1], "epoch") == ["1", "1.25", "1.5"]


def test_a_version_that_was_turned_into_a_number_is_refused_where_that_matters():
    assert list(rows_by_version(Examples(score=[1, 0], version=[1.8, 1.9]))) == ["1.8", "1.9"]
    assert list(rows_by_version(Examples(score=[1, 0], version=[10, 9]))) == ["9", "10"]
    with pytest.raises(InputError, match="as text"):
        rows_by_version(Examples(score=[1, 0], version=[1.9, 1.10]))


@pytest.mark.parametrize("late", [["1.1", "1.10"], ["007", "7"], ["9007199254740992", "9007199254740993"]])
def test_ids_keep_their_spelling(written, late):
    ids = [*map(str, range(10, 310)), *late]
    assert as_categories(request(written(example_id=ids, correct=[1, 0] * 151)).example_id).tolist() == ids


def test_whole_ids_are_the_same_with_a_point(written):
    got = request(written(example_id=["1.0", "2.0"], correct=[1, 0]))
    assert as_categories(got.example_id).tolist() == ["1", "2"]
