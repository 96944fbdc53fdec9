"""What was measured between two sides, and which of it speaks against the change."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from fitdoctor.comparison.steps import Step, say_step
from fitdoctor.schemas.comparison import ChangeRole, CompareRules, Group, Over
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import TRADED, is_objective
from fitdoctor.schemas.omissions import Omission
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.intervals import TAIL
from fitdoctor.stats.scale import Scale

# The first metric has 2.5% of false alarms. All further metrics and sets share 1%, as do all slices: 4.5% at most.
FURTHER_SHARE = 0.4


class Subject(NamedTuple):
    """Something that both sides were scored on."""

    name: str
    role: ChangeRole
    scale: Scale

    @property
    def title(self) -> str:
        if self.role == "slice":
            return f"{self.scale.name} where {self.name}"
        return f"{self.scale.name} on {self.name}" if self.role == "set" else self.name


class Further(NamedTuple):
    subject: Subject
    step: Step
    is_setback: bool = False
    """It decides the gate, and is worse by more than chance explains among so many."""

    @property
    def said(self) -> str:
        return f"{self.subject.title} {say_step(self.subject.scale, self.step)}"


class Measured(ABC):
    """Only the first step is measured at once, since a long sequence of runs needs no more of most pairs."""

    scale: Scale
    over: Over
    paired: bool
    rules: CompareRules
    tail: float = TAIL
    step: Step | None
    """None where every run of one side broke."""
    metric_is_chosen: bool = False

    @property
    @abstractmethod
    def groups(self) -> Sequence[Group]:
        """Before and after."""

    @property
    @abstractmethod
    def further(self) -> Sequence[Further]: ...

    @property
    @abstractmethod
    def lacking(self) -> Sequence[Omission]:
        """What only one side has."""

    @property
    @abstractmethod
    def left_out(self) -> Sequence[Omission]:
        """That, and what each side lost by itself."""

    @property
    def notes(self) -> Sequence[str]:
        return ()

    @property
    def broke_examples(self) -> list[str]:
        return []

    @property
    def broke_more(self) -> bool:
        """Whether a larger share of the runs broke than before, or all of them."""
        old, new = (group.broken / (group.broken + group.count) for group in self.groups)
        return new == 1 or (new > old and self.over != "examples")

    @cached_property
    def allowed(self) -> float:
        """The largest drop that passes, as an error."""
        return self._allowed_in(self.scale, self.step.before if self.step else 0.0)

    @property
    def dropped(self) -> bool:
        change = self.step and self.step.change
        return change is not None and change.outcome == "worse" and exceeds(change.value, self.allowed)

    @cached_property
    def setbacks(self) -> list[Further]:
        """The further metrics, sets and slices that fail the gate."""
        return [
            each
            for each in self.further
            if each.is_setback
            and exceeds(each.step.change.value, self._allowed_in(each.subject.scale, each.step.before))
        ]

    def _allowed_in(self, scale: Scale, before: float) -> float:
        max_drop = self.rules.max_drop
        if isinstance(max_drop, str):
            return float(max_drop.rstrip("% ")) / 100 * (1 if scale.unit else abs(scale.score(before)))
        if self.scale.unit == "fraction" and self.scale.metric.worst is not None and max_drop >= 1 / 2:
            raise InputError(
                f"max_drop: the scores are fractions, so {max_drop:g} would let nearly any drop pass. "
                f'Write {max_drop / 100:g} or "{max_drop:g}%".'
            )
        is_alike = scale.metric == self.scale.metric or bool(scale.unit and self.scale.unit)
        # A metric in other units may lose the same share of its error.
        ratio = 1.0 if is_alike or not self.step or not self.step.before else abs(before / self.step.before)
        return max_drop / self.scale.factor * ratio

    def deciding(self, subjects: Sequence[Subject]) -> list[Subject]:
        """Beside a metric of the task, a loss decides only on further sets that have nothing else."""
        if self.metric_is_chosen:
            return [each for each in subjects if each.role == "set" and each.scale.metric == self.scale.metric]
        of_task = [each for each in subjects if not is_objective(each.scale.metric)]
        sets = [each for each in subjects if each.role == "set"]
        return of_task if set(sets) & set(of_task) else [*of_task, *sets]

    def measure_further(self, measures: Mapping[Subject, Callable[[float], Step]]) -> Iterator[Further]:
        """Each subject comes with its step at a given share of false alarms."""
        steps = {subject: measure(TAIL) for subject, measure in measures.items()}
        deciding = self.deciding(list(steps))
        tail = FURTHER_SHARE * self.tail / max(len(deciding), 1)
        is_trade = self._is_a_trade(steps)
        for subject, step in steps.items():
            is_excused = is_trade and subject.scale.metric.name in TRADED and subject.role == "metric"
            is_suspect = subject in deciding and step.change.outcome == "worse" and not is_excused
            yield Further(subject, step, is_suspect and measures[subject](tail).change.outcome == "worse")

    def _is_a_trade(self, steps: Mapping[Subject, Step]) -> bool:
        """Whether precision or recall was given up for the other, at no cost to F1."""
        own = {each.name: step.change for each, step in steps.items() if each.role == "metric"}
        own |= {self.scale.metric.name: self.step.change} if self.step else {}
        return (
            "f1" in own and own["f1"].value <= 0 and any(own[name].outcome == "better" for name in own.keys() & TRADED)
        )
