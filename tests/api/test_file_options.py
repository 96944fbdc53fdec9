from urllib.parse import parse_qsl

import pytest

from fitdoctor.api.file_options import file_options
from fitdoctor.schemas.errors import InputError


def read(query):
    return file_options(parse_qsl(query, keep_blank_values=True)).model_dump(exclude_unset=True)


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
