from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings, strategies

from fitdoctor.options import decode, encode, flat_fields, from_flat
from fitdoctor.schemas.base import Frozen, Name
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import FileOptions


def read(query):
    return decode(FileOptions, parse_qsl(query, keep_blank_values=True)).model_dump(exclude_unset=True)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("metric=&target=", {}),
        ("train_column=1&metric=true", {"train_column": "1", "metric": "true"}),
        ("target=.05&tolerance=1e-3&n_train=100", {"target": 0.05, "tolerance": 0.001, "n_train": 100}),
        ("best_possible=3%25", {"best_possible": "3%"}),
        ('target={"correct":8,"total":10}', {"target": {"correct": 8, "total": 10}}),
        ("target=[0.1,0.2]", {"target": [0.1, 0.2]}),
        ("higher_is_better=True&time_ordered=0", {"higher_is_better": True, "context": {"time_ordered": False}}),
        ("allow=both&allow=diverged,test_gap", {"allow": ["both", "diverged", "test_gap"]}),
        ("allow=both diverged", {"allow": ["both", "diverged"]}),
        ("run=2&classes=10&dummy=50%25", {"run": "2", "dummy": "50%", "context": {"classes": 10}}),
        ("forecast_steps=[40, 80]", {"forecast_steps": [40, 80]}),
        ("forecast_sizes=100&forecast_sizes=2e3", {"forecast_sizes": [100, 2000]}),
        ("retention_before=1&retention_after=2", {"context": {"retention": {"before": 1, "after": 2}}}),
        ("current=5", {"current": 5}),
        ('current="5"', {"current": "5"}),
        ("current=None", {"current": "None"}),
        ("current=null", {"current": "None"}),
        ("current=inf", {"current": "inf"}),
    ],
)
def test_text_becomes_the_fields_own_type(query, expected):
    assert read(query) == expected


@pytest.mark.parametrize(
    ("query", "mentions"),
    [
        ("target=1&target=2", "target: given with different values"),
        ("target=NaN", "target"),
        ("restores_best=perhaps", "restores_best"),
        ("context=1&model_family=linear", "flat"),
        ("retention=1", "Did you mean retention_"),
        ("retention_before=1", "retention_after"),
        ("train_colum=a", "Did you mean train_column"),
        ("model_famly=linear", "Did you mean model_family"),
    ],
)
def test_a_wrong_option_is_named_as_it_is_written_here(query, mentions):
    with pytest.raises(InputError, match=mentions):
        read(query)


EVERYTHING = {
    "higher_is_better": False,
    "best_possible": {"metric": "mse", "best_possible": 2.0, "low": 1.0, "high": 2.5, "dummy": 9.0},
    "dummy": [0.5, 0.6],
    "target": "9 in 10 right",
    "allow": ["both", "diverged"],
    "fail_on": [],
    "run": "2",
    "forecast_steps": [40, 1e6],
    "context": {"classes": 3, "restores_best": False, "retention": {"before": {"correct": 1, "total": 2}, "after": 0}},
}


def test_options_survive_being_written_and_read():
    options = FileOptions(**EVERYTHING)
    again = decode(FileOptions, encode(options))
    assert (again, again.model_fields_set) == (options, set(EVERYTHING))


class Columns(Frozen):
    ignore: list[Name] = []


NAMES = strategies.text(' ,"[]1.5aeinfNoul', min_size=1, max_size=6) | strategies.sampled_from(["null", "true", "inf"])


@settings(derandomize=True, deadline=None)
@given(NAMES | strategies.floats(-1e9, 1e9) | strategies.booleans(), strategies.lists(NAMES, max_size=3))
def test_any_label_or_name_survives_too(current, names):
    for options in (FileOptions(current=current), Columns(ignore=names)):
        assert decode(type(options), encode(options)) == options


def test_flat_values_go_on_top_of_options():
    base = FileOptions(target=1, context={"classes": 3})
    merged = from_flat(FileOptions, {"run": 2, "allow": "both diverged", "restores_best": True, "target": None}, base)
    assert merged == FileOptions(run="2", allow=["both", "diverged"], context={"classes": 3, "restores_best": True})


def test_every_option_is_described():
    assert [name for name, field in flat_fields(FileOptions).items() if not field.description] == []
