"""Two versions of one table of examples, compared on the same examples where they share them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from fitdoctor.comparison.answer import say_broken
from fitdoctor.comparison.groups import fewer_examples
from fitdoctor.comparison.measured import FURTHER_SHARE, Further, Measured, Subject
from fitdoctor.comparison.steps import Side, Step, measure_step
from fitdoctor.runs.example_table import Evaluation, ScoredRows, Version
from fitdoctor.schemas.comparison import CompareRules, Group
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.intervals import TAIL
from fitdoctor.stats.slices import find_worsened

# More examples than anyone opens one by one.
_MOST_LISTED = 100


class MeasuredVersions(Measured):
    step: Step

    def __init__(
        self, evaluation: Evaluation, before: Version, after: Version, rules: CompareRules, tail: float = TAIL
    ) -> None:
        self.evaluation, self.versions, self.rules, self.tail = evaluation, (before, after), rules, tail
        self.scale, self.over, self.metric_is_chosen = evaluation.scale, "examples", evaluation.metric_is_chosen
        self.parts, self.paired = self._lined_up(before.validation, after.validation)
        if rules.paired and not self.paired:
            raise InputError("paired: the two tables do not hold the same examples. Give them an id, or remove paired.")
        trains = [version.train.estimate.error if version.train else None for version in self.versions]
        self.step = _step(self.parts, self.paired, tail, trains)

    @cached_property
    def groups(self) -> list[Group]:
        return [
            Group(count=len(part.losses), broken=version.unanswered, validation=part.estimate.score, low=low, high=high)
            for part, version in zip(self.parts, self.versions, strict=True)
            for low, high in [part.interval]
        ]

    @cached_property
    def further(self) -> list[Further]:
        old, new = self._other_parts
        pairs = {Subject(name, "metric", new[name].scale): (old[name], new[name]) for name in old if name in new}
        if all(tests := [version.test for version in self.versions]):
            pairs[Subject("test", "set", self.scale)] = tuple(tests)  # type: ignore[assignment]
        measures: dict[Subject, Callable[[float], Step]] = {
            subject: partial(_step, *self._lined_up(*parts)) for subject, parts in pairs.items()
        }
        return [*self.measure_further(measures), *self._slices()]

    @cached_property
    def left_out(self) -> list[Omission]:
        sides = zip(self.groups, ("before", "after"), (0, self.versions[1].rows), strict=True)
        unanswered = (
            Omission("examples", own.broken, say_broken(own, when, self.over), rows) for own, when, rows in sides
        )
        return [*self.evaluation.left_out, *(each for each in unanswered if each.number), *self.lacking]

    @cached_property
    def lacking(self) -> list[Omission]:
        (old, new), (before, after) = self.groups, self.versions
        had, has = (len(version.validation.losses) for version in self.versions)
        found = []
        if not self.paired:
            found += fewer_examples(had, has + new.broken) if self.rules.paired is None else []
        else:
            if (missing := had - old.count) > new.broken:
                why = f"{missing:,} of the {count(had, 'example')} from before the change have no score after it."
                found.append(Omission("examples", missing, why, had))
            if (added := has - new.count) > old.broken:
                found.append(Omission("examples", added, f"Left out {count(added, 'new example')} with no old score."))
        if lost := [name for name in self.evaluation.request.other_scores if self._is_lost(name)]:
            why = f"The new examples lack a score that the old ones have: {listed(lost)}."
            found.append(Omission("metrics", len(lost), why, 0 if self.metric_is_chosen else len(lost) + 1))
        if before.test and not after.test:
            found.append(Omission("metrics", 1, "The test split has no scores after the change.", 2))
        return found

    @property
    def notes(self) -> list[str]:
        by_order = self.paired and self.evaluation.request.example_id is None
        return [*self.evaluation.notes, *["The examples have no id, so they were paired by their order."] * by_order]

    @property
    def broke_examples(self) -> list[str]:
        if not self.step.broke:
            return []
        old, new = self.parts
        return self.evaluation.names_of(new, np.flatnonzero(new.errors > old.errors)[:_MOST_LISTED])

    @cached_property
    def _other_parts(self) -> list[dict[str, ScoredRows]]:
        return [self.evaluation.other_parts(part.rows) for part in self.parts]

    def _is_lost(self, name: str) -> bool:
        old, new = (len(parts[name].rows) if name in parts else 0 for parts in self._other_parts)
        return Omission("examples", old - new, "", old).is_too_much

    def _lined_up(self, before: ScoredRows, after: ScoredRows) -> tuple[Sequence[ScoredRows], bool]:
        shared = None if self.rules.paired is False else self.evaluation.shared(before, after)
        return shared or (before, after), bool(shared)

    def _slices(self) -> Iterator[Further]:
        if not (columns := self.evaluation.request.columns):
            return
        # A metric such as F1 is no mean, so its change on some of the examples says nothing about those.
        old, new = self._other_parts if not self.parts[0].scored.is_mean else ({}, {})
        means = ((old[name], new[name]) for name in old if name in new and old[name].scored.is_mean)
        parts, paired = self._lined_up(*next(means, self.parts))
        sides = [(part.first_rows, part.losses) for part in parts]
        for found in find_worsened(columns, sides, paired, FURTHER_SHARE * self.tail):
            members = [found.members[rows] for rows, _ in sides]
            within = [
                part.of_examples(members[-1] if paired else own) for part, own in zip(parts, members, strict=True)
            ]
            subject = Subject(f"{found.column} is {found.value}", "slice", parts[0].scale)
            yield Further(subject, _step(within, paired, TAIL), is_setback=True)


def _step(
    parts: Sequence[ScoredRows], paired: bool, tail: float, trains: Sequence[float | None] = (None, None)
) -> Step:
    old, new = (Side(part.errors, train) for part, train in zip(parts, trains, strict=True))
    return measure_step(parts[0].scale, old, new, "examples", paired=paired, tail=tail)
