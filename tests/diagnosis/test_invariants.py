"""What must not change a diagnosis."""

from typing import get_args

from hypothesis import example, given
from hypothesis import strategies as st

from fitdoctor.schemas.codes import ModelFamily
from tests.diagnosis.asking import ask, codes, scores

ERRORS = st.integers(0, 600).map(lambda thousandths: thousandths / 1000)
PAIRS = st.lists(st.tuples(ERRORS, ERRORS), min_size=1, max_size=12)
KNOWN = st.fixed_dictionaries({}, optional={"best_possible": ERRORS, "target": ERRORS})
SETTING = st.fixed_dictionaries(
    {"context": st.fixed_dictionaries({}, optional={"model_family": st.sampled_from(get_args(ModelFamily))})},
    optional={"n_train": st.integers(10, 10_000), "n_validation": st.integers(10, 10_000)},
)
KINDS = st.sampled_from(["metrics", "iterations", "history", "learning-curve", "sweep"])


def judged(kind, pairs, known, setting, metric, write=lambda error: error, order=None, **others):
    order = order or range(len(pairs))
    train, validation = ([write(pairs[place][side]) for place in order] for side in (0, 1))
    places, series = [100 * 2**place for place in order], {"train": train, "validation": validation}
    own = {
        "metrics": {"train": train[0], "validation": validation[0]},
        "iterations": {"runs": [{"train": a, "validation": b} for a, b in zip(train, validation, strict=True)]},
        "history": {**series, "steps": places},
        "learning-curve": {**series, "sizes": places},
        "sweep": {**series, "parameter": "depth", "values": places},
    }[kind]
    got = ask(kind, metric=metric, **own, **{name: write(error) for name, error in known.items()}, **setting, **others)
    return got.verdict, got.cell, got.trend, got.gate, codes(got.actions), codes(got.warnings), got.best and got.best.x


@given(KINDS, PAIRS, KNOWN, SETTING, st.sampled_from([1e-6, 1e6]))
@example("history", [(0.0, 0.039), (0.001, 0.078)], {}, {}, 1e-6)
def test_the_unit_of_a_loss(kind, pairs, known, setting, factor):
    request = kind, pairs, known, setting
    assert judged(*request, "mse", lambda error: error * factor) == judged(*request, "mse")


@given(KINDS, PAIRS, KNOWN, SETTING)
def test_the_direction_and_the_unit_of_a_rate(kind, pairs, known, setting):
    request = kind, pairs, known, setting
    plain = judged(*request, "error_rate")
    assert judged(*request, "accuracy", lambda error: 1 - error) == plain
    assert judged(*request, "accuracy", lambda error: 100 - 100 * error, unit="percent") == plain


@given(KINDS, PAIRS, KNOWN, SETTING)
def test_a_negated_loss(kind, pairs, known, setting):
    request = kind, pairs, known, setting
    assert judged(*request, "neg_mean_squared_error", lambda error: -error) == judged(*request, "mse")


@given(st.sampled_from(["history", "learning-curve", "sweep"]), PAIRS, KNOWN, SETTING, st.data())
def test_the_order_of_points(kind, pairs, known, setting, data):
    request, order = (kind, pairs, known, setting, "error_rate"), data.draw(st.permutations(range(len(pairs))))
    assert judged(*request, order=order) == judged(*request)


@given(ERRORS, ERRORS, KNOWN, SETTING, st.sampled_from(["error_rate", "mse"]))
def test_a_worse_validation_score_never_passes_a_failed_gate(train, validation, known, setting, metric):
    # Leakage is the one fault that a worse score really removes.
    fields = {**known, **setting, "metric": metric, "allow": ["possible_leakage"]}
    passes = [scores(train, validation + worse, **fields).gate.passed for worse in (0, 0.002, 0.01, 0.03, 0.1, 0.4)]
    assert passes == sorted(passes, reverse=True)
