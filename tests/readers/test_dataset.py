from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitdoctor import InputError
from fitdoctor.readers.dataset import open_table, read_dataset, table_bytes
from fitdoctor.schemas.tabular import ColumnRoles


def read(table, latest=False, **roles):
    data = table.encode() if isinstance(table, str) else table_bytes(table)
    return read_dataset(open_table(data, "y"), ColumnRoles(target="y", **roles), latest=latest)


def feature(cells, name="a"):
    return read({name: cells, "other": [0.5] * len(cells), "y": np.arange(len(cells)) / 3})


def target(cells):
    return read({"a": np.arange(len(cells)) / 3, "y": cells})


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


def test_a_table_with_a_title_semicolons_and_an_index():
    table = read("Flats\n;size;Lift;Y\n0;1,5;true;9\n1;2,5;False;7\n")
    assert (table.x, table.y, table.features) == ({"size": [1.5, 2.5], "Lift": [1, 0]}, [9, 7], ["size", "Lift"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$3398.26", "$1,200", "-$5", "$-5", "($7.50)", "$ .5"], [3398.26, 1200, -5, -5, -7.5, 0.5]),
        (["1.234,50 €", "12 €", "1.000 €"], [1234.5, 12, 1000]),
        (["1.250 €", "950 €"], [1250, 950]),
        (["€1.799", "€1.812"], [1.799, 1.812]),
        (["USD 1,000,000", "USD 5"], [1e6, 5]),
        (["$1.2M", "$300K", "0"], [1.2e6, 3e5, 0]),
        (["CHF 1'250.50", "CHF 3"], [1250.5, 3]),
        (["12 kg", "7.5kg"], [12, 7.5]),
        (["\uff11\uff0e\uff15", "2"], [1.5, 2]),
        (["1 year", "3 years"], [1, 3]),
        (["12%", "7.5%"], [0.12, 0.075]),
    ],
)
def test_amounts_are_numbers_as_features_and_as_targets(cells, numbers):
    assert feature(cells).x["a"] == approx(numbers)
    assert target(cells).y == approx(numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-01-31", "2025-02-01"],
        ["2025/1/31", "2025/2/1"],
        ["31/01/2025", "01/02/2025"],
        ["1/31/25", "2/1/25"],
        ["31.01.2025", "1.2.2025"],
        ["Jan 31st, 2025", "Saturday, February 1, 2025"],
        ["31-Jan-25", "01-FEB-25"],
        ["2025-01-31T01:00:00+01:00", "2025-02-01T00:00:00Z"],
        ["1/31/2025 12:00 AM", "2025-02-01"],
        pd.to_datetime(["2025-01-31", "2025-02-01"]),
    ],
)
def test_dates_in_any_spelling(cells):
    x = feature(cells).x
    assert (x["a"], x["a (weekday)"]) == ([day(2025, 1, 31), day(2025, 2, 1)], [4, 5])


def test_a_date_brings_its_hour_and_over_years_its_season():
    x = feature(["2021-03-01 06:30", "11/14/2024 6:00 PM", ""]).x
    assert (x["a (hour)"], x["a (month)"]) == ([6.5, 18, None], [3, 11, None])
    assert x["a (day of the year)"] == [60, 319, None]


@pytest.mark.parametrize("cells", [["01/02/2025", "01/03/2025"], ["02/01/2025", "03/01/2025"]])
def test_monthly_dates_show_which_part_is_the_day(cells):
    assert feature(cells).x["a"] == [day(2025, 2, 1), day(2025, 3, 1)]


@pytest.mark.parametrize(
    "cells",
    [
        ["Oslo", "NA", "Lima"],
        ["1", "2", "3", "4", "5 or more"],
        ["1st", "2nd", "3rd"],
        ["3G", "4G", "5G"],
        ["paid $5", "$5", "€5", "unpaid", "late"],
        ["18-25", "26-35", "10-12"],
        ["1.2.10", "1.3.11"],
        ["AA", "Aa", "aa"],
        ["Yes", "No", "No service"],
    ],
)
def test_categories_stay_as_they_are_written(cells):
    table = feature(cells * 3)
    assert table.x["a"] == cells * 3
    assert 'Read "a" as categories' in table.repairs[0]


def test_spellings_of_one_category_are_merged():
    table = feature(["New York", "new  york", "New York", "", "N/A", "Lima"])
    assert table.x["a"] == ["New York"] * 3 + [None, None, "Lima"]
    assert "differ only in case" in table.repairs[0]


def test_blanks_and_stray_text_among_numbers_are_announced():
    table = feature([*range(12), "", "NA", "inf", "see note"])
    assert table.x["a"] == [*range(12), None, None, None, None]
    assert '"see note"' in table.repairs[0]
    assert 'blanks in "a" as the median' in table.repairs[1]


def test_columns_with_the_same_repair_share_a_sentence():
    table = read({"a": ["p", "p", "q"], "b": ["$1", "$2", "$3"], "c": ["r", "s", "s"], "y": [1, 2, 4]})
    assert table.repairs == ['Read "a", "c" as categories.', 'Read "b" as numbers in "$".']


def test_a_slip_in_a_column_of_money_costs_only_its_cell():
    assert feature([*(f"${n}" for n in range(30)), "12ish"]).x["a"] == [*range(30), None]


@pytest.mark.parametrize(
    ("name", "cells", "is_kept"),
    [
        ("id", range(30), False),
        ("PassengerId", range(30), False),
        ("Row No.", range(30), False),
        ("code", [f"A-{n}" for n in range(30)], False),
        ("hours", range(30), True),
        ("paid", range(30), True),
        ("id_score", np.arange(30) / 7, True),
        ("store_id", [1, 2, 3] * 10, True),
    ],
)
def test_ids_are_left_out(name, cells, is_kept):
    table = feature(list(cells), name)
    assert (name in table.x, any(f'Left out "{name}"' in repair for repair in table.repairs)) == (is_kept, not is_kept)


def test_an_id_that_repeats_is_a_category():
    assert feature([7, 3] * 15, "store_id").x["store_id"] == ["7", "3"] * 15


@pytest.mark.parametrize(
    ("cells", "targets"),
    [
        (["EU", "NA", "", "None", "EU"], ["EU", "NA", "None", "EU"]),
        (["yes", "NA", "No", "YES"], ["true", "false", "true"]),
        ([1.5, "NA", None, 2.5], [1.5, 2.5]),
        ([1, 2, "3+", 1, 2, "3+"], ["1", "2", "3+"] * 2),
    ],
)
def test_rows_without_a_target_are_left_out_but_na_can_be_a_class(cells, targets):
    table = target(cells)
    assert table.y == targets
    assert len(table.x["a"]) == len(targets)


@pytest.mark.parametrize(
    ("table", "roles", "cause"),
    [
        ({"a": range(22), "y": [*np.arange(21) / 3, "12O.5"]}, {}, '"12O.5" in data row 22'),
        ({"a": range(3), "y": ["$1", "€2", "$3"]}, {}, "one currency"),
        ({"a": range(3), "y": ["1 kg", "2 lb", "3 oz"]}, {}, "neither numbers in one unit"),
        ({"a": range(2), "y": ["", ""]}, {}, "blank in every row"),
        ({"a": ["01/02/2025", "03/04/2025"], "y": [1, 2]}, {}, '"01/02/2025" could start with the day'),
        ({"id": range(3), "y": [1, 2, 3]}, {}, 'no column to predict.* "id"'),
        ({"a": [1, None], "y": [1, 2]}, {"time": "a"}, "no time in data row 2"),
        ({"a": ["p", "p"], "y": [1, 2]}, {"time": "a"}, "neither dates nor numbers"),
        ({"a": [1, 2], "y": [1, 2]}, {"groups": "b"}, 'groups: no column is named "b"'),
        ({"a": [1, 2], "y": [1, 2]}, {"ignore": ["y"]}, "cannot also"),
        ({"a": [1, 2], "y": [1]}, {}, "differ in length"),
        ([[1, 2]], {}, "data frame"),
    ],
)
def test_what_cannot_be_read_names_the_cause(table, roles, cause):
    with pytest.raises(InputError, match=cause):
        read(table, **roles)


@pytest.mark.parametrize(
    ("first", "last"),
    [("-,m²,$\n", ""), ("", "Total,5,99\nMean,1,2\n"), ("", ",,78\n"), (",m2,EUR\n", "Grand total:,,1\n")],
)
def test_rows_of_units_and_totals_are_skipped(first, last):
    body = "".join(f"{'pq'[n % 2]},{n / 2},{n}\n" for n in range(1, 13))
    clean, table = read("kind,a,y\n" + body), read("kind,a,y\n" + first + body + last)
    assert (table.x, table.y) == (clean.x, clean.y)
    assert len(table.repairs) == len(clean.repairs) + (first + last).count("\n")


def test_a_category_named_like_a_total_is_kept():
    assert read("kind,y\nmin,1\nmax,2\nmin,4\nmax,7\n").y == [1, 2, 4, 7]


def test_groups_and_ignored_columns_are_no_features():
    table = read("who,a,later,y\nann,1,5,2\n,2,6,3\nann,3,7,4\n", groups="who", ignore=["Later"])
    assert (table.features, table.groups) == (["a"], ["ann", "row 2", "ann"])


def test_rows_are_put_in_order_of_time():
    newest_first = {"when": ["2025-03-01", "2025-02-01", "2025-01-01"], "y": [3, 2, 1]}
    assert read(newest_first, time="when").y == read(newest_first, latest=True).y == [1, 2, 3]
    at_random = read(newest_first)
    assert at_random.y == [3, 2, 1]
    assert "not split by time" in at_random.repairs[-1]


def test_a_data_frame_keeps_every_digit_and_its_kinds_of_blank():
    frame = pd.DataFrame({0: [1 / 3, np.nan], "n": pd.array([None, 2], "Int64"), "b": [True, False], "y": [1e-20, 2]})
    table = read(frame)
    assert (table.x, table.y) == ({"0": [1 / 3, None], "n": [None, 2], "b": [1, 0]}, [1e-20, 2])
