"""What is left to try from the best run. The user's own runs outrank what was fitted on those of others."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.diagnosis.tuning.trials import Trial, Trials
from fitdoctor.diagnosis.tuning.values import Number, Values, code_of, in_range, is_length, is_number
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.setting_names import role_of
from fitdoctor.stats.estimates import Z

# Two rates that both learn almost nothing differ by less than this share, in either direction.
_TIE = 0.003
# Values that are within this factor of each other are the same try.
_SAME = 1.25
# A gap between two values is refined while they are this many times apart.
_WORTH_REFINING = 1.9
# The next step past an edge gains about this share of what the last one did, and is at most this factor.
_FADING, _LONGEST_STEP = 0.4, 3.0
# A neighbour that is worse by more than this share lies past a cliff, and says no more of the slope before it.
_CLIFF = 0.3
# The best between a value and a worse neighbour gains about this share of their difference.
_BETWEEN = 0.1
# In a random search, an edge counts once there are this many runs.
_ENOUGH_AT_RANDOM = 5


class Lesson(NamedTuple):
    """Two runs that differ in one number."""

    name: str
    old: Trial
    new: Trial

    @property
    def gain(self) -> float:
        if math.isinf(self.new.error) or math.isinf(self.old.error):
            return float(math.isinf(self.old.error)) - math.isinf(self.new.error)
        return (self.old.error - self.new.error) / (abs(self.old.error) or 1.0)

    @property
    def said(self) -> str:
        ends = [position(each.values[self.name]) for each in (self.old, self.new)]
        if not self.old.errors or not self.new.errors:
            return f"{self.name} {ends[bool(self.old.errors)]} broke"
        scale = next(iter(self.old.errors.values()))[0]
        scores = f"{scale.say(self.old.error)} to {scale.say(self.new.error)}"
        return f"{self.name} from {ends[0]} to {ends[1]} took {scale.name} from {scores}"


class Plan:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.best = trials, trials.best

    @cached_property
    def lessons(self) -> list[Lesson]:
        """Between neighbouring values, both ways round."""
        found = []
        for name in self.trials.varied:
            lines: dict[str, dict[Number, Trial]] = {}
            for trial in sorted(self.trials.all, key=lambda each: (each is self.best, -each.error)):
                if is_number(value := trial.values.get(name)):
                    rest = [trial.values.get(other) for other in self.trials.varied if other != name]
                    lines.setdefault(repr(rest), {})[value] = trial
            for line in lines.values():
                for low, high in pairwise(line[value] for value in sorted(line)):
                    found += [Lesson(name, low, high), Lesson(name, high, low)]
        return found

    def objection(self, values: Mapping[str, Number]) -> str | None:
        """Why the best run should not be changed to these values."""
        start = self.best.values
        for trial in self.trials.all:
            changed = self.trials.differences(start, trial.values)
            is_tried = set(changed) == values.keys() and all(_is_near(values[n], trial.values[n]) for n in changed)
            is_past = all(
                name in values and _reaches(start[name], values[name], trial.values[name]) for name in changed
            )
            if changed and (is_tried or (is_past and Lesson("", self.best, trial).gain < -_TIE)):
                return f"{trial.name} tried {say_values(trial.values, changed)}, and did no better."
        for lesson in self.lessons:
            name, (old, new) = lesson.name, (each.values[lesson.name] for each in (lesson.old, lesson.new))
            has_lost = lesson.gain < (-_TIE if role_of(name) == "rate" else _TIE)
            # What suits another rate says little about the length.
            applies = lesson.old is self.best or not is_length(name)
            is_same_way = name in values and (new > old) == (values[name] > start[name]) == (new > start[name])
            if has_lost and applies and is_same_way and _reaches(start[name], values[name], new):
                return f"It was tried: {lesson.said}."
        return None

    def moves(self, left_to_forecast: Sequence[str] = ()) -> Iterator[Suggestion]:
        """What the runs point to. For the settings in `left_to_forecast`, that is only a value between theirs."""
        for name in self.trials.varied:
            if not is_number(value := self.best.values.get(name)):
                continue
            own = [lesson for lesson in self.lessons if lesson.name == name and lesson.old is self.best]
            found = list(self._between(name, value, own))
            if name not in left_to_forecast:
                found += [*self._past_the_edge(name, value, own), *self._from_other_runs(name, value)]
            for wanted, gain, reason in found:
                if (new := in_range(name, value, wanted)) is not None and not self.objection({name: new}):
                    yield Suggestion(
                        code_of(name, new > value), Priority.MEASURED, reason, gain=gain, values={name: new}
                    )

    def _between(self, name: str, value: Number, own: Sequence[Lesson]) -> Iterator[tuple[float, float, str]]:
        """A value with worse ones on both sides is refined, and then left."""
        if len(own) < 2 or is_length(name) or self.best.examined.fault:
            return
        losses = [min(max(-lesson.gain, 0.0), _CLIFF) for lesson in own]
        sides = " and ".join(position(lesson.new.values[name]) for lesson in own)
        for lesson, loss, other in zip(own, losses, losses[::-1], strict=True):
            low, high = sorted((value, lesson.new.values[name]))
            # The optimum leans away from the steeper side, and hides in the wider gap.
            if high >= _WORTH_REFINING * low >= 0 and max(losses) > HELPFUL_SHARE:
                width = min(math.log(high / low) / math.log(_LONGEST_STEP), 2) if low else 1.0
                gain = _BETWEEN * width * max(other, loss / 2) * (other + _TIE) / (other + loss + _TIE)
                reason = f"{name} does best between {sides}, and that gap is still wide."
                yield math.sqrt(low * high) or high / 2, gain, reason

    def _past_the_edge(self, name: str, value: Number, own: Sequence[Lesson]) -> Iterator[tuple[float, float, str]]:
        others = [each for each in self.trials.all if is_number(each.values.get(name)) and each.values[name] != value]
        if len({each.values[name] > value for each in others}) != 1:
            return
        if not own and self._trends_toward(name, value, others):
            own = [Lesson(name, self.best, min(others, key=lambda each: abs(each.values[name] - value)))]
        for lesson in (Lesson(name, each.new, each.old) for each in own):
            if lesson.gain >= HELPFUL_SHARE:
                before = lesson.old.values[name]
                step = min(max(value / before, 1 / _LONGEST_STEP), _LONGEST_STEP) if before * value > 0 else 0
                step = step and (max(step, _WORTH_REFINING) if step > 1 else min(step, 1 / _WORTH_REFINING))
                # Each level doubles a tree, so its depth moves by sums.
                step = 0 if role_of(name) == "depth" else step
                reason = f"The best value is the furthest that was tried: {lesson.said}."
                yield value * step or 2 * value - before, _FADING * min(lesson.gain, _CLIFF), reason

    def _trends_toward(self, name: str, value: Number, others: Sequence[Trial]) -> bool:
        """In a random search every setting changes at once, so only a trend over all of its runs shows anything."""
        distances, errors = [abs(each.values[name] - value) for each in others], [each.error for each in others]
        if len(others) < _ENOUGH_AT_RANDOM or len(set(distances)) < 2:
            return False
        ranks = np.argsort(np.argsort([distances, errors]))
        return bool(np.corrcoef(ranks[0], ranks[1])[0, 1] * math.sqrt(len(others) - 1) > Z)

    def _from_other_runs(self, name: str, value: Number) -> Iterator[tuple[float, float, str]]:
        for lesson in self.lessons:
            if lesson.name == name and lesson.old.values[name] == value and lesson.gain >= HELPFUL_SHARE:
                reason = f"It helped another run: {lesson.said}."
                yield lesson.new.values[name], _FADING * min(lesson.gain, _CLIFF), reason


def say_values(values: Values, names: Sequence[str]) -> str:
    return " and ".join(f"{name} {position(values[name])}" for name in names)


def _is_near(one: object, other: object) -> bool:
    if is_number(one) and is_number(other) and one * other > 0 and not isinstance(one, int):
        return 1 / _SAME < one / other < _SAME
    return one == other


def _reaches(start: object, wanted: Number, tried: object) -> bool:
    """Whether a move goes as far as a value that was tried, or further."""
    if not is_number(start) or not is_number(tried):
        return False
    return _is_near(wanted, tried) or (wanted >= tried if tried > start else wanted <= tried)
