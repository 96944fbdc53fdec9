import numpy as np
import pytest

from fitdoctor.schemas.examples import categories_of
from fitdoctor.stats.slices import ExcessTest, find_slices

ROWS = 2_000


def columns(rng):
    days = np.datetime64("2024-01-01") + rng.integers(0, 300, ROWS)
    return {
        "region": categories_of(rng.choice(["north", "south", "east", None], ROWS).tolist()),
        "shop": rng.integers(0, 60, ROWS) * 1.0,
        "income": np.where(rng.random(ROWS) < 0.1, np.nan, rng.lognormal(10, 1, ROWS)),
        "day": categories_of(days.astype(str).tolist()),
    }


def search(table, losses):
    return find_slices(table, np.arange(ROWS), ExcessTest(losses * 1.0))


@pytest.mark.parametrize(
    ("column", "is_weak", "value"),
    [
        ("region", lambda cells: np.array(cells.tolist()) == "east", "east"),
        ("region", lambda cells: cells.codes < 0, "(blank)"),
        ("shop", lambda cells: cells == 17, "17"),
        ("shop", lambda cells: cells >= 47, "47 to 59"),
        ("income", np.isnan, "(blank)"),
    ],
)
def test_the_weak_group_is_named(column, is_weak, value):
    rng = np.random.default_rng(0)
    table = columns(rng)
    found = search(table, rng.random(ROWS) < np.where(is_weak(table[column]), 0.7, 0.1))
    assert (found[0].column, found[0].value) == (column, value)


def test_both_ends_of_a_number_are_found():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, ROWS)
    found = search({"x": x}, (rng.normal(size=ROWS) * np.where(np.abs(x) > 0.8, 3, 1)) ** 2)
    assert sorted(each.span for each in found) == [pytest.approx(span, abs=0.04) for span in [(-1, -0.8), (0.8, 1)]]


def test_dates_make_ranges():
    rng = np.random.default_rng(2)
    table = columns(rng)
    late = np.array(table["day"].tolist()) >= "2024-09-01"
    first, last = search(table, rng.random(ROWS) < np.where(late, 0.5, 0.1))[0].value.split(" to ")
    assert "2024-08-20" < first < "2024-09-12"
    assert last == "2024-10-26"


@pytest.mark.parametrize(
    "losses",
    [
        lambda rng: rng.random(ROWS) < 0.2,
        lambda rng: rng.random(ROWS) < 0.004,
        lambda rng: rng.standard_t(2, ROWS) ** 2,
        lambda rng: (rng.random(ROWS) < 0.006) * rng.pareto(1, ROWS),
    ],
)
def test_slices_are_not_invented(losses):
    rng = np.random.default_rng(3)
    table = columns(rng)
    assert np.mean([bool(search(table, losses(rng))) for _ in range(100)]) <= 0.07


def test_a_perfect_model_and_columns_without_variety_give_none():
    table = {"same": np.ones(ROWS), "blank": np.full(ROWS, np.nan), "endless": np.full(ROWS, np.inf)}
    assert not search(table, np.arange(ROWS) < 100)
    assert not search(columns(np.random.default_rng(4)), np.zeros(ROWS))
