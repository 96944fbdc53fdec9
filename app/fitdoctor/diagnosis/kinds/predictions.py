"""One row per example: the last version is judged, set against the others, and searched for weak slices."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fitdoctor.comparison.versions import MeasuredVersions
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.kinds.scores import ObservedScores
from fitdoctor.diagnosis.observed import Explanation, Failures, Judgement, Priority, Suggestion
from fitdoctor.diagnosis.sequence import Entry, RunSequence
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.runs.example_table import Evaluation, ScoredRows, Split, Version
from fitdoctor.schemas.breakdown import Slice, SplitScore
from fitdoctor.schemas.comparison import CompareRules
from fitdoctor.schemas.examples import Examples
from fitdoctor.schemas.metric import TRADED
from fitdoctor.schemas.numerals import count, score
from fitdoctor.stats.criteria import Criteria, read_criteria
from fitdoctor.stats.intervals import TAIL, critical_value, student_interval
from fitdoctor.stats.outcomes import Mask
from fitdoctor.stats.scoring import OF_CLASSES, Classified
from fitdoctor.stats.slices import FEWEST_ROWS, ExcessTest, FoundSlice, find_slices
from fitdoctor.stats.thresholds import best_threshold, decided_by_others

# A slice's cause is bias where training shows at least this share of the error that validation has in excess there.
_SHARE_IN_TRAINING = 0.5
# A threshold that was chosen on four fifths of the examples is nearly as good as the one from all of them.
_THRESHOLD_FOLDS = 5


class ObservedExamples(ObservedScores):
    def __init__(self, request: Examples) -> None:
        self.evaluation = evaluation = Evaluation(request)
        versions = evaluation.versions
        self.version = versions[-1]
        criteria = _criteria(evaluation, self.version)
        pairs = [
            ErrorPair(criteria, each.train.estimate if each.train else None, each.validation.estimate)
            for each in versions
        ]
        super().__init__(pairs[-1])
        if request.version is not None:
            rules = CompareRules.model_construct(max_drop=request.tolerance or 0.0)
            self.sequence = RunSequence(
                criteria.scale,
                [
                    Entry(each.name, pair, judge(pair), 1, pair.validation.error)
                    for each, pair in zip(versions, pairs, strict=True)
                ],
                lambda old, new, tail: MeasuredVersions(evaluation, versions[old], versions[new], rules, tail),
            )
        self.cells = ("C9",) if len(versions) > 1 else ()
        self.test = self.version.test.estimate if self.version.test else self.test
        self.failures = Failures(self.version.unanswered, self.version.rows, "example")
        self.left_out = evaluation.left_out
        self._others = list(evaluation.other_parts(self.version.validation.rows).values())
        self.other_metrics = [
            ErrorPair(Criteria(criteria.request, part.scale), None, part.estimate)
            for part in self._others
            if part.scale.metric.name == "balanced_accuracy"
        ]

    def candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        yield from super().candidates(judgement)
        if moved := _another_threshold(self.version.validation, self.criteria):
            yield moved

    def explanation(self, judgement: Judgement) -> Explanation:
        explanation = super().explanation(judgement)
        sentences = [explanation.facts, *self.evaluation.notes, *map(self._say, self.slices[:1])]
        return explanation._replace(facts=" ".join(sentences))

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        version = self.version
        parts: list[tuple[Split, ScoredRows | None]] = [
            *(("train", version.train), ("validation", version.validation), ("test", version.test)),
        ]
        parts += [("validation", part) for part in self._others]
        scores = [
            SplitScore(
                metric=part.scale.metric.name,
                unit=part.scale.unit,
                split=split,
                rows=part.estimate.rows or 0,
                **_figures(part),
            )
            for split, part in parts
            if part
        ]
        return {"scores": scores, "slices": self.slices}

    @cached_property
    def slices(self) -> list[Slice]:
        held_out, columns = self.version.validation, self.evaluation.request.columns
        found = find_slices(columns, held_out.rows, _excess_test(held_out)) if columns else []
        slices = [described for each in found if (described := self._describe(each))]
        return sorted(slices, key=lambda each: self.pair.scale.error(each.validation), reverse=True)

    @cached_property
    def _train_test(self) -> ExcessTest:
        assert self.version.train is not None
        return _excess_test(self.version.train)

    def _describe(self, found: FoundSlice) -> Slice | None:
        held_out, seen = self.version.validation, self.version.train
        members = found.members[held_out.rows]
        inside, outside = held_out.within(members), held_out.within(~members)
        if not inside or inside.error <= (outside or held_out).error:
            return None
        trained = seen.within(found.members[seen.rows]) if seen else None
        figures = _figures(inside)
        return Slice(
            column=found.column,
            value=found.value,
            rows=len(inside.rows),
            validation=figures["score"],
            low=figures["low"],
            high=figures["high"],
            elsewhere=outside and held_out.scale.score(outside.error),
            train_rows=len(trained.rows) if trained else 0,
            train=trained and held_out.scale.score(trained.error),
            cause=self._cause(found, members),
            smallest=found.span and found.span[0],
            largest=found.span and found.span[1],
        )

    def _cause(self, found: FoundSlice, held_out: Mask) -> Literal["bias", "variance", "both"] | None:
        """Whether the slice stands out among the training examples as it does among the held-out ones."""
        if not (seen := self.version.train):
            return None
        members = found.members[seen.rows]
        if min(members.sum(), (~members).sum()) < FEWEST_ROWS:
            return None
        in_training, noise = _excess(seen, members)
        in_validation, more_noise = _excess(self.version.validation, held_out)
        is_larger = in_validation - in_training > critical_value(TAIL) * np.hypot(noise, more_noise)
        if self._train_test.of_group(members) > TAIL:
            return "variance" if is_larger or in_training < _SHARE_IN_TRAINING * in_validation - noise else None
        return "both" if is_larger and in_training < _SHARE_IN_TRAINING * in_validation else "bias"

    def _say(self, worst: Slice) -> str:
        unit = self.pair.scale.unit
        elsewhere = "" if worst.elsewhere is None else f", against {score(worst.elsewhere, unit)} elsewhere"
        cause = {
            "bias": ", and training is bad there too",
            "variance": ", though training is no worse there",
            "both": ", and training is somewhat worse there too",
        }.get(worst.cause or "", "")
        scored = f"{score(worst.validation, unit)} on {count(worst.rows, 'example')}{elsewhere}"
        return f"The model is worst where {worst.column} is {worst.value} ({scored}){cause}."


def _another_threshold(held_out: ScoredRows, criteria: Criteria) -> Suggestion | None:
    """Where two classes are better told apart at another probability, beyond noise."""
    rows, (name, _, scorer), scale = held_out.outcomes, held_out.measure, held_out.scale
    if not isinstance(rows, Classified) or rows.probability is None or not rows.are_probabilities:
        return None
    # Recall alone is always best at a threshold of 0, and precision near 1.
    if name not in OF_CLASSES or name in TRADED or rows.positive is None:
        return None
    if np.count_nonzero(sizes := np.bincount(rows.label, minlength=rows.classes)) != 2 or not sizes[rows.positive]:
        return None
    examples = np.arange(len(rows.label)) if held_out.ids is None else np.unique(held_out.ids, return_inverse=True)[1]
    if examples.max() + 1 < _THRESHOLD_FOLDS * FEWEST_ROWS:
        return None
    parts = np.random.default_rng(0).permutation(examples.max() + 1)[examples] % _THRESHOLD_FOLDS
    if not (scored := scorer(decided_by_others(rows, scorer, parts))):
        return None
    moved = replace(held_out, scored=scored)
    if (gain := student_interval(held_out.errors - moved.errors)).low <= 0:
        return None
    threshold = best_threshold(rows, scorer)
    reason = (
        f"A threshold near {threshold:g} takes {scale.name} from {scale.say(held_out.error)} to "
        f"{scale.say(moved.error)} with no new training. Each example was scored at a threshold chosen on others."
    )
    priority = Priority.SHOWN if gain.value > criteria.least_change(held_out.error) else Priority.FOLLOW_UP
    title = f"Predict the positive class from a probability of {threshold:g}"
    return Suggestion("move_threshold", priority, reason, title, gain.value / held_out.error, threshold=threshold)


def _criteria(evaluation: Evaluation, version: Version) -> Criteria:
    """What the rows say of themselves fills what the caller left out."""
    request = evaluation.settled
    known = {
        "unit": evaluation.scale.unit,
        "dummy": evaluation.dummy(version),
        "n_train": version.train and version.train.estimate.rows,
        "n_validation": version.validation.estimate.rows,
    }
    update = {name: value for name, value in known.items() if getattr(request, name) is None}
    # As the caller wrote it, the metric has its average, by which a floor tells f1_macro from f1.
    request = request.model_copy(update=update | {"metric": evaluation.request.metric or request.metric})
    return read_criteria(request, {"validation": version.validation.estimate.score})


def _figures(part: ScoredRows) -> dict[str, Any]:
    low, high = part.interval
    return {"score": part.estimate.score, "low": low, "high": high}


def _excess_test(part: ScoredRows) -> ExcessTest:
    classes = part.outcomes.label if isinstance(part.outcomes, Classified) and not part.scored.is_mean else None
    return ExcessTest(part.scored.losses, classes, part.repeats)


def _excess(part: ScoredRows, members: Mask) -> tuple[float, float]:
    """How much higher the mean loss is inside than outside, and the standard error of that."""
    inside, outside = part.scored.losses[members], part.scored.losses[~members]
    variance = part.repeats * (inside.var() / len(inside) + outside.var() / len(outside))
    return float(inside.mean() - outside.mean()), float(np.sqrt(variance))
