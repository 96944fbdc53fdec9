"""Scores against epochs or steps. The checkpoint that the user has is judged, in view of how the run got there."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.diagnosis import explain
from fitdoctor.diagnosis.actions import AGAINST_BIAS, AGAINST_VARIANCE, upper_first, usual_candidates
from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.evidence import larger_fine_tune
from fitdoctor.diagnosis.faults.learning_rate import wrong_rate
from fitdoctor.diagnosis.faults.post_training import course_of
from fitdoctor.diagnosis.going_on import doubt_of_learning, ends_at_its_best, ends_off_its_best, going_on
from fitdoctor.diagnosis.observed import Explanation, Failures, Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.progress import finishing, progress_of
from fitdoctor.diagnosis.prospects import Prospects, look_ahead
from fitdoctor.diagnosis.turns import Turn, after_a_turn, find_turn
from fitdoctor.diagnosis.verdict import judge_plainly
from fitdoctor.runs.series import Indices, Points
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.schemas.codes import Trend
from fitdoctor.schemas.diagnosis import Best, Curve, Keep, OtherSeries
from fitdoctor.schemas.metric import is_objective
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.thinning import evenly_spaced
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.estimates import Estimate, measure
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.scale import Floats

# More points, and more seeds, than a chart has room to show.
_DRAWN_POINTS, _DRAWN_SEEDS = 200, 20

_WITHOUT_EVIDENCE: dict[Trend, tuple[str, str]] = {
    "improving": ("The run has not finished", "Still improving"),
    "plateau": ("Only the task can say whether that score is good", "Levelled off"),
    "turned_up": ("Only the task can say whether that score is good", "The best checkpoint was kept"),
    "too_short": ("That is too few to show a trend", "Too early to tell"),
}


class ObservedHistory(Observed):
    run: TrainingRun

    def __init__(self, run: TrainingRun) -> None:
        self.run, self.criteria = run, run.criteria
        self.failures = Failures(run.failed_points, len(run.steps), "point")
        if replaced := run.restarts.replaced:
            why = f"Left out {count(replaced, 'point')} that a later start replaced."
            self.left_out = [Omission("points", replaced, why)]
        self.judged = -1 if run.judged is None else run.judged
        if run.main and (pair := self._pair_of(run.main, run.criteria)):
            self.pair = pair
            others = (self._pair_of(curves, Criteria(run.request, curves.scale)) for curves in run.metrics[1:])
            self.other_metrics = list(filter(None, others))
            self.test = pair.given_test() or self._logged_test(run.main)
            sets = {each.name: run.judged_scores(each.validation) for each in run.others if each.role == "set"}
            self.other_sets = {
                name: run.criteria.validation(own) for name, own in sets.items() if own is not None and name != "test"
            }

    @cached_property
    def prospects(self) -> Prospects | None:
        return look_ahead(self.run)

    @cached_property
    def wrong_rate(self) -> Suggestion | None:
        return wrong_rate(self.run)

    @cached_property
    def doubt(self) -> Suggestion | None:
        return doubt_of_learning(self.run)

    @cached_property
    def turn(self) -> Turn | None:
        return find_turn(self.run)

    @cached_property
    def keep(self) -> Keep | None:
        if not (curves := self.run.deciding):
            return None
        best = self.run.best_checkpoint
        return Keep(x=self.run.step(best), metric=curves.scale.metric.name, validation=curves.validation.scores[best])

    def judgement(self) -> Judgement:
        assert self.pair, "a run with no finite validation score has a fault"
        plain, turn = judge_plainly(self.pair), self.turn
        if plain.basis in ("beats_best", "meets_target") or (plain.verdict == "good_fit" and self.pair.at_best):
            return plain
        if turn and turn.cause == "overfitting":
            return Judgement("overfitting", "curve", "variance")
        if turn and turn.cause == "setback" and plain.verdict in ("overfitting", "both"):
            return Judgement("inconclusive", "curve")
        if self.run.trend == "improving" and plain.verdict == "both":
            return Judgement("underfitting", plain.basis, "bias")
        if self.run.trend == "improving" and plain.verdict == "overfitting" and plain.basis == "target":
            return Judgement("inconclusive", "curve", plain=plain.verdict)
        return plain

    def candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        # A run that stopped by itself has tried more steps, and one that also went back has nothing left to stop.
        done = ("train_longer", "stop_early" if self.run.kept else "") if self.run.state == "stopped_early" else ()
        return (each for each in self._candidates(judgement) if each.against or each.code not in done)

    def _candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        if not self.pair or judgement.basis == "chance":
            yield from self.prospects.rates_to_try() if self.prospects else ()
            return
        prospects, turn, is_improving = self.prospects, self.turn, self.run.trend == "improving"
        # Advice on the gap needs a gap, and a run that has stopped gaining.
        has_gap = bool(self.pair.variance) or judgement.basis == "curve"
        is_premature = judgement.verdict != "overfitting" and (is_improving or not has_gap or turn is not None)
        for usual in usual_candidates(self.pair, judgement):
            is_reworded = self.run.is_fine_tune and usual.code == "increase_capacity"
            if usual.against or not (is_reworded or (is_premature and usual.code in AGAINST_VARIANCE)):
                yield usual
        yield from (
            after_a_turn(self.run, turn, judgement.basis == "curve")
            if turn
            else going_on(self.run, judgement, prospects)
        )
        if judgement.verdict != "overfitting" and not (self.wrong_rate or (turn and turn.cause == "setback")):
            yield from finishing(self.run)
        if judgement.verdict == "inconclusive" and self.doubt and not self.wrong_rate:
            yield self.doubt
        if judgement.verdict != "good_fit" and self.wrong_rate:
            yield self.wrong_rate
        if self.run.is_fine_tune and not turn and judgement.verdict in ("inconclusive", "underfitting", "both"):
            yield larger_fine_tune(self.run, Priority.LATER if judgement.verdict == "inconclusive" else Priority.USUAL)
        if prospects:
            overfits = judgement.verdict == "overfitting"
            yield from prospects.candidates(AGAINST_BIAS if overfits else AGAINST_VARIANCE if is_premature else ())
            is_on_its_way = is_improving and not self.pair.meets_target and not self.wrong_rate
            if is_on_its_way and (longer := prospects.toward_the_target()):
                yield longer

    def explanation(self, judgement: Judgement) -> Explanation:
        assert self.pair, "a run with no finite validation score has a fault"
        plain, turn = explain.tell(self.pair, judgement), self.turn
        facts = self._course_of_turn(turn) if turn else self._course()
        explanation = plain._replace(
            facts=f"{facts}{self._against_reference(self.pair)} {course_of(self.run)}".rstrip()
        )
        is_improving = self.run.trend == "improving"
        if judgement.verdict == "overfitting" and is_improving and not turn:
            return explanation._replace(label="Overfitting, though still improving")
        if judgement.verdict != "inconclusive" or not (judgement.lacks_reference or judgement.basis == "curve"):
            return explanation
        return Explanation(explanation.facts, *self._unproven(self.pair, turn))

    def _unproven(self, pair: ErrorPair, turn: Turn | None) -> tuple[str, str]:
        """The conclusion and the label, where there is no verdict."""
        if turn and turn.cause == "overconfidence" and self.run.deciding:
            conclusion = "The model is growing too sure of its mistakes, which is no reason to stop"
            label = f"Overconfident, but {self.run.deciding.name} {'still improves' if turn.still_gains else 'holds'}"
            return conclusion, label
        if rate := self.wrong_rate:
            label = f"The learning rate is probably too {'low' if rate.code == 'raise_learning_rate' else 'high'}"
            return label, label
        if turn:
            cause = "The learning rate has just restarted" if self.run.rate_restart else "Training got worse too"
            return f"{cause}, so this is not overfitting", cause
        if pair.misses_target:
            label = "Short of the target" + (", but still improving" if self.run.trend == "improving" else "")
            return label, label
        if self.first_action and self.first_action.is_same_run:
            return "The run is sound so far", "Sound so far"
        if self.doubt and self.doubt.priority < Priority.ASK:
            label = "It may have learned only the mean"
            return label, label
        if self.prospects and (said := self.prospects.label(self.first_action)):
            return said, said
        if self.run.trend == "too_short" and self.run.state in ("finished", "stopped_early"):
            label = "Sound, and " + ("at its best at the end" if ends_at_its_best(self.run) else "past its best")
            return "The run is finished and sound", label
        return _WITHOUT_EVIDENCE[self.run.trend]

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        run, drawn = self.run, self._drawn_points()
        train = np.full(len(run.steps), np.nan) if run.train_points is None else run.train_points.scores
        fields = {
            "trend": run.trend,
            "parameter": run.step_name,
            "progress": progress_of(run),
            "keep": self.keep,
            "judged_at": None if run.judged is None else run.step(run.judged),
            "best": run.main and self._best_of(run.main),
            "curve": Curve(
                x=run.steps[drawn].tolist(),
                train=_with_nulls(train[drawn]),
                validation=_with_nulls(run.validation_points.scores[drawn]),
                seeds=_by_seed(run.validation_points, drawn),
                learning_rate=None if run.rates is None else _with_nulls(run.rates[drawn]),
                train_metric=run.train_metric,
            ),
            "series": [self._describe(curves, drawn) for curves in run.others] or None,
        }
        if not self.prospects:
            return fields | {"forecast": []}
        # Fine-tunes that learned nothing at their rate are among the evidence. Such networks are not.
        may_be_the_rate = self.run.is_fine_tune and any(self.prospects.rates_to_try())
        is_usable = judgement.is_sound and (judgement.basis != "chance" or may_be_the_rate)
        return fields | self.prospects.fields(is_usable, judgement.verdict == "inconclusive")

    def second_descent(self) -> Sequence[tuple[str, float]] | None:
        main = self.run.main
        if not main or not (hump := main.validation.curve.second_descent()):
            return None
        valley, peak, _ = indices = main.validation.good[list(hump)].tolist()
        before, during = (main.train and main.train.error_at(index) for index in (valley, peak))
        # Where training got worse as well, the hump is a restart of the learning rate.
        if before is not None and during is not None and during > before:
            return None
        return [
            (self.run.place(index), float(main.validation.errors[at])) for index, at in zip(indices, hump, strict=True)
        ]

    def untested_reach(self) -> float | None:
        return self.prospects.untested_reach if self.prospects else None

    def _pair_of(self, curves: Curves, criteria: Criteria) -> ErrorPair | None:
        is_comparable = curves is not self.run.main or not self.run.scale_ratio
        train = self.run.judged_scores(curves.train) if curves.train and is_comparable else None
        if (validation := self.run.judged_scores(curves.validation)) is None:
            return None
        return ErrorPair(criteria, criteria.train(train), criteria.validation(validation), gap_is_normal=True)

    def _logged_test(self, main: Curves) -> Estimate | None:
        """Two samples differ by chance from the first step on, so only the part of the gap that opened counts."""
        test = next(
            (curves.validation for curves in self.run.others if curves.role == "set" and curves.name == "test"), None
        )
        if not test or not self.pair or (written := self.run.judged_scores(test)) is None:
            return None
        estimate = measure(main.scale, "test", written, self.pair.validation.rows)
        tolerance = self.criteria.tolerance(self.pair.validation.error)
        at_first = max(test.first - main.validation.first, 0.0) if test.count > 1 else 0.0
        allowance = min(at_first, tolerance)
        return estimate._replace(low=estimate.low - allowance, surely_above=estimate.surely_above - allowance)

    def _course_of_turn(self, turn: Turn) -> str:
        run, series, train = self.run, turn.curves.validation, turn.curves.train
        ending = "ends" if self.judged == series.end else f"stands at the kept {run.place(self.judged)}"
        course = f"was best at {run.place(turn.best)} ({series.say_at(turn.best)}) and {ending} at "
        course += series.say_at(self.judged)
        if train and train.place_of(turn.best) >= 0 and not run.scale_ratio:
            course += f", while training went from {train.say_at(turn.best)} to {train.say_at(self.judged)}"
        course += self._seed_count(turn.curves)
        return f"{upper_first(turn.curves.title)} {course}.{self._task_score(turn.curves)}"

    def _course(self) -> str:
        run, main = self.run, self.run.main
        assert main, "a run with no finite validation score has a fault"
        series, end = main.validation, main.validation.say_at(main.validation.end)
        best = f"was best at {run.place(series.best)} ({series.say_at(series.best)})"
        if run.trend == "too_short":
            course = f"{best} and " if ends_off_its_best(series) else ""
            only = "" if run.state == "finished" else "only "
            course += f"ends at {end} after {only}{count(series.count, 'evaluation')}"
        elif run.trend == "improving" and (self.judged == series.end or not ends_off_its_best(series)):
            course = f"went from {series.say_at(0)} to {end} and is still improving at {run.place(series.end)}"
        elif run.trend == "plateau" and series.curve.swings:
            course = f"swings widely with no clear trend, {best} and ends at {end}"
        elif series.best == series.end:
            course = f"went from {series.say_at(0)} to {end} and now improves only slowly"
        elif run.trend == "plateau":
            state = "no longer rises or falls beyond its noise" if ends_off_its_best(series) else "has levelled off"
            course = f"{state}: it {best} and ends at {end}"
        else:
            course = f"{best} and ends at {end}"
        if self.judged != series.end:
            course += f". The checkpoint of {run.place(self.judged)} is the one kept"
        if self.pair and self.pair.train:
            course += f", with training at {main.scale.say(self.pair.train.error)}"
        return f"Validation {main.name} {course}{self._seed_count(main)}.{self._task_score(main)}"

    def _against_reference(self, pair: ErrorPair) -> str:
        scale, error, told = pair.scale, pair.validation.error, []
        for name, reference in (("the target", self.criteria.target), ("the best possible", pair.best)):
            if reference is not None:
                short = f"is {scale.say_distance(error - reference)} short of" if exceeds(error, reference) else "meets"
                told.append(f"{short} {name} ({scale.say(reference)})")
        return f" Its {scale.name} of {scale.say(error)} {' and '.join(told)}." if told else ""

    def _seed_count(self, curves: Curves) -> str:
        trends = [seed.curve.trend() for seed in curves.validation.each_seed]
        turned = f", of which {trends.count('turned_up')} turned up" if "turned_up" in trends else ""
        return f" (the mean of {count(len(trends), 'seed')} or folds{turned})" if trends else ""

    def _task_score(self, told: Curves) -> str:
        task = self.run.deciding
        if not task or task is told or is_objective(task.scale.metric) or task.validation.place_of(self.judged) < 0:
            return ""
        return f" Validation {task.name} is {task.validation.say_at(self.judged)}."

    def _best_of(self, curves: Curves) -> Best:
        best = curves.validation.best
        train = curves.train and curves.train.score_at(best)
        return Best(x=self.run.step(best), train=train, validation=float(curves.validation.scores[best]))

    def _describe(self, curves: Curves, drawn: Indices) -> OtherSeries:
        return OtherSeries(
            name=curves.scale.metric.name if curves.role == "metric" else curves.name,
            role=curves.role,
            higher_is_better=curves.scale.metric.higher_is_better,
            unit=curves.scale.unit,
            train=curves.train and curves.train.score_at(self.judged),
            validation=curves.validation.score_at(self.judged),
            best=self._best_of(curves),
            trend=self.run.trend_of(curves.validation),
            curve=_with_nulls(curves.validation.scores[drawn]),
            seeds=_by_seed(curves.validation.points, drawn),
            train_curve=_with_nulls(curves.train.scores[drawn]) if curves.train and curves.role != "set" else None,
        )

    def _drawn_points(self) -> Indices:
        run, validation = self.run, self.run.validation
        missing = run.validation_points.missing & (True if run.train_points is None else run.train_points.missing)
        spreads = [np.flatnonzero(~missing), *([validation.good] if validation else [])]
        marked = np.array([validation.best, self.judged] if validation else [], dtype=np.intp)
        return np.unique(np.concatenate([*(each[evenly_spaced(len(each), _DRAWN_POINTS)] for each in spreads), marked]))


@check(
    "restarted",
    "The steps go back. Only the last start is judged, unless the run went on from the same weights.",
    on=ObservedHistory,
    when_broken=True,
)
def restarted(observed: ObservedHistory, judgement: Judgement) -> Finding | None:
    starts, replaced, resets = observed.run.restarts
    if starts:
        return Finding(
            "warning",
            f"The run was started again {count(starts, 'time')}. Only its last start is judged: "
            f"{count(len(observed.run.steps), 'point')}, without the {replaced:,} that it replaced.",
        )
    if resets:
        return Finding(
            "info",
            f"The counter starts again {count(resets, 'time')}, but the scores go on from where they were. "
            "This is judged as one run, and its steps are counted on.",
        )
    return None


def _by_seed(points: Points, drawn: Indices) -> list[list[float | None]] | None:
    return None if points.seeds is None else [_with_nulls(seed[drawn]) for seed in points.seeds.T[:_DRAWN_SEEDS]]


def _with_nulls(scores: Floats) -> list[float | None]:
    return [score if score == score else None for score in scores.tolist()]
