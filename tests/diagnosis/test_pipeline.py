"""The ranker, the list of codes, and what holds for any input."""

import itertools
import math
import re
from dataclasses import replace
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from fitdoctor import InputError, Metrics
from fitdoctor.diagnosis import assess
from fitdoctor.diagnosis.actions import rank
from fitdoctor.diagnosis.catalog import catalog
from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.runs.experiment import experiment_of
from fitdoctor.schemas.codes import ActionCode, Cell, ModelFamily, Verdict, WarningCode
from tests.diagnosis.asking import ask, codes


def test_every_code_has_a_meaning():
    known = catalog()
    for literal, entries in (
        (WarningCode, known.warnings),
        (ActionCode, known.actions),
        (Verdict, known.verdicts),
        (Cell, known.cells),
    ):
        assert sorted(entry.code for entry in entries if len(entry.meaning) > 5) == sorted(get_args(literal))


def test_the_ranking_follows_the_evidence_and_not_the_order_of_the_rules():
    candidates = [
        Suggestion("stop_early", Priority.SHOWN, ""),
        Suggestion("get_more_data", Priority.MEASURED, "", gain=0.3),
        Suggestion("increase_capacity", Priority.MEASURED, "", gain=0.1),
        Suggestion("increase_capacity", Priority.USUAL, "", against=True),
        Suggestion("train_longer", Priority.MEASURED, "", gain=0.2),
        Suggestion("regularize", Priority.MEASURED, "", gain=0.15),
    ]
    for order in itertools.permutations(candidates):
        advice = rank(order, None)
        assert codes(advice.actions) == ["stop_early", "regularize", "increase_capacity", "get_more_data"]
        assert advice.avoid == []


def test_a_split_that_fitdoctor_made_is_not_blamed_on_the_caller():
    request = Metrics(metric="mse", train=12, validation=9, best_possible=4)
    firsts = [assess(replace(experiment_of(request), rows=rows)).actions[0].code for rows in ("caller", "split_here")]
    assert firsts == ["fix_measurement", "increase_capacity"]


ODD = st.sampled_from([None, math.nan, math.inf, 0.0, 1.0, 0.5, -3.0, 1e-300, 1e100, math.log(2)])
POINT = st.one_of(st.floats(0, 1), st.floats(0, 1), ODD)


@st.composite
def requests(draw):
    length, point = draw(st.integers(1, 14)), draw(st.sampled_from([st.floats(0, 1), POINT, ODD]))
    plain = st.lists(point, min_size=length, max_size=length)
    series = plain | plain.map(lambda values: sorted(values, key=str, reverse=True))
    series |= st.lists(st.lists(point, min_size=1, max_size=3), min_size=length, max_size=length)
    steps = st.lists(st.integers(0, 20), min_size=length, max_size=length)
    metric = st.sampled_from(["loss", "log_loss", "accuracy", "auc", "r2", "wer", "balanced_accuracy", "psnr"])
    other = st.lists(
        st.fixed_dictionaries({"metric": metric, "validation": series}, optional={"train": series}), max_size=2
    )
    named = st.lists(st.fixed_dictionaries({"name": st.just("other"), "validation": series}), max_size=1)
    context = {"model_family": st.sampled_from(get_args(ModelFamily)), "classes": st.integers(2, 5)}
    shared = {name: st.floats(0, 1) for name in ("target", "best_possible", "dummy", "tolerance")}
    shared |= {"train": series, "test": series, "secondary": other}
    shared["context"] = st.fixed_dictionaries({}, optional=context | {"restores_best": st.booleans()})
    required = {"metric": metric, "validation": series}
    if draw(st.booleans()):
        own = {
            "steps": steps,
            "learning_rate": plain,
            "parts": named,
            "other_sets": named,
            "kept_step": st.integers(0, 20),
        }
        return "history", draw(st.fixed_dictionaries(required, optional=shared | own))
    required |= {"parameter": st.sampled_from(["depth", "x"]), "values": steps}
    own = {"settings": st.fixed_dictionaries({"depth": steps, "alpha": steps}), "current": st.integers(0, 3)}
    return "sweep", draw(st.fixed_dictionaries(required, optional=shared | own))


@settings(max_examples=300)
@given(requests())
def test_any_run_gets_a_consistent_answer_or_a_clear_error(request):
    kind, fields = request
    try:
        got = ask(kind, **fields)
    except InputError:
        return
    assert got.actions
    assert not set(codes(got.actions)) & set(codes(got.avoid))
    assert got.gate.passed or "ship" not in codes(got.actions) or got.verdict == "good_fit"
    assert not re.search(r"\b(nan|None|inf)\b|[Ii]nconclusive", f"{got.headline} {got.summary}")


def test_a_target_that_only_another_set_misses_has_an_action():
    other = [{"name": "night", "validation": [0.5]}]
    got = ask("history", metric="accuracy", validation=[0.95], target=0.9, other_sets=other)
    assert (got.gate.reasons, codes(got.actions)) == (["target_missed"], ["get_more_data"])


def test_losses_of_any_two_sizes_have_a_ratio():
    assert ask("history", metric="loss", validation=[1e100, 1, 0.5, 1e-100, 1e-300], planned_steps=9).best.x == 4
