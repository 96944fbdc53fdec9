"""Scores against one parameter, or the candidates of a search. Each is judged against the best one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.diagnosis import explain
from fitdoctor.diagnosis.actions import upper_first, usual_candidates
from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.kinds import points
from fitdoctor.diagnosis.kinds.points import Folds, ScoredPoint, as_folds
from fitdoctor.diagnosis.kinds.search import as_numbers, describe_search
from fitdoctor.diagnosis.observed import Explanation, Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.tuning.values import can_pass, codes_for, direction_by_name
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.schemas.codes import ActionCode, Severity, Verdict
from fitdoctor.schemas.diagnosis import ParameterEffect, Position
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import count, position
from fitdoctor.schemas.observations import Sweep
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.estimates import Estimate, difference
from fitdoctor.stats.floats import exceeds, whole_if_possible
from fitdoctor.stats.scale import Floats, as_array, is_good, own_scale

_VALUES_LISTED = 20
_LONGEST_LABEL = 70
# A parameter that explains less of the variation than this is not worth another search.
_MATTERS = 0.05


class SweptParameter:
    """The swept parameter. `points` run from the simplest model to the richest, where that can be told."""

    def __init__(self, name: str, scored: list[ScoredPoint], folds: Sequence[Folds]) -> None:
        self._folds = folds
        self.name, has_train = name, scored[0].pair.train is not None
        self.is_ordered = len(scored) > 1 and as_numbers([point.x for point in scored]) is not None
        self.points = sorted(scored, key=lambda point: (-point.train_error, point.error, str(point.x)))
        direction = int(has_train)
        if self.is_ordered:
            self.points.sort(key=lambda point: point.x or 0)
            direction = _direction_by_training(self.points) if has_train else direction_by_name(name)
            self.points = self.points[::-1] if direction < 0 else self.points
        self.has_direction = direction != 0
        # Of equals, the simplest.
        self.best = min(self.points, key=lambda point: point.error)
        at, has_sides = self.points.index(self.best), self.is_ordered or has_train
        self.worse_when_simpler = has_sides and any(map(self.is_worse, self.points[:at]))
        self.worse_when_richer = has_sides and any(map(self.is_worse, self.points[at + 1 :]))
        self._rows = {point.x: point.row for point in scored}
        self._simpler_rows = {point.row for point in self.points[:at]}

    def place(self, x: Position) -> str:
        """The label of a search's candidate already names its parameters. A long one is left to the table."""
        if isinstance(x, str) and len(x) > _LONGEST_LABEL and x in self._rows:
            return f"candidate {self._rows[x] + 1}"
        return x if isinstance(x, str) and "=" in x else f"{self.name} = {position(x)}"

    def is_worse(self, point: ScoredPoint) -> bool:
        return exceeds(point.error - self.best.error, point.pair.criteria.least_change(self.best.error))

    def is_simpler(self, point: ScoredPoint) -> bool:
        return point.row in self._simpler_rows

    def against_best(self, point: ScoredPoint) -> Verdict:
        if not self.is_worse(point):
            return "good_fit"
        loss = point.error - self.best.error
        if not self.has_direction or not self._is_beyond_noise(point):
            return "inconclusive"
        if not point.pair.train:
            return "underfitting" if self.is_simpler(point) else "overfitting"
        in_training = point.train_error - self.best.train_error
        return "overfitting" if exceeds(loss - in_training, in_training) else "underfitting"

    @property
    def can_go_further(self) -> bool:
        """Whether the best value is at an end of the sweep, and not at an end of its range."""
        if not self.is_ordered or self.best not in (self.points[0], self.points[-1]):
            return False
        return can_pass(self.name, self.best.x, all(self.best.x >= point.x for point in self.points))  # type: ignore[operator]

    def _is_beyond_noise(self, point: ScoredPoint) -> bool:
        """A single score with no sample size is taken as exact, since every value was scored on the same rows."""
        if min(point.pair.validation.folds, self.best.pair.validation.folds) < 2:
            return difference(point.pair.validation, self.best.pair.validation).surely_above > 0
        from fitdoctor.comparison.steps import measure_lists

        return measure_lists(point.pair.scale, self._best_folds, self._errors(point)).change.outcome == "worse"

    @cached_property
    def _best_folds(self) -> Floats:
        return self._errors(self.best)

    def _errors(self, point: ScoredPoint) -> Floats:
        return point.pair.scale.error(as_array(self._folds[point.row].validation))


class ObservedSweep(Observed):
    def __init__(self, request: Sweep, leeway: float) -> None:
        self.request = request
        criteria, folds = points.read_folds(request)
        self.criteria = criteria._replace(leeway=leeway)
        self.values = [whole_if_possible(value) if isinstance(value, float) else value for value in request.values]
        self.scored = [points.score_point(self.criteria, x, folds[row], row) for row, x in enumerate(self.values)]
        self.swept = swept = SweptParameter(request.parameter, [point for point in self.scored if point], folds)
        self.row = swept.best.row if request.current is None else _find(request.current, self.values)
        self.judged = self.scored[self.row]
        self.failures = points.failures_among(folds)
        self.settings = request.settings or {request.parameter: self.values}
        self.search = describe_search(swept.points, swept.best, self.settings, folds)
        if self.judged:
            self.pair = self.judged.pair
            self.test = self._test_at(self.row) or self.pair.given_test()
            self.other_metrics = list(self._other_metrics())

    @cached_property
    def better_on_test(self) -> tuple[Position, Estimate] | None:
        """The value that the test set prefers, where it clearly prefers another."""
        tests = [(x, test) for row, x in enumerate(self.values) if (test := self._test_at(row))]
        if not self.test or not tests:
            return None
        x, best = min(tests, key=lambda each: each[1].error)
        loss = difference(self.test, best)
        return (
            (x, best) if exceeds(loss.error, self.criteria.least_change(best.error)) and loss.surely_above > 0 else None
        )

    @property
    def edges(self) -> list[ParameterEffect]:
        """The parameters of a search whose best value is the lowest or highest tried, and that matter."""
        effects = self.search.parameters if self.request.settings else []
        return [effect for effect in effects if effect.at_edge and effect.importance >= _MATTERS]

    def judgement(self) -> Judgement:
        if not self.judged:
            return Judgement("diverged", "broken")
        judgement = self._judgement_of(self.judged)
        if self.better_on_test and judgement.basis != "beats_best":
            return Judgement("overfitting", "curve", "variance")
        return judgement

    def candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        swept, judged, say = self.swept, self.judged, self.criteria.scale.say
        if not judged:
            reason = f"The value in use gives no score, and {swept.place(swept.best.x)} scores {say(swept.best.error)}."
            yield Suggestion("fix_measurement", Priority.FIX, reason, f"Set {swept.place(swept.best.x)}")
        elif self.better_on_test and self.test:
            x, test = self.better_on_test
            reason = f"On the test set {position(x)} scores {say(test.error)}, and {position(judged.x)} only "
            reason += f"{say(self.test.error)}. The later gains only fit the validation rows."
            yield Suggestion("reduce_capacity", Priority.SHOWN, reason, f"Go back to {swept.place(x)}")
        elif swept.is_worse(judged) and judgement.basis in ("curve", "chance", "no_gap"):
            yield from self._moving_to_the_best(judged, judgement)
        else:
            is_settled = judgement.basis == "curve" and judgement.verdict == "good_fit"
            yield from (
                each for each in usual_candidates(judged.pair, judgement) if each.code != "ship" or not is_settled
            )
            yield from self._from_the_shape(judged, judgement)

    def explanation(self, judgement: Judgement) -> Explanation:
        swept, judged, best, scale = self.swept, self.judged, self.swept.best, self.criteria.scale
        if not judged:
            facts = f"Every fit with {swept.place(self.values[self.row])} failed, while {swept.place(best.x)} scores "
            return Explanation(
                f"{facts}{scale.say(best.error)}.", "The value in use gives no model", "Every fit failed"
            )
        plain = explain.tell(judged.pair, judgement)
        tried = count(len(swept.points), "setting" if self.request.settings else "value")
        top = f"{swept.place(best.x)} is the best of {tried}"
        if len(self.values) == 1:
            return plain
        top = upper_first(top) if top.startswith("candidate ") else top
        if self.better_on_test:
            facts = f"{top} on validation, but on the test set {position(self.better_on_test[0])} is better."
            return Explanation(
                facts, "The choices have been fitted to the validation rows", "Overfitting the validation set"
            )
        if judged is best:
            beside = f". There, {explain.lower_first(plain.facts)}"
            if not judged.pair.train and judgement.basis in ("no_gap", "curve") and not judged.pair.misses_target:
                beside = f", with a validation {scale.name} of {scale.say(best.error)}."
            explanation = plain._replace(facts=f"{top}{beside}{self._of_the_search()}")
        elif judgement.basis == "curve" and judgement.lead:
            explanation = plain._replace(facts=self._shortfall(judged))
        else:
            at = f"At {position(judged.x)}, {explain.lower_first(plain.facts)}"
            explanation = plain._replace(facts=f"{top} ({scale.say(best.error)}). {at}")
        if judgement.basis == "curve" and judgement.verdict == "good_fit":
            return explanation._replace(conclusion="The fit is as good as this parameter makes it")
        if judgement.basis == "curve" and judgement.verdict == "inconclusive":
            return Explanation(explanation.facts, "Sampling noise could explain the difference", "Too close to call")
        if judgement.lacks_reference and not swept.is_worse(judged):
            label = "Best at the edge of the range" if self._edge_to_pass() or self.edges else "The best of those tried"
            return Explanation(explanation.facts, "Nothing here shows whether a better model exists", label)
        return explanation

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        swept = self.swept
        # A value as good as the best one stands where the best one does.
        at_best = judgement.verdict if self.judged is swept.best else self._judgement_of(swept.best).verdict
        verdicts = [swept.against_best(point) if point else "inconclusive" for point in self.scored]
        return {
            "parameter": self.request.parameter,
            "judged_at": self.values[self.row],
            "best": swept.best.as_best,
            "points": [
                points.describe_point(x, point, at_best if verdict == "good_fit" else verdict)
                for x, point, verdict in zip(self.values, self.scored, verdicts, strict=True)
            ],
            "search": self.search,
        }

    def second_descent(self) -> Sequence[tuple[str, float]] | None:
        turns = points.second_descent(self.swept.points) if self.swept.is_ordered else None
        return [(self.swept.place(point.x), point.error) for point in turns or ()]

    def _judgement_of(self, point: ScoredPoint) -> Judgement:
        swept = self.swept
        judgement, relative = judge(point.pair), swept.against_best(point)
        if judgement.basis in ("beats_best", "meets_target"):
            return judgement
        if relative in ("underfitting", "overfitting") and not point.pair.at_best:
            return Judgement(relative, "curve", "bias" if relative == "underfitting" else "variance")
        has_reference = self.criteria.baseline or self.criteria.target is not None
        if not (judgement.lacks_reference or judgement.basis == "wide_gap") or (has_reference and not point.pair.train):
            return judgement
        # With nothing else to go by, the sweep is its own baseline.
        if swept.worse_when_simpler and swept.worse_when_richer:
            return Judgement(relative, "curve")
        is_rising = swept.worse_when_simpler and point.pair.train
        return Judgement("inconclusive", "no_reference", "bias") if is_rising else judgement

    def _moving_to_the_best(self, judged: ScoredPoint, judgement: Judgement) -> Iterator[Suggestion]:
        swept, best, say = self.swept, self.swept.best, self.criteria.scale.say
        gain = f"Validation goes from {say(judged.error)} to {say(best.error)} at {swept.place(best.x)}"
        if not judgement.lead:
            reason = f"{gain}. More folds or rows would show whether that is real."
            yield Suggestion(
                "cross_validate", Priority.SHOWN, reason, f"Try {swept.place(best.x)}, and score more rows"
            )
            return
        richer, simpler = codes_for(swept.name)
        # Past an interpolation peak, the cure for a wide gap is the richer model.
        is_past_peak = judged.train_error >= best.train_error and swept.is_simpler(judged)
        go, other = (richer, simpler) if judgement.lead == "bias" or is_past_peak else (simpler, richer)
        yield Suggestion(go, Priority.SHOWN, f"{gain}, the best value tried.", f"Set {swept.place(best.x)}", values={})
        yield Suggestion(other, Priority.SHOWN, f"{gain}, which lies the other way.", against=True)

    def _from_the_shape(self, judged: ScoredPoint, judgement: Judgement) -> Iterator[Suggestion]:
        swept, score = self.swept, self.criteria.scale.say(judged.error)
        best = f"{self.criteria.scale.say(swept.best.error)} at {swept.place(swept.best.x)}"
        richer, simpler = codes_for(swept.name)
        for code, kind, is_worse in (
            (richer, "richer", swept.worse_when_richer),
            (simpler, "simpler", swept.worse_when_simpler),
        ):
            if is_worse and swept.has_direction:
                reason = f"{kind.capitalize()} models in this sweep score worse than the {best}."
                title = f"Turn {swept.name} toward a {kind} model" if swept.is_ordered else None
                yield Suggestion(code, Priority.SHOWN, reason, title, against=True)

        is_fine, reason = judgement.verdict == "good_fit", f"The best score, {score}, is at the end of the range tried."
        if judgement.basis == "curve" and is_fine:
            kept = f"No value tried clearly beats {score}, and values on both sides do worse."
            yield Suggestion("ship", Priority.SHOWN, kept, f"Keep {swept.place(judged.x)}")
        elif further := self._edge_to_pass():
            agrees = judgement.lacks_reference or judgement.lead == ("bias" if further == richer else "variance")
            priority = Priority.SUGGESTED if agrees and not is_fine else Priority.LATER
            yield Suggestion(further, priority, reason, f"Try {swept.name} beyond {position(swept.best.x)}")
        elif edges := self.edges:
            beyond = " and ".join(f"{edge.name} beyond {position(edge.best)}" for edge in edges[:2])
            priority = Priority.SUGGESTED if judgement.lacks_reference else Priority.LATER
            yield Suggestion(self._code_to_pass(edges[0]), priority, reason, f"Try {beyond}")
        elif judgement.lacks_reference and len(self.values) > 1:
            choice = (self.search.simplest or swept.best).x
            setting = swept.place(choice)
            reason = (
                f"No setting clearly beats {position(choice)}. As {score} was picked on these rows, it is optimistic."
            )
            yield Suggestion(
                "cross_validate", Priority.SUGGESTED, reason, f"Refit with {setting}, and score it on a test set"
            )
        if judgement.lead and judgement.verdict != "inconclusive":
            reason = f"Turning {swept.name} gains nothing more. Better inputs lower the error at every setting."
            yield Suggestion("add_features", Priority.FOLLOW_UP, reason)

    def _edge_to_pass(self) -> ActionCode | None:
        swept, (richer, simpler) = self.swept, codes_for(self.swept.name)
        if not swept.can_go_further:
            return None
        if swept.best is swept.points[-1] and swept.worse_when_simpler:
            return richer if swept.has_direction else "cross_validate"
        if swept.best is swept.points[0] and swept.worse_when_richer:
            return simpler if swept.has_direction else "cross_validate"
        return None

    def _code_to_pass(self, edge: ParameterEffect) -> ActionCode:
        tried, direction = (
            as_numbers([self.settings[edge.name][point.row] for point in self.swept.points]),
            direction_by_name(edge.name),
        )
        if tried is None or not direction:
            return "cross_validate"
        richer, simpler = codes_for(edge.name)
        return richer if (edge.best == tried.max()) == (direction > 0) else simpler

    def _shortfall(self, judged: ScoredPoint) -> str:
        scale, best = self.criteria.scale, self.swept.best
        training = f", and training scores {scale.say(judged.train_error)} against {scale.say(best.train_error)}"
        return (
            f"At {self.swept.place(judged.x)}, validation {scale.name} ({scale.say(judged.error)}) is "
            f"{scale.say_distance(judged.error - best.error)} worse than at {position(best.x)} "
            f"({scale.say(best.error)}){training if judged.pair.train else ''}."
        )

    def _of_the_search(self) -> str:
        search, scale, told = self.search, self.criteria.scale, []
        if len(search.parameters) > 1 and search.parameters[0].importance >= _MATTERS:
            told.append(f"The parameter that matters most is {search.parameters[0].name}.")
        if search.simplest and search.simplest.x != self.swept.best.x:
            told.append(f"The simpler {self.swept.place(search.simplest.x)} is within one standard error of the best.")
        if search.optimism:
            size = scale.say_distance(float(f"{search.optimism / scale.factor:.2g}"))
            told.append(f"Picked from many, the best score is too optimistic by about {size}.")
        return "".join(f" {sentence}" for sentence in told)

    def _test_at(self, row: int) -> Estimate | None:
        folds = as_folds(self.request.test[row]) if self.request.test else []
        return self.criteria.validation(folds, "test") if any(map(is_good, folds)) else None

    def _other_metrics(self) -> Iterator[ErrorPair]:
        for other in self.request.secondary or ():
            folds = as_folds(other.validation[self.row])
            if any(map(is_good, folds)):
                every = [fold for entry in other.validation for fold in as_folds(entry)]
                scale = own_scale("secondary", other.metric, other.higher_is_better, {"validation": every})
                criteria = Criteria(self.request, scale)
                yield ErrorPair(criteria, None, criteria.validation(folds))


@check("best_at_edge", "The best value of a parameter is the first or the last that was tried.", on=ObservedSweep)
def best_at_edge(observed: ObservedSweep, judgement: Judgement) -> Finding | None:
    swept, advice = observed.swept, "Extend the range past it."
    if swept.can_go_further:
        severity: Severity = "warning" if swept.worse_when_simpler or swept.worse_when_richer else "info"
        return Finding(severity, f"The best value, {swept.place(swept.best.x)}, is at the edge of the sweep. {advice}")
    if not observed.edges:
        return None
    values = " and ".join(f"{edge.name} = {position(edge.best)}" for edge in observed.edges)
    return Finding("warning", f"In the best setting, the search ends at {values}. {advice}")


def _direction_by_training(ordered: list[ScoredPoint]) -> int:
    """By rank, so that one wild point does not reverse the direction."""
    errors = np.array([point.train_error for point in ordered])
    in_order = np.sort(errors)
    ranks = np.searchsorted(in_order, errors, "left") + np.searchsorted(in_order, errors, "right")
    return -1 if ranks @ (2 * np.arange(len(errors)) - len(errors) + 1) > 0 else 1


def _find(current: float | str | bool, values: list[Position]) -> int:
    """Written as a number or as its text: a query string or a command line cannot tell them apart."""
    wanted = str(current).casefold()
    for index, value in enumerate(values):
        if value == current or wanted in {str(value).casefold(), position(value).casefold()}:
            return index
    listed = ", ".join(map(position, values[:_VALUES_LISTED])) + (", ..." if len(values) > _VALUES_LISTED else "")
    raise InputError(f"current: {position(current)} is not among the values ({listed}). Name one of them.")
