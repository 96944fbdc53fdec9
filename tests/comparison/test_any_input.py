"""Whatever is sent gets an answer that every report can show, or a refusal."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from fitdoctor import CompareRequest, Examples, InputError, compare, diagnose, render
from fitdoctor.schemas.errors import validate

NUMBERS = st.sampled_from(
    [0, 1, 1, 2, 0.5, 0.25, -3.5, 97, 1e-300, 1e49, -1e99, 1e300, float("nan"), float("inf"), None]
)
CELLS = [st.sampled_from([0, 1]), st.floats(0, 1), NUMBERS, st.sampled_from(["a", "b", "pass", "", None, True, 1])]
METRICS = ["accuracy", "error_rate", "f1", "recall", "roc_auc", "mcc", "log_loss", "loss", "rmse", "r2", "mape", "ppl"]
quickly = settings(max_examples=150, deadline=None, derandomize=True)


def is_shown(result):
    assert "nan" not in result.summary.lower().split()
    return all(render(result, format) for format in ("json", "markdown", "svg"))


@quickly
@given(st.data())
def test_any_two_groups(data):
    sides = st.lists(data.draw(st.sampled_from(CELLS[:3])), min_size=1, max_size=4)
    optional = {"paired": st.booleans(), "over": st.sampled_from(["folds", "examples"]), "seed_spread": NUMBERS}
    required = {"metric": st.sampled_from(METRICS), "before": sides, "after": sides}
    with suppress(InputError):
        got = compare(validate(CompareRequest, data.draw(st.fixed_dictionaries(required, optional=optional))))
        assert is_shown(got)
        assert got.difference is None or got.low <= got.difference <= got.high


@quickly
@given(st.data())
def test_any_table_of_examples(data):
    rows = data.draw(st.sampled_from([1, 2, 5, 30]))

    def column(cells=None):
        return st.one_of([st.lists(each, min_size=rows, max_size=rows) for each in cells or CELLS])

    outcome = data.draw(st.sampled_from([["score"], ["label", "prediction"], ["label", "probability"]]))
    optional = {
        "metric": st.sampled_from(METRICS),
        "split": column([st.sampled_from(["train", "val", "val", "test", None])]),
        "version": column([st.sampled_from(["a", "b"])]),
        "example_id": column(),
        "columns": st.fixed_dictionaries({"x": column()}),
    }
    fields = data.draw(st.fixed_dictionaries({name: column() for name in outcome}, optional=optional))
    with suppress(InputError):
        assert is_shown(diagnose(validate(Examples, fields)))
