"""Preference and reward training: real runs of TRL, and simulated ones with the noise of public logs."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fitdoctor.diagnosis import assess
from fitdoctor.diagnosis.faults.post_training import course_of, post_training_fault
from fitdoctor.logs import diagnose_log, read_experiment
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.observations import HistoryOptions
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.signals import Trace, signal_of
from tests.readers.support import read

LOGS = Path(__file__).parents[1] / "readers" / "logs" / "trl"
FIRST_ACTIONS = {"no_learning": "fix_measurement", "policy_collapse": "lower_learning_rate"}
HEALTHY = "dpo-usual-rate dpo-small-rate dpo-six-epochs kto-usual-rate orpo-usual-rate grpo-usual-rate"
HEALTHY += " grpo-until-solved rloo-usual-rate"
BROKEN = {
    "dpo-frozen": ("no_learning", "exactly 0 at every step, and the loss stays at ln 2"),
    "dpo-random-labels": ("no_learning", "within its noise of 0"),
    "dpo-huge-rate": ("policy_collapse", "Token accuracy on the chosen answers fell"),
    "grpo-constant-reward": ("no_learning", "The reward is 0 at every step"),
    "grpo-unrelated-reward": ("no_learning", "no gain beyond its noise"),
    "grpo-short-limit": ("no_learning", "of completions are cut off"),
    "grpo-rate-climbs-too-high": ("policy_collapse", "then fell to"),
    "grpo-huge-rate": ("policy_collapse", "Entropy fell"),
}


def run_with(signals, **fields):
    return TrainingRun(
        name="run",
        request=HistoryOptions(metric="loss"),
        steps=np.array([1.0]),
        step_name="step",
        quantities=[],
        has_validation=False,
        signals=signals,
        **fields,
    )


def logged(name, **fields):
    return replace(read((LOGS / f"{name}.json").read_bytes()).run, **fields)


def diagnosis(name):
    return assess(read_experiment((LOGS / f"{name}.json").read_bytes(), FileOptions()))


def trace(values, first=1):
    return Trace(np.arange(first, first + len(values), dtype=float), np.array(values, float))


def warning(**series):
    fault = post_training_fault(run_with({signal: trace(values) for signal, values in series.items()}))
    return fault and fault.warning


def noisy(seed, points, knots, deviation, memory=0.0):
    """Straight lines through the knots, with noise of which each point keeps a share of the last."""
    noise = np.random.default_rng(seed).normal(0, deviation, points)
    for index in range(1, points):
        noise[index] = memory * noise[index - 1] + math.sqrt(1 - memory**2) * noise[index]
    return np.interp(np.linspace(0, 1, points), np.linspace(0, 1, len(knots)), knots) + noise


@pytest.mark.parametrize("name", HEALTHY.split())
def test_a_healthy_run_has_no_fault_and_a_course(name):
    run = logged(name)
    assert post_training_fault(run) is None
    assert diagnosis(name).gate.passed
    assert ("The reward rose from" if run.setup.objective == "reward" else "margin went from") in course_of(run)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_run_is_named(name):
    fault, (code, facts) = post_training_fault(logged(name)), BROKEN[name]
    assert fault.warning == code
    assert code in diagnosis(name).gate.reasons
    assert facts in fault.explanation.facts
    assert [(each.code, each.against) for each in fault.candidates] == [
        (FIRST_ACTIONS[code], False),
        ("train_longer", True),
    ]


@pytest.mark.parametrize("name", BROKEN)
def test_an_early_run_may_have_collapsed_but_may_still_learn(name):
    has_collapsed = post_training_fault(logged(name)).warning == "policy_collapse"
    assert bool(post_training_fault(logged(name, planned=10_000, ending=None))) == has_collapsed
    assert bool(post_training_fault(logged(name, logged_rates=trace([1e-7, 2e-7, 3e-7])))) == has_collapsed


def test_another_objective_is_left_alone():
    run = logged("sft-huge-rate")
    assert (post_training_fault(run), course_of(run)) == (None, "")


@pytest.mark.parametrize("values", [[], [0.0], [0.0] * 5, [math.nan] * 20, [math.inf, 1e308, -1e308] * 9])
@pytest.mark.parametrize("signal", ["reward", "margin"])
def test_too_few_finite_points_prove_nothing(signal, values):
    run = run_with({signal: trace(values)})
    assert post_training_fault(run) is None
    assert "nan" not in course_of(run)


def test_a_resumed_run_may_have_solved_its_task_before():
    assert post_training_fault(run_with({"reward": trace([1.0] * 50, first=500)})) is None


@pytest.mark.parametrize(
    ("points", "knots", "deviation", "memory", "expected", "least"),
    [
        (100, [0.3, 0.3], 0.15, 0, None, 99),
        (200, [0.3, 0.3], 0.1, 0.7, None, 97),
        (500, [0.3, 0.3, 0.4, 0.5], 0.25, 0, None, 100),
        (500, [0.3, 0.45], 0.1, 0.7, None, 99),
        (1000, [-40, *[-10] * 50], 5, 0, None, 100),
        (400, [0.2, 0.8, 0.3, 0.8, 0.7], 0.1, 0, None, 100),
        (500, [0.3, 0.3], 0.15, 0, "no_learning", 80),
        (500, [0.3, 0.6, 0.8, 0.1, 0.1], 0.1, 0, "policy_collapse", 95),
        (200, [-2, -2, -9, -9], 1, 0, "policy_collapse", 95),
    ],
)
def test_of_a_hundred_noisy_rewards(points, knots, deviation, memory, expected, least):
    found = [warning(reward=noisy(seed, points, knots, deviation, memory)) for seed in range(100)]
    assert found.count(expected) >= least


@pytest.mark.parametrize(
    ("likelihood", "chosen", "margin", "expected"),
    [
        ([-280, -400], [0, -1.2], [0, 1], None),
        ([-280, -340], [0, -6], [0, 10], None),
        ([-100, -100], [0, 0], [0, 25], None),
        ([-0.3, -2], [-3, -20], [0, 5], None),
        ([-280, -1500, -1600], [0, -12], [0, 3], "policy_collapse"),
        ([-280, -600], [0, -32], [0, 40], "policy_collapse"),
    ],
)
def test_preferences_at_the_scale_of_public_runs(likelihood, chosen, margin, expected):
    for seed in range(20):
        lengths = noisy(seed, 200, [1, 1], 0.15)
        series = {"chosen_reward": noisy(seed, 200, chosen, 0.3), "margin": noisy(seed, 200, margin, 0.3)}
        assert warning(chosen_log_probability=lengths * noisy(seed, 200, likelihood, 0), **series) == expected


def test_completions_that_are_cut_off_are_a_fault_only_without_a_gain():
    rising, flat = noisy(0, 50, [0, 1], 0.1), [0.2, 0.3] * 25
    assert warning(reward=rising, share_cut_off=[1] * 50) is None
    assert "100% of completions" in course_of(run_with({"reward": trace(rising), "share_cut_off": trace([1] * 50)}))
    assert warning(reward=flat, share_cut_off=[0] * 25 + [1] * 25) == "policy_collapse"


@pytest.mark.parametrize(
    ("name", "signal"),
    [
        ("objective/scores", "reward"),
        ("critic/score/mean", "reward"),
        ("actor/entropy_loss", "entropy"),
        ("train/chosen_reward", "chosen_reward"),
        ("train/response_clip_ratio", "share_cut_off"),
        ("mean_reward", None),
        ("eval_reward", None),
    ],
)
def test_spellings(name, signal):
    assert signal_of(name) == signal


@pytest.mark.parametrize(("gain", "passes"), [(0.3, True), (0.0, False)])
def test_a_flat_reward_passes_where_the_held_out_one_rises(gain, passes):
    rewards = noisy(0, 60, [0.5, 0.5], 0.03)
    rows = [{"step": 10 * step, "loss": 0.01, "reward": reward} for step, reward in enumerate(rewards, 1)]
    rows += [{"step": step, "eval_reward": 0.4 + gain * step / 600} for step in range(100, 700, 100)]
    assert diagnose_log(sorted(rows, key=lambda row: row["step"])).gate.passed == passes


def test_vanished_entropy_is_told_even_after_a_gain():
    signals = {"reward": trace(np.minimum(np.linspace(0.1, 0.7, 60), 0.2)), "entropy": trace(np.geomspace(2, 1e-3, 60))}
    assert "unless that is the highest reward" in course_of(run_with(signals))


def test_frozen_weights_are_named_without_a_reference_model_too():
    assert "no_learning" in diagnosis("orpo-frozen").gate.reasons
