import numpy as np
import pandas as pd
import pytest

from fitdoctor.readers.cells import ColumnBuilder
from fitdoctor.readers.dates import read_dates
from fitdoctor.readers.formats import predictions
from fitdoctor.readers.variables import read_variable
from fitdoctor.schemas.errors import InputError
from tests.readers.support import request, table


def values(cells, name="views"):
    builder = ColumnBuilder(name)
    builder.extend(range(len(cells)), cells)
    return read_variable(builder.build(name), len(cells)).values.tolist()


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["950", "1.074K"], [950, 1074]),
        (["950k", "1.2m", "2bn"], [950e3, 1.2e6, 2e9]),
        (["950000", "1.2M"], [950e3, 1.2e6]),
        (["900", "1.5 million"], [900, 1.5e6]),
        (["$950", "$1.074K"], [950, 1074]),
        (["950€", "1.5k€"], [950, 1500]),
        (["€950", "€1.074"], [950, 1074]),
        (["1.8m", "1.75", "1.6m"], [1.8, 1.75, 1.6]),
        (["300K", "295K"], [300, 295]),
        (["4K", "HD", "SD"], ["4K", "HD", "SD"]),
    ],
)
def test_a_letter_is_a_multiple_where_the_column_shows_it(cells, meant):
    assert values(cells) == pytest.approx(meant)


def test_a_temperature_is_in_kelvin():
    assert values(["300K", "295"], "air_temp") == [300, 295]


@pytest.mark.parametrize("cell", ["1.2m", "2M", "1.1 km"])
def test_a_unit_beside_bare_numbers_of_another_size_is_refused(cell):
    with pytest.raises(InputError, match="in one unit"):
        values(["950", "800", cell])


def test_a_log_keeps_its_shortened_steps():
    log = table(step=[500, 950, "1.074K", "2K"], loss=[4, 3, 2, 1], val_loss=[5, 4, 3, 2])
    assert request(log).steps == [500, 950, 1074, 2000]
    assert request("step;val_loss\n950;0,5\n1,074K;0,4\n2K;0,3\n").steps == [950, 1074, 2000]


@pytest.mark.parametrize("bulk", [0, 2**30])
def test_examples_keep_their_shortened_numbers(monkeypatch, bulk):
    monkeypatch.setattr(predictions, "_BULK_BYTES", bulk)
    assert request(table(y_true=[950, "1.074K"], y_pred=[940.5, 1000])).label.tolist() == [950, 1074]


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    "spelling", ["%y-%m-%d", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%d.%m.%y", "%d-%b-%y"]
)
@pytest.mark.parametrize(
    ("start", "end", "every"),
    [
        ("2023-01-01", "2024-06-01", "3D"),
        ("1950-01-01", "2005-01-01", "97D"),
        ("1940-01-01", "1960-01-01", "41D"),
        ("2019-01-01", "2023-12-01", "MS"),
    ],
)
def test_years_of_two_digits(start, end, every, spelling, is_shuffled):
    days = pd.date_range(start, end, freq=every)
    days = days[np.random.default_rng(0).permutation(len(days))] if is_shuffled else days
    assert list(read_dates("day", list(days.strftime(spelling))).values()) == list(days)


def test_dates_that_could_start_or_end_with_the_year_are_refused():
    with pytest.raises(InputError, match="start or end with the year"):
        read_dates("day", ["21-03-22", "24-01-19", "18-07-23"])


def test_a_whole_century_of_short_years_is_refused():
    with pytest.raises(InputError, match="whole century"):
        read_dates("born", [f"15/06/{year:02}" for year in range(100)])
