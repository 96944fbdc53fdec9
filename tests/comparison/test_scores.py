import json
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from fitdoctor.comparison import compare
from fitdoctor.reports import MEDIA_TYPES, render
from fitdoctor.schemas.comparison import CompareRequest
from fitdoctor.schemas.errors import InputError, validate

STEADY, LOWER = [0.900, 0.902, 0.898], [0.880, 0.882, 0.878]


def ask(before=STEADY, after=LOWER, metric="accuracy", **fields):
    return compare(validate(CompareRequest, {"metric": metric, "before": before, "after": after, **fields}))


def test_a_drop_fails_with_its_interval():
    got = ask()
    margin = 2.776445 * 0.002 * (2 / 3) ** 0.5
    assert (got.outcome, got.gate.reasons) == ("worse", ["got_worse"])
    assert (got.difference, got.low, got.high) == approx((-0.02, -0.02 - margin, -0.02 + margin))
    assert (got.before.validation, got.after.validation, got.after.spread) == approx((0.9, 0.88, 0.002))
    assert got.headline == "Worse: accuracy fell by 0.02"


def test_the_same_numbers_as_a_loss_are_better():
    got = ask(metric="loss")
    assert (got.outcome, got.gate.passed, got.difference) == ("better", True, approx(-0.02))


@pytest.mark.parametrize(
    ("max_drop", "passes"), [(0.03, True), (0.02, True), (0.01, False), ("3%", True), ("1%", False)]
)
def test_an_allowed_drop(max_drop, passes):
    got = ask(max_drop=max_drop)
    assert (got.outcome, got.gate.passed) == ("worse", passes)


def test_a_percentage_of_a_loss_is_relative():
    assert ask([2.0, 2.01], [2.1, 2.11], "loss", max_drop="10%").max_drop == approx(0.2005)


def test_points_beside_fractions_are_refused_and_not_passed():
    with pytest.raises(InputError, match=r'Write 0\.01 or "1%"'):
        ask(max_drop=1)


def test_percent_and_scale_change_nothing():
    plain, percent = ask(), ask(*(np.array(side) * 100 for side in (STEADY, LOWER)), max_drop=1)
    assert (percent.unit, percent.low, percent.gate.passed) == ("percent", approx(100 * plain.low), False)
    tiny = ask(*(np.array(side) * 1e-9 for side in (LOWER, STEADY)), "mse")
    assert (tiny.outcome, tiny.high) == ("worse", approx(-plain.low * 1e-9))


def test_pairing_sees_what_the_spread_of_folds_hides():
    folds = [0.70, 0.78, 0.85, 0.74, 0.90], [0.681, 0.758, 0.832, 0.719, 0.879]
    outcomes = [ask(*folds, **fields).outcome for fields in ({}, {"paired": True}, {"paired": True, "over": "folds"})]
    assert outcomes == ["unclear", "worse", "worse"]


def test_an_unclear_result_says_how_many_seeds_would_settle_it():
    got = ask(STEADY, [0.898, 0.900, 0.896])
    # One standard deviation takes 17 a side.
    assert (got.outcome, got.gate.passed, got.more_needed) == ("unclear", True, 14)
    assert "14 more seeds on each side" in got.summary
    assert ask(STEADY, STEADY).more_needed is None
    assert "is allowed" in ask(STEADY, [0.898, 0.900, 0.896], max_drop=0.01).summary


def test_a_strict_gate_wants_the_drop_ruled_out():
    gates = [ask(STEADY, STEADY, max_drop=drop, fail_on=["inconclusive"]).gate.reasons for drop in (0.001, 0.01)]
    assert gates == [["inconclusive"], []]


def test_one_seed_against_another_fails_only_on_a_drop_that_no_seed_explains():
    near, far = ask(0.976, 0.968), ask(0.976, 0.90)
    assert (near.outcome, near.gate.passed, far.gate.passed) == ("unclear", True, False)
    assert near.more_needed >= 2
    assert "was assumed" in near.notes[0]
    assert not ask(0.976, 0.968, seed_spread=0.001).gate.passed


@pytest.mark.parametrize("broken", [None, float("nan"), float("inf"), 0.1])
def test_a_run_that_broke_is_reported_and_not_averaged_in(broken):
    got = ask(STEADY, [0.901, broken, 0.899])
    assert (got.after.validation, got.after.count, got.after.broken, got.gate.passed) == (approx(0.9), 2, 1, False)
    assert '"seed 2"' in got.summary
    assert [warning.code for warning in got.warnings] == ["failed_points"]
    assert ask([0.9, broken, 0.902], [0.901, broken, 0.899]).gate.passed
    assert ask([0.9, broken, 0.902], [0.901, broken, 0.899], fail_on=["failed_points"]).gate.reasons == [
        "failed_points"
    ]


@pytest.mark.parametrize("after", [[None, None, 0.9], [None]])
def test_a_change_that_breaks_most_runs_fails(after):
    got = ask(STEADY, after)
    assert (got.outcome, got.gate.reasons) == ("worse", ["diverged"])


def test_a_change_that_repairs_every_run_passes():
    got = ask([None, None], STEADY)
    assert (got.gate.passed, got.difference) == (True, None)


def test_a_pair_goes_when_either_of_its_runs_broke():
    got = ask([0.7, 0.8, 0.9, 0.6], [0.69, None, 0.891, 0.589], paired=True)
    assert (got.before.count, got.difference, got.outcome) == (3, approx(-0.01), "worse")


def test_passes_and_fails_count_what_broke_and_what_was_fixed():
    rows = np.arange(200)
    before, after = rows < 156, (rows >= 14) & (rows < 157)
    got = ask(before, after, paired=True)
    assert (got.over, got.broke, got.fixed, got.outcome) == ("examples", 14, 1, "worse")
    assert ask(before, after).outcome == "unclear"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"after": [0.9], "paired": True}, "as many scores"),
        ({"after": []}, "after"),
        ({"after": [88, 87]}, "looks like a fraction"),
        ({"metric": "elegance"}, "higher_is_better"),
        ({"max_drop": -1}, "max_drop"),
        ({"max_drop": "a lot"}, "max_drop"),
    ],
)
def test_bad_input_names_its_cause(fields, message):
    with pytest.raises(InputError, match=message):
        ask(**fields)


@pytest.mark.parametrize("format", MEDIA_TYPES)
@pytest.mark.parametrize(
    "sides",
    [(STEADY, LOWER), ([None], [None]), (0.9, 0.9), (np.arange(50) < 40, np.arange(50) < 30), ([1e99, -1e99], [0, 0])],
)
def test_every_format_is_written_and_keeps_text_as_text(format, sides):
    got = ask(*sides, metric="<script>x</script>", higher_is_better=True)
    report = render(got, format)
    if format == "json":
        assert json.loads(report)["outcome"] == got.outcome
    elif format != "text":
        assert "<script>" not in report
    if format in ("svg", "junit"):
        assert "<script>x" in "".join(ElementTree.fromstring(report).itertext())
