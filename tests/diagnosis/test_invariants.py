"""What must not change a diagnosis."""

from typing import get_args

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from fitdoctor.schemas.codes import ModelFamily
from tests.diagnosis.asking import ask, codes, falling, history, noisy, scores

ERRORS = st.integers(0, 600).map(lambda thousandths: thousandths / 1000)
PAIRS = st.lists(st.tuples(ERRORS, ERRORS), min_size=1, max_size=12)
KNOWN = st.fixed_dictionaries({}, optional={"best_possible": ERRORS, "target": ERRORS})
SETTING = st.fixed_dictionaries(
    {"context": st.fixed_dictionaries({}, optional={"model_family": st.sampled_from(get_args(ModelFamily))})},
    optional={"n_train": st.integers(10, 10_000), "n_validation": st.integers(10, 10_000)},
)
KINDS = st.sampled_from(["metrics", "iterations", "history", "learning-curve", "sweep"])
# Runs that fall, creep, stall, overshoot or turn, some of them near ln 2 and ln 10, where a unit could be mistaken.
LEVELS = st.sampled_from([0.05, 0.3, 0.37, 0.68, 0.6931, 0.72, 1, 2.2, 2.3026, 2.4, 20, 3000])
COURSE = st.tuples(LEVELS, LEVELS, st.sampled_from([0.1, 5, 60]), st.sampled_from([0, 0, 0.01, 0.1]))
RATES = st.sampled_from([0.02, 0.1, 0.12, 0.3, 0.5, 0.51, 0.65, 0.9, 0.98])


@st.composite
def runs(draw):
    """A training loss, a validation loss, and the error rate on a thousand validation rows."""
    points, seed, course = draw(st.sampled_from([5, 8, 20])), draw(st.integers(0, 100)), draw(COURSE)
    train, validation = (
        noisy(falling(start, end, points, pace), noise, seed + side)
        for side, (start, end, pace, noise) in enumerate([course, draw(st.just(course) | COURSE)])
    )
    rise, first = draw(st.sampled_from([0, 0, 0.03])), draw(RATES)
    wrong = noisy(falling(first, draw(st.just(first) | RATES), points), draw(st.sampled_from([0, 0.003])), seed)
    return train, validation * (1 + rise * np.arange(points)), wrong.round(3)


def outcome(got):
    return got.verdict, got.gate.reasons, codes(got.actions)[:1]


def ways_to_write(wrong):
    written = [("error_rate", wrong), ("error_rate", 100 * wrong), ("accuracy", 1 - wrong)]
    return [{"metric": name, "validation": rate} for name, rate in (*written, ("accuracy", 100 - 100 * wrong))]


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


@given(runs(), st.sampled_from(["mse", "rmse", "mae", "mape"]), st.floats(-6, 6), st.booleans())
def test_the_unit_of_a_loss_in_a_history(run, metric, exponent, has_rate):
    train, validation, wrong = run
    fields = {"metric": metric, "secondary": ways_to_write(wrong)[0] if has_rate else None}
    plain, scaled = (outcome(history(unit * train, unit * validation, **fields)) for unit in (1, 10**exponent))
    assert scaled == plain


@given(runs(), st.sampled_from(["loss", "log_loss", "mse"]))
@example((np.r_[17, [5.7] * 19], np.r_[8, [5.71] * 19], 0.67 + np.arange(20) / 1e4), "loss")
def test_the_way_a_rate_is_written_beside_a_loss(run, metric):
    train, validation, wrong = run
    plain, *others = (outcome(history(train, validation, metric=metric, secondary=way)) for way in ways_to_write(wrong))
    assert others == [plain] * len(others)


@given(runs(), runs(), st.booleans())
def test_the_way_a_rate_is_written_with_a_loss_beside_it(run, other_run, has_loss):
    train, validation, wrong = run
    loss = {"metric": "loss", "train": train, "validation": validation} if has_loss else None
    ways = zip(ways_to_write(np.resize(other_run[2], len(wrong))), ways_to_write(wrong), strict=True)
    plain, *others = (outcome(history(fitted["validation"], **way, secondary=loss)) for fitted, way in ways)
    assert others == [plain] * len(others)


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
