"""A table of examples, scored: each version's errors on each split."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import Categories, Cells, Codes, Examples, as_categories
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.metric import Metric, find_metric
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import quoted
from fitdoctor.stats.estimates import Estimate
from fitdoctor.stats.floats import tidy
from fitdoctor.stats.intervals import examples_interval, is_pass_or_fail
from fitdoctor.stats.outcomes import Judged, Mask, Measure, find_measure, further_grades, other_measures, read_outcomes
from fitdoctor.stats.scale import Floats, Scale, choose_scale, own_scale
from fitdoctor.stats.scoring import Classified, Graded, Outcomes, Regressed, Scored

Split = Literal["train", "validation", "test"]

_SPLITS: dict[Split, re.Pattern[str]] = {
    "train": re.compile(r"train(?:ing)?|trn?|fit|learn|tun(?:e|ed|ing)(?:on)?|fewshot|seen|insample"),
    "validation": re.compile(r"val(?:id(?:ation|ate)?)?|dev(?:elopment)?|eval(?:uation)?|h[oe]ldout|oof|cv|unseen"),
    "test": re.compile(r"test(?:ing)?|tst"),
}
_OLDER = re.compile(
    r"(?<![a-z])(?:before|old|baseline|previous|original|control|champion)(?![a-z])|^(?:main|master|prod\w*|base)$",
    re.I,
)
_NEWER = re.compile(r"(?<![a-z])(?:after|new|candidate|proposed|latest|treatment|challenger)(?![a-z])", re.I)
_NUMBERED = re.compile(r"[0-9]{1,18}(?:\.[0-9]{1,18})*")
# Digits that count nothing. Git shortens a hash to seven places, and a shorter one shows by a letter among its digits.
# 20250131 is a date that sorts, and 31/01/2025 one that does not.
_UNORDERED = re.compile(
    r"(?<![0-9a-z])g?(?!20\d\d[01]\d[0-3]\d)(?:[0-9a-f]{7,}|(?=\w{4})[0-9a-f]{0,3}\d[a-f]+\d[0-9a-f]*"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(?![0-9a-z])",
    re.IGNORECASE,
)
# Small enough to give the slope of a root at that point, and large enough to outweigh rounding.
_NUDGE = 1e-6


@dataclass(frozen=True)
class ScoredRows:
    """One version's examples on one split."""

    rows: Codes
    outcomes: Outcomes
    scored: Scored
    ids: Codes | None
    scale: Scale
    factor: float
    """From a score as it is computed to the request's unit."""
    measure: Measure

    def within(self, members: Mask) -> "ScoredRows | None":
        """Some of its rows, scored by themselves. None where the metric is not defined on those."""
        outcomes = self.outcomes[members]
        if not members.any() or not (scored := self._rescored(outcomes, members)):
            return None
        ids = None if self.ids is None else self.ids[members]
        return replace(self, rows=self.rows[members], outcomes=outcomes, scored=scored, ids=ids)

    def of_examples(self, members: Mask) -> "ScoredRows":
        """The same by examples, in the order of `losses`."""
        rows = members if self.ids is None else members[np.unique(self.ids, return_inverse=True)[1]]
        return self.within(rows) or self

    def _rescored(self, outcomes: Outcomes, members: Mask) -> Scored | None:
        is_mean = self.scored.is_mean
        return replace(self.scored, losses=self.scored.losses[members]) if is_mean else self.measure.scorer(outcomes)

    @cached_property
    def first_rows(self) -> Codes:
        """A row of each example, in the order of `losses`."""
        return self.rows if self.ids is None else self.rows[np.unique(self.ids, return_index=True)[1]]

    def error_of(self, loss: float) -> float:
        return self.scale.error(self.scored.to_score(loss) * self.factor)

    @property
    def error(self) -> float:
        return self.error_of(float(self.scored.losses.mean()))

    @cached_property
    def losses(self) -> Floats:
        """One for each example, in the order of the ids. Repeated tries at one example are not independent."""
        losses = self.scored.losses
        if self.ids is None:
            return losses
        tries = np.bincount(self.ids)
        sums, tries = np.bincount(self.ids, losses)[tries > 0], tries[tries > 0]
        if tries.min() == tries.max():
            return np.asarray(sums / tries[0])
        mean = losses.mean()
        return np.asarray(mean + (sums - tries * mean) / tries.mean())

    @cached_property
    def repeats(self) -> float:
        """How many rows are worth one independent example."""
        rows, examples = self.scored.losses, self.losses
        if len(examples) == len(rows) or not rows.var():
            return 1.0
        return max(float(examples.var() / len(examples) / (rows.var() / len(rows))), 1.0)

    @cached_property
    def errors(self) -> Floats:
        """One for each example, whose mean is the error. A metric such as rmse is straightened at that point."""
        mean = float(self.losses.mean())
        nudge = _NUDGE * (abs(mean) or 1.0)
        error = self.error_of(mean)
        slope = (self.error_of(mean + nudge) - error) / nudge
        if math.isclose(slope, 1, rel_tol=_NUDGE) and math.isclose(error, mean, abs_tol=nudge):
            return self.losses
        return error + slope * (self.losses - mean)

    @cached_property
    def estimate(self) -> Estimate:
        is_rate = self.scored.is_rate or (is_pass_or_fail(self.losses) and self.scale.is_share(self.losses))
        mean, low, high = examples_interval(self.losses, is_rate, most_trials=self.scored.most_trials)
        if self.scored.losses.min() >= 0 or not self.scored.is_mean:
            mean, low = max(mean, 0.0), max(low, 0.0)
        error, low, high = (tidy(self.error_of(loss)) for loss in (mean, low, high))
        return Estimate(self.scale.score(error), error, low, high, low, high, len(self.losses))

    @property
    def interval(self) -> list[float]:
        """Of the score, lower end first."""
        return sorted(map(self.scale.score, (self.estimate.low, self.estimate.high)))


@dataclass(frozen=True)
class Version:
    name: str
    validation: ScoredRows
    train: ScoredRows | None
    test: ScoredRows | None
    unanswered: int
    """How many held-out examples were left out for lack of a finite prediction or score."""
    rows: int
    """How many were held out, those among them."""


class Evaluation:
    def __init__(self, request: Examples, left_out: Sequence[Omission] = ()) -> None:
        self.outcomes, self.measure, is_labelled, is_answered = read_outcomes(request)
        self.request = request
        self.notes: list[str] = []
        self.left_out = list(left_out)
        self.metric_is_chosen = bool(request.metric)
        self._ids = None if request.example_id is None else _distinct_ids(request.example_id)
        splits, is_usable, by_version = _splits(request), is_labelled & is_answered, rows_by_version(request)
        self._rows = {name: _by_split(rows, splits, is_usable, name) for name, rows in by_version.items()}
        is_whole = is_labelled & (splits["train"] | splits["validation"] | splits["test"])
        if incomplete := request.rows - sum(int(is_whole[rows].sum()) for rows in by_version.values()):
            why = f"Left out {count(incomplete, 'row')} with no label, split or version."
            self.left_out.append(Omission("rows", incomplete, why))
        self._prefer_balanced_accuracy()
        self.settled, self.scale = self._settle()
        self.versions = [
            self._version(name, rows[is_labelled[rows] & ~is_answered[rows]], splits["train"])
            for name, rows in by_version.items()
        ]

    def part(
        self, rows: Codes, measure: Measure | None = None, scale: Scale | None = None, outcomes: Outcomes | None = None
    ) -> ScoredRows | None:
        """None where the metric is not defined on these rows."""
        outcomes, scale, measure = (outcomes or self.outcomes)[rows], scale or self.scale, measure or self.measure
        if not len(rows) or not (scored := measure.scorer(outcomes)):
            return None
        # Scores that came with the examples may be in percent already.
        factor = 1.0 if isinstance(outcomes, Graded) and not scored.is_rate else scale.factor
        return ScoredRows(
            rows, outcomes, scored, None if self._ids is None else self._ids[rows], scale, factor, measure
        )

    def other_parts(self, rows: Codes) -> dict[str, ScoredRows]:
        """These rows in the usual metrics beside the judged one, and in the table's further scores."""
        parts = {}
        for measure in other_measures(self.outcomes, self.measure.name):
            scale = own_scale("metric", measure.name, None, {})
            scale = Scale(scale.metric, self.scale.unit) if scale.unit and self.scale.unit else scale
            parts[measure.name] = self.part(rows, measure, scale)
        for name, (outcomes, measure, _, is_answered) in self._other_scores.items():
            own = rows[is_answered[rows]]
            is_rate = len(own) > 0 and (scored := measure.scorer(outcomes[own])) is not None and scored.is_rate
            scale = Scale(Metric(name, measure.higher_is_better), "fraction" if is_rate else None)
            parts[name] = self.part(own, measure, scale, outcomes)
        return {name: part for name, part in parts.items() if part}

    @cached_property
    def _other_scores(self) -> dict[str, Judged]:
        return {name: further_grades(name, cells) for name, cells in self.request.other_scores.items()}

    def names_of(self, part: ScoredRows, examples: Codes) -> list[str]:
        """Their ids, or else their numbers, counted from 1."""
        if (ids := self.request.example_id) is None:
            return [str(place + 1) for place in examples.tolist()]
        named = as_categories(ids[part.first_rows[examples]])
        return [named.names[code] if code >= 0 else "" for code in named.codes.tolist()]

    def dummy(self, version: Version) -> float | None:
        """The score of always predicting the training rows' larger class, or their mean."""
        held_out, seen = version.validation.outcomes, (version.train or version.validation).outcomes
        if isinstance(held_out, Graded) or not (scored := self.measure.scorer(held_out.dummy(seen))):  # type: ignore[arg-type]
            return None
        if isinstance(held_out, Regressed) and not np.ptp(held_out.prediction):
            # The median beats the mean on absolute errors, and ignores its inputs just as much.
            scored = min(scored, version.validation.scored, key=lambda each: float(each.losses.mean()))
        return tidy(scored.score * version.validation.factor)

    def shared(self, before: ScoredRows, after: ScoredRows) -> tuple[ScoredRows, ScoredRows] | None:
        """The examples that both have, if those are most of them."""
        if before.ids is None or after.ids is None:
            return (before, after) if _line_up(before.outcomes, after.outcomes) else None
        old, new = np.isin(before.ids, after.ids), np.isin(after.ids, before.ids)
        if old.all() and new.all():
            return before, after
        if max(old.mean(), new.mean()) < 1 / 2:
            return None
        first, second = before.within(old), after.within(new)
        return (first, second) if first and second else None

    def _last_rows(self) -> Codes:
        return next(reversed(self._rows.values()))["validation"]

    def _settle(self) -> tuple[Examples, Scale]:
        """The request with its metric, and its scale. A rate that is computed here takes the unit of the target."""
        name, higher_is_better, scorer = self.measure
        given = scorer(self.outcomes[self._last_rows()]) if isinstance(self.outcomes, Graded) else None
        update: dict[str, object] = {"metric": name}
        if find_metric(name) is None:
            # Grades between 0 and 1 are a rate, whatever their name.
            unit = self.request.unit or ("fraction" if given and given.is_rate else None)
            update |= {"higher_is_better": higher_is_better, "unit": unit}
        settled = self.request.model_copy(update=update)
        return settled, choose_scale(settled, {"validation": given.score if given and not given.is_rate else None})

    def _prefer_balanced_accuracy(self) -> None:
        """A model that was trained to find a rare class may be useful, and yet less accurate than a constant answer."""
        if self.request.metric or self.measure.name != "accuracy" or not isinstance(self.outcomes, Classified):
            return
        held_out = self.outcomes[self._last_rows()]
        sizes = np.bincount(held_out.label)
        if (held_out.label == held_out.prediction).sum() > sizes.max():
            return
        balanced = find_measure(held_out, "balanced_accuracy")
        scored = balanced.scorer(held_out) if balanced else None
        if not balanced or not scored:
            return
        _, _, most = examples_interval(scored.losses, is_rate=True, most_trials=scored.most_trials)
        if 1 - most > 1 / np.count_nonzero(sizes):
            self.measure = balanced
            self.notes.append("Accuracy hides that this model finds the rarer classes, so balanced accuracy is judged.")

    def _version(self, name: str, unanswered: Codes, is_train: Mask) -> Version:
        parts = {split: self.part(each) for split, each in self._rows[name].items()}
        if not parts["validation"]:
            raise InputError(
                f"metric: {self.measure.name} is not defined on the held-out examples"
                f"{f' of {quoted(name)}' if name else ''}, as when they lack a class or all have one label. "
                "Choose another metric, or hold out more examples."
            )
        lost = int((~is_train[unanswered]).sum())
        rows = lost + sum(len(self._rows[name][split]) for split in ("validation", "test"))
        if lost < len(unanswered):
            why = f"Left out {count(len(unanswered) - lost, 'training example')} with no finite score."
            self.left_out.append(Omission("examples", len(unanswered) - lost, why))
        return Version(name, parts["validation"], parts["train"], parts["test"], lost, rows)


def _line_up(before: Outcomes, after: Outcomes) -> bool:
    """Without ids, rows are paired by their order, unless their number or their labels speak against that."""
    if isinstance(before, Graded) or isinstance(after, Graded):
        return isinstance(before, Graded) and isinstance(after, Graded) and len(before.grade) == len(after.grade)
    return np.array_equal(before.label, after.label)


def _distinct_ids(cells: Cells) -> Codes:
    """A row with no id is an example of its own."""
    if isinstance(cells, Categories):
        codes, blank = cells.codes, cells.codes < 0
    else:
        codes, blank = np.unique(cells, return_inverse=True)[1], np.isnan(cells)
    return np.where(blank, codes.max() + blank.cumsum(), codes)


def rows_by_version(request: Examples) -> dict[str, Codes]:
    """Oldest first. A table with no versions has one with no name."""
    versions = None if request.version is None else as_categories(request.version)
    if versions is None or not versions.names:
        return {"": np.arange(request.rows)}
    if len(versions.names) > MAX_RUNS:
        raise InputError(
            f"version: there are {len(versions.names):,}, and the limit is {MAX_RUNS:,}. Check the column."
        )
    codes = versions.codes.astype(np.int16)
    order = np.argsort(codes, kind="stable")
    rows = np.split(order, np.searchsorted(codes[order], np.arange(len(versions.names))))[1:]
    found = {name: own for name, own in zip(versions.names, rows, strict=True) if len(own)}
    if versions.is_ordered:
        return found
    as_written = sorted(found, key=lambda name: int(found[name][0]))
    return {name: found[name] for name in oldest_first(as_written, isinstance(request.version, Categories))}


def oldest_first(names: list[str], are_text: bool = True) -> list[str]:
    """By their numbers where only those differ, as in 1.9 and 1.10, then by words such as old and new, and otherwise
    as they first appear."""
    if not are_text:
        for first, second in pairwise(names):
            if "." in second and first.split(".")[0] == second.split(".")[0] and float(first) > float(second):
                raise InputError(
                    f"version: {second} follows {first}, and as a number it cannot be told from {second}0. "
                    "Write the versions as text."
                )
    hashes = {tuple(_UNORDERED.findall(name)) for name in names}
    if len({_NUMBERED.sub("0", name) for name in names}) > 1 or (len(hashes) > 1 and all(hashes)):
        return sorted(names, key=lambda name: _age(name, is_of_two=len(names) == 2))
    if not are_text:
        return sorted(names, key=float)
    return sorted(names, key=lambda name: [list(map(int, part.split("."))) for part in _NUMBERED.findall(name)])


def _age(name: str, is_of_two: bool) -> int:
    """Among many versions, "new" says only that one was new once."""
    return (is_of_two and bool(_NEWER.search(name))) - bool(_OLDER.search(name))


def _by_split(rows: Codes, splits: dict[Split, Mask], is_usable: Mask, version: str) -> dict[Split, Codes]:
    """A test set stands in for validation where there is no other."""
    usable = rows[is_usable[rows]]
    found = {split: usable[mask[usable]] for split, mask in splits.items()}
    if not len(found["validation"]):
        found["validation"], found["test"] = found["test"], found["validation"]
    if not len(found["validation"]):
        raise InputError(
            f"No held-out example{f' of {quoted(version)}' if version else ''} has a label and a prediction, or a "
            "score. Add some, with validation or test as their split."
        )
    return found


def _splits(request: Examples) -> dict[Split, Mask]:
    if request.split is None:
        return {split: np.full(request.rows, split == "validation") for split in _SPLITS}
    named = as_categories(request.split)
    meanings = np.array([*map(_split_of, named.names), ""])
    return {split: (meanings == split)[named.codes] for split in _SPLITS}


def _split_of(name: str) -> Split:
    plain = re.sub(r"[^a-z]|(?:set|split|data)$", "", name.lower())
    for split, spelling in _SPLITS.items():
        if spelling.fullmatch(plain):
            return split
    raise InputError(f"split: {quoted(name)} is not known. Write train, validation or test for each example.")
