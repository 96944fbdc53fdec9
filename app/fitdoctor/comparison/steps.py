"""What changed from one run, group of seeds or version to another."""

from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.schemas import numerals
from fitdoctor.schemas.comparison import Over
from fitdoctor.stats import differences
from fitdoctor.stats.differences import Difference
from fitdoctor.stats.floats import tidy
from fitdoctor.stats.intervals import TAIL, is_pass_or_fail, mean_of
from fitdoctor.stats.scale import Floats, Scale

# A list of this many scores is taken for folds, which two runs share. Pairing fewer costs more than it gains.
FOLDS_TO_PAIR = 5
# The training error or the gap is named as a cause where it makes up this share of the change in validation.
_SHARE_OF_CHANGE = 1 / 3


class Side(NamedTuple):
    validation: Floats
    """One error for each seed, fold or example."""
    train: float | None = None
    """The mean training error."""
    rows: int | None = None
    """The rows behind one seed's score, where that is known."""


class Step(NamedTuple):
    """From one side to another, in errors."""

    before: float
    after: float
    change: Difference
    train_move: float | None = None
    broke: int | None = None
    fixed: int | None = None

    @property
    def gap_move(self) -> float | None:
        return None if self.train_move is None else tidy(self.change.value - self.train_move)

    @property
    def moved(self) -> Literal["training", "gap", "both"] | None:
        """Where a clear change in validation came from."""
        if self.train_move is None or self.change.outcome == "unclear" or not self.change.value:
            return None
        share = self.train_move / self.change.value
        return "gap" if share < _SHARE_OF_CHANGE else "training" if share > 1 - _SHARE_OF_CHANGE else "both"


def measure_step(
    scale: Scale,
    before: Side,
    after: Side,
    over: Over = "seeds",
    *,
    paired: bool = False,
    spread: float | None = None,
    tail: float = TAIL,
    folds: int | None = None,
) -> Step:
    """`spread` is the standard deviation between seeds, where the caller knows it."""
    old, new = before.validation, after.validation
    # Passes and fails need no second example to show their spread.
    are_passes = over == "examples" and is_pass_or_fail(old) and is_pass_or_fail(new)
    if spread is None and len(old) == len(new) == 1 and not are_passes:
        level = float(old[0] + new[0]) / 2
        spread = differences.usual_seed_spread(scale.metric, level, min(before.rows or 0, after.rows or 0))
    widening = differences.shared_rows(min(len(old), len(new)), folds) if over == "folds" else 1.0
    if spread is not None:
        change = differences.with_known_spread(old, new, spread, tail)
    elif paired and over == "examples":
        change = differences.between_paired_examples(old, new, tail)
    elif paired:
        change = differences.between_paired_runs(old, new, tail, widening)
    elif are_passes or (over == "examples" and min(len(old), len(new)) > 1):
        change = differences.between_examples(old, new, scale.is_share(old) and scale.is_share(new), tail)
    else:
        change = differences.between_runs(old, new, tail, widening)
    train_move = None if before.train is None or after.train is None else tidy(after.train - before.train)
    step = Step(mean_of(old), mean_of(new), change, train_move)
    if are_passes and paired:
        return step._replace(broke=int((new > old).sum()), fixed=int((new < old).sum()))
    return step


def measure_lists(scale: Scale, before: Floats, after: Floats) -> Step:
    """From the best of a sweep to another value, which can only be worse. NaN is a fit that failed."""
    kept = np.isfinite(before), np.isfinite(after)
    paired = len(before) == len(after) and int((kept[0] & kept[1]).sum()) >= FOLDS_TO_PAIR
    old, new = (kept[0] & kept[1],) * 2 if paired else kept
    return measure_step(
        scale, Side(before[old]), Side(after[new]), "folds" if paired else "seeds", paired=paired, tail=2 * TAIL
    )


def signed(scale: Scale, move: float) -> float:
    """A change of the error as a change of the score."""
    return scale.distance(-move if scale.metric.higher_is_better else move)


def in_scores(scale: Scale, change: Difference) -> dict[str, float]:
    low, high = sorted((signed(scale, change.low), signed(scale, change.high)))
    return {"difference": signed(scale, change.value), "low": low, "high": high}


def say_size(scale: Scale, move: float) -> str:
    """Without its sign, and to as many digits as its interval."""
    return scale.say_distance(float(f"{move:.3g}"))


def say_interval(scale: Scale, change: Difference) -> str:
    middle, *ends = (scale.said_sign * each for each in in_scores(scale, change).values())
    difference, low, high = map(numerals.change, (middle, *sorted(ends)))
    return f"{difference}{' points' if scale.unit == 'percent' else ''}, 95% interval {low} to {high}"


def say_step(scale: Scale, step: Step) -> str:
    """Such as "got worse, from 0.78 to 0.715 (-0.065, 95% interval -0.10 to -0.025)"."""
    verb = {"better": "improved,", "worse": "got worse,", "unclear": "did not clearly change,"}[step.change.outcome]
    return f"{verb} from {scale.say(step.before)} to {scale.say(step.after)} ({say_interval(scale, step.change)})"


def say_examples(step: Step) -> str:
    return f"broke {numerals.count(step.broke or 0, 'example')} and fixed {step.fixed or 0:,}"


def say_cause(scale: Scale, step: Step) -> str:
    """A sentence on which gap moved, or "" where that cannot be told."""
    if step.moved is None or step.train_move is None or step.gap_move is None:
        return ""
    training = f"training got {say_size(scale, step.train_move)} {'worse' if step.train_move > 0 else 'better'}"
    gap = f"the gap to training {'grew' if step.gap_move > 0 else 'shrank'} by {say_size(scale, step.gap_move)}"
    more = "more" if step.change.value > 0 else "less"
    if step.moved == "both":
        return f"That is {more} bias and {more} variance: {training}, and {gap}."
    return f"That is {more} bias: {training} too." if step.moved == "training" else f"That is {more} variance: {gap}."
