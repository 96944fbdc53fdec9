"""Preference and reward training, judged by their own signs. Their losses say little."""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.catalog import declare
from fitdoctor.diagnosis.faults.learning_rate import change_rate
from fitdoctor.diagnosis.faults.no_learning import NO_LEARNING, nothing_learned
from fitdoctor.diagnosis.observed import Explanation, Fault, Judgement, Priority, Suggestion
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.numerals import number
from fitdoctor.schemas.signals import Signal
from fitdoctor.stats.log_curve import UNMISTAKABLE
from fitdoctor.stats.scale import Floats

POLICY_COLLAPSE = declare("policy_collapse", "Preference or reward training has wrecked the policy.", fails_gate=True)

_OBJECTIVES = ("preference", "reward")
# Each point is one batch or a few, so fewer than this prove nothing.
_LEAST_POINTS = 8
# A policy moves fastest at first, so its start is a shorter share of the run than its end.
_START, _END = 0.05, 0.2
# Noise wanders, so toward an alarm a stretch counts as no more than this many independent points.
_INDEPENDENT = 4
# A DPO loss this near ln 2 goes with a margin under 0.01.
_AT_LN_2 = 0.005
# Sound DPO can double the chosen answers' negative log-probability. SimPO's, a mean per token, grows more by few nats.
_LESS_LIKELY, _LOST_NATS = 3.0, 200.0
# Epochs of DPO on easy pairs reach a wide margin without harm, unless the chosen answers' reward sinks as well.
_WIDE_MARGIN, _SUNK = 20.0, -10.0
# A sound reward is often flat for a hundred steps, and sound preferences for some dozens.
_SLOW_REWARD, _SLOW_PREFERENCE = 300, 100
# Sound runs lose most of their entropy too, but keep more than this share until the task is solved.
_ENTROPY_LEFT = 0.05
# Of the completions, or of the groups. The rest are too few to learn from.
_NEARLY_ALL = 0.9
_CHECK_PAIRS = (
    "Check that beta is above 0, that the reference model is a frozen copy and not the policy itself, that some "
    "weights are trainable, and that chosen is better than rejected after truncation. Then raise learning_rate."
)
_CHECK_REWARD = (
    "Print a group of completions with their rewards: a better one must score higher. If all score the same, fix the "
    "reward function, or use prompts that the model only sometimes gets right. If they differ, raise learning_rate."
)


class _Level(NamedTuple):
    mean: float
    noise: float
    """Of one point."""
    points: int

    def __str__(self) -> str:
        return number(float(f"{self.mean:.3g}"))

    def may_exceed(self, other: "_Level") -> bool:
        """Enough to withhold an alarm."""
        return self.mean - other.mean > 2 * self._error(other, math.inf)

    def surely_exceeds(self, other: "_Level") -> bool:
        """Enough to raise one."""
        return self.mean - other.mean > UNMISTAKABLE * self._error(other, _INDEPENDENT)

    def _error(self, other: "_Level", most: float) -> float:
        return math.hypot(*(each.noise / math.sqrt(min(each.points, most)) for each in (self, other)))


class _Course(NamedTuple):
    values: Floats
    start: _Level
    end: _Level
    steps: float

    def __str__(self) -> str:
        return f"from {self.start} to {self.end}"

    @property
    def rose(self) -> bool:
        """A quick rise shows against the first point, and a slow one only against a long stretch."""
        half, noise = len(self.values) // 2, self.end.noise
        starts = (_level(self.values[:count], noise) for count in (1, self.start.points, self.end.points, half or 1))
        return any(end.may_exceed(start) for start in starts for end in (self.end, _level(self.values[half:], noise)))


def post_training_fault(run: TrainingRun) -> Fault | None:
    if run.setup.objective not in _OBJECTIVES:
        return None
    courses, fault = _courses(run, _LEAST_POINTS), None
    if run.setup.objective == "preference":
        fault = _preferences_collapsed(run, courses) or _preferences_stuck(courses)
    elif "reward" in courses:
        fault = _reward_fault(run, courses)
    rates = run.logged_rates.values if run.logged_rates else np.empty(0)
    is_early = (len(rates) > 1 and rates[-1] > np.max(rates[:-1])) or 2 * run.reached < (run.plan or 0)
    return None if fault and fault.warning == NO_LEARNING and is_early else fault


def course_of(run: TrainingRun) -> str:
    """A sentence on the reward, or on the preferences that were learned. Empty for any other objective."""
    courses = _courses(run, 2) if run.setup.objective in _OBJECTIVES else {}
    if run.setup.objective == "reward" and (reward := courses.get("reward")):
        cut = courses.get("share_cut_off")
        though = f", with {cut.end.mean:.0%} of completions cut off" if cut and cut.end.mean > _NEARLY_ALL else ""
        verb = "rose" if reward.rose and reward.end.mean > reward.start.mean else "went"
        course = f"The reward {verb} {reward}{though}."
        if (entropy := courses.get("entropy")) and _has_vanished(entropy):
            course += f" Entropy fell {entropy}, so unless that is the highest reward, the policy is stuck below it."
        return course
    names: dict[Signal, str] = {"preference_accuracy": "preference accuracy", "margin": "reward margin"}
    said = [f"{name} went {courses[signal]}" for signal, name in names.items() if signal in courses]
    return f"In training, the {', and the '.join(said)}." if said and run.setup.objective == "preference" else ""


def _preferences_collapsed(run: TrainingRun, courses: dict[Signal, _Course]) -> Fault | None:
    tokens, likelihood = courses.get("token_accuracy"), courses.get("chosen_log_probability")
    margin, chosen = courses.get("margin"), courses.get("chosen_reward")
    if tokens and tokens.start.surely_exceeds(tokens.end) and 2 * tokens.end.mean < tokens.start.mean:
        facts = f"Token accuracy on the chosen answers fell {tokens}"
        facts += f", and their log-probability went {likelihood}." if likelihood else "."
    elif (
        likelihood
        and likelihood.start.surely_exceeds(likelihood.end)
        and likelihood.end.mean < min(_LESS_LIKELY * likelihood.start.mean, likelihood.start.mean - _LOST_NATS)
    ):
        facts = f"The log-probability of the chosen answers fell {likelihood}."
    elif margin and chosen and margin.end.mean > _WIDE_MARGIN and chosen.end.mean < _SUNK:
        facts = f"The reward margin grew to {margin.end}, while the chosen answers' own reward sank to {chosen.end}."
    else:
        return None
    return _collapse(run, facts, "Raise beta too, or add an SFT term to the loss, to keep the chosen answers likely.")


def _preferences_stuck(courses: dict[Signal, _Course]) -> Fault | None:
    loss, margin = courses.get("loss"), courses.get("margin")
    rewards = margin or courses.get("chosen_reward")
    at_ln_2 = ", and the loss stays at ln 2 (0.693)" if loss and abs(loss.end.mean - math.log(2)) < _AT_LN_2 else ""
    # A margin that was above 0 from its first point has not risen, but was learned.
    has_margin = margin and (margin.rose or _level(margin.values, margin.end.noise).may_exceed(_Level(0.0, 0.0, 1)))
    if rewards and not rewards.values.any():
        facts = f"The {'reward margin' if margin else 'reward'} is exactly 0 at every step{at_ln_2}."
    elif at_ln_2 and margin and margin.steps >= _SLOW_PREFERENCE and not has_margin:
        facts = f"The reward margin ends at {margin.end}, which is within its noise of 0{at_ln_2}."
    else:
        return None
    return nothing_learned(facts, "Check beta, the reference model and what is trainable", _CHECK_PAIRS)


def _reward_fault(run: TrainingRun, courses: dict[Signal, _Course]) -> Fault | None:
    reward, spread, cut = courses["reward"], courses.get("reward_spread"), courses.get("share_cut_off")
    entropy, alike = courses.get("entropy"), courses.get("share_without_spread")
    restrain = "Raise beta, the weight of the KL penalty, too."
    stretches = np.array_split(reward.values, min(len(reward.values), round(1 / _START)))
    peak = max((_level(stretch, reward.end.noise) for stretch in stretches), key=lambda level: level.mean)
    # Back at its start or under it, by more than the completions of one batch differ among themselves.
    is_undone = not reward.end.may_exceed(reward.start) and peak.surely_exceeds(reward.end)
    if is_undone and peak.mean - reward.end.mean > (spread.start.mean if spread else abs(peak.mean) / 2):
        return _collapse(run, f"The reward reached {peak}, then fell to {reward.end}.", restrain)
    if entropy and _has_vanished(entropy):
        # A reward's top is unknown, but rewards draw together as they near it. Here prompts still score far apart.
        is_short = spread and spread.end.mean > spread.start.mean and alike and alike.end.mean > _NEARLY_ALL
        if is_short or not reward.rose:
            facts = f"Entropy fell {entropy}, so the policy no longer explores, with the reward at {reward.end}."
            return _collapse(run, facts, restrain)
    # The log of a resumed run may show only the plateau that it had earned.
    steps = run.signals["reward"].steps
    if reward.rose or 2 * steps[0] > steps[-1] or _held_out_rose(run, reward):
        return None
    if cut and cut.end.mean > _NEARLY_ALL:
        facts = f"{cut.end.mean:.0%} of completions are cut off, and the reward went only {reward}."
        if cut.start.mean < 0.5:
            return _collapse(run, f"The policy has stopped ending its answers: {facts}", restrain)
        check = "Raise max_completion_length, and check that generation stops at the chat template's end token."
        return nothing_learned(facts, "Let the completions finish", check)
    if not np.ptp(reward.values):
        facts = f"The reward is {reward.end} at every step, so no completion is preferred to another."
    elif reward.steps >= _SLOW_REWARD:
        facts = f"The reward went {reward} over the whole run, which is no gain beyond its noise."
    else:
        return None
    return nothing_learned(facts, "Check the reward function", _CHECK_REWARD)


def _has_vanished(entropy: _Course) -> bool:
    return abs(entropy.end.mean) < _ENTROPY_LEFT * entropy.start.mean


def _held_out_rose(run: TrainingRun, reward: _Course) -> bool:
    """Under a curriculum, harder prompts keep the training reward flat. A held-out set is no noisier than a batch."""
    if not run.has_validation or not (held_out := run.validation) or not held_out.scale.metric.higher_is_better:
        return False
    gain = float(held_out.errors[0] - held_out.errors[-1])
    return _Level(gain, reward.end.noise, _INDEPENDENT).surely_exceeds(_Level(0.0, reward.end.noise, _INDEPENDENT))


def _collapse(run: TrainingRun, facts: str, restrain: str) -> Fault:
    reason = f"Start again, or from a checkpoint before the fall, with a lower learning_rate. {restrain}"
    candidates = [
        change_rate(run, 1 / 3, Priority.FIX, reason),
        Suggestion("train_longer", Priority.FIX, "A collapsed policy seldom comes back by going on.", against=True),
    ]
    explanation = Explanation(facts, "The policy has collapsed", "Policy collapsed")
    message = f"{facts} Read a few of the last checkpoint's answers before you use it."
    return Fault(Judgement("diverged", "broken"), explanation, candidates, message, POLICY_COLLAPSE, is_certain=True)


def _courses(run: TrainingRun, least_points: int) -> dict[Signal, _Course]:
    courses = {}
    for signal, (steps, logged) in run.signals.items():
        if len(values := logged[np.abs(logged) < MAX_MAGNITUDE]) >= least_points:
            # From the steps between neighbours, which a trend hardly widens. For Gaussian noise, this is its deviation.
            noise = float(np.abs(np.diff(values)).mean()) * math.sqrt(math.pi) / 2
            start, end = values[: int(_START * len(values)) or 1], values[-math.ceil(_END * len(values)) :]
            # A log that counts in epochs has taken at least a step for each point.
            courses[signal] = _Course(values, _level(start, noise), _level(end, noise), max(steps[-1], len(values)))
    return courses


def _level(values: Floats, noise: float) -> _Level:
    return _Level(float(values.mean()), noise, len(values))
