"""Advice that was tried on the model itself, in place of advice from its scores."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.actions import AGAINST_BIAS, AGAINST_VARIANCE, upper_first
from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.checks import doubt_priority
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.observed import Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.prospects import SUREST
from fitdoctor.diagnosis.tuning.trials import THIS_RUN
from fitdoctor.diagnosis.tuning.values import code_of, is_number
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.runs.refits import Refit, Refits
from fitdoctor.schemas.codes import ActionCode
from fitdoctor.schemas.next_run import NextRun
from fitdoctor.schemas.numerals import count, number
from fitdoctor.schemas.quoting import quoted
from fitdoctor.stats.differences import shared_rows
from fitdoctor.stats.distributions import critical_value, normal_tail
from fitdoctor.stats.scale import Floats, Scale

# A smaller share of the error is not worth changing a setting for.
_WORTH_A_CHANGE = 0.005
# Nor is less than this worth another kind of model, with all that must be tested again.
_WORTH_ANOTHER_MODEL = 0.05
# Within this many standard errors of the best, the change of the fewest settings wins.
_AS_GOOD = 0.25
# What being picked adds to a gain, in standard errors. The candidates are much alike, so it is less than the best of
# independent ones would get. At this value the promised gains came true on new rows of real tables.
_LUCK = 0.75
_TAIL = 0.05
# No refit can try these, so the usual advice on them stands.
_UNTRIED: tuple[ActionCode, ...] = ("add_features", "get_more_data")


class _Gain(NamedTuple):
    """Of the best of several candidates, over the same folds."""

    seen: float
    fair: float
    """Less the luck of picking it, which shrinks a gain the more, the nearer it is to what luck alone would give."""
    noise: float
    folds: int

    @classmethod
    def of(cls, scores: Floats, start: Floats) -> "_Gain":
        gains, folds = scores - start, len(start)
        seen, noise = float(gains.mean()), float(gains.std(ddof=1)) / math.sqrt(folds)
        luck = _LUCK * noise
        return cls(seen, seen - luck**2 / seen if seen > luck else 0.0, noise * shared_rows(folds, None), folds)

    @property
    def margin(self) -> float:
        return critical_value(_TAIL, self.folds - 1) * self.noise

    def chance_above(self, least: float) -> float:
        """Read off a normal curve that is as wide as the interval."""
        deviation = self.margin / critical_value(_TAIL)
        chance = normal_tail(np.array([(least - self.fair) / deviation]))[0] if deviation else self.fair > least
        return min(round(float(chance), 3), SUREST)


def _is_as_good(scores: Floats, best: Floats) -> bool:
    return bool((best - scores).mean() <= _AS_GOOD * (best - scores).std(ddof=1) / math.sqrt(len(best)))


class TriedAdvice:
    def __init__(self, refits: Refits, scale: Scale) -> None:
        self.refits, self.scale, start = refits, scale, refits.given.scores
        self.error = self._error(start)
        self.finished = [each for each in refits.tried if len(each.scores) == len(start)]
        best = max(self.finished, key=lambda each: each.scores.mean(), default=refits.given)
        as_good = (each for each in self.finished if _is_as_good(each.scores, best.scores))
        best = min(as_good, key=lambda each: (len(each.settings), -each.scores.mean()), default=best)
        self.gain = _Gain.of(best.scores, start)
        self.winner = best if self.gain.fair > _WORTH_A_CHANGE * abs(self.error) else None
        self.other_model = self._other_model((self.winner or refits.given).scores)

    def suggestions(self, usual: Iterable[Suggestion]) -> Iterator[Suggestion]:
        guesses = {*AGAINST_BIAS, *AGAINST_VARIANCE}.difference(_UNTRIED) if self.refits.tried else set()
        done = {"cross_validate", *["ship"] * bool(self.winner or self.other_model)}
        yield from (each for each in usual if each.code not in guesses | done)
        if self.refits.leaks:
            return
        yield from filter(None, [self.other_model])
        if winner := self.winner:
            share = self.gain.fair / abs(self.error or 1)
            yield Suggestion(self._code(winner), Priority.SHOWN, self._reason(winner), self._title(winner), share)
            return
        for each in sorted(self.finished, key=lambda each: -each.scores.mean()):
            reason = f"{self._measured(each.scores)} That is no gain beyond noise."
            yield Suggestion(self._code(each), Priority.SHOWN, reason, self._title(each), against=True)

    def next_run(self) -> NextRun | None:
        if self.refits.leaks:
            return None
        if not (winner := self.winner):
            other = self.other_model
            return other and NextRun(
                start_from=THIS_RUN, settings={}, change=other.title or "", action=other.code, reason=other.reason
            )
        expected, change = self.error - self.gain.fair, self._title(winner)
        errors = (expected + side * self.gain.margin for side in (-1, 1))
        low, high = sorted(self.scale.score(max(error, 0) if self.scale.has_perfect else error) for error in errors)
        return NextRun(
            start_from=THIS_RUN,
            settings=dict(winner.settings),
            threshold=winner.threshold,
            change=f"To keep this model, {lower_first(change)}" if self.other_model else change,
            action=self._code(winner),
            reason=self._reason(winner),
            validation=self.scale.score(expected),
            low=low,
            high=high,
            p_helps=self.gain.chance_above(HELPFUL_SHARE * abs(self.error)),
        )

    def _other_model(self, tuned: Floats) -> Suggestion | None:
        """One that plainly beats this model, even after its best change."""
        others = self.refits.other_models
        if not (name := max(others, key=lambda each: others[each].mean(), default=None)):
            return None
        gain = _Gain.of(others[name], tuned)
        if gain.fair <= _WORTH_ANOTHER_MODEL * abs(self._error(tuned)) or gain.seen <= gain.margin:
            return None
        error, say = self._error(others[name]), self.scale.say
        outcome = f"{name} took {self.scale.name} from {say(self.error)} to {say(error)}"
        share = (self.error - error) / abs(self.error or 1)
        return Suggestion("change_model", Priority.SHOWN, self._measured(others[name]), f"Use {name}", share, outcome)

    def _error(self, scores: Floats) -> float:
        return self.scale.error(float(scores.mean()) * (1 if self.scale.metric.higher_is_better else -1))

    def _measured(self, scores: Floats) -> str:
        before, after = self.scale.say(self.error), self.scale.say(self._error(scores))
        return f"On the same {count(len(scores), 'fold')}, it took {self.scale.name} from {before} to {after}."

    def _reason(self, winner: Refit) -> str:
        tried, expected = count(len(self.refits.tried), "change"), self.scale.say(self.error - self.gain.fair)
        return f"{self._measured(winner.scores)} Allowing for the luck of being the best of {tried}, expect {expected}."

    def _title(self, refit: Refit) -> str:
        parts = [f"set {', '.join(f'{name}={value!r}' for name, value in refit.settings.items())}"] * bool(
            refit.settings
        )
        parts += [f"decide at a probability of {number(refit.threshold)}"] if refit.threshold else []
        return upper_first(", and ".join(parts))

    def _code(self, refit: Refit) -> ActionCode:
        name, new = next(iter(refit.settings.items()), ("", None))
        # Weighting the classes is another way to move the threshold.
        if refit.threshold or name.endswith(("class_weight", "class_weights", "scale_pos_weight")):
            return "move_threshold"
        if not is_number(new):
            return "increase_capacity"
        old = self.refits.given.settings.get(name)
        # None and -1 are no limit, from which any number is a step down.
        return code_of(name.rpartition("__")[2], new > old > 0 if is_number(old) else isinstance(old, str))


@check("duplicate_rows", "Copies of a row would lie on both sides of a split. They are kept on one side.")
def duplicate_rows(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (refits := observed.experiment.refits) or not refits.copies:
        return None
    return Finding(
        "warning",
        f"The table has {count(refits.copies, 'row')} that another row repeats. Copies were kept on one side of each "
        "split, so your own cross-validation may show a better score than new rows will.",
    )


@check("group_on_both_sides", "Rows of one group, such as a patient, were used both to fit and to score.")
def group_on_both_sides(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (refits := observed.experiment.refits) or not refits.shared_group:
        return None
    flaw = f"Rows with the same {quoted(refits.shared_group)} lie on both sides of the split."
    cure = "If the model will meet new ones, pass them as groups, with a cv that keeps groups apart."
    remedy = Suggestion("fix_measurement", doubt_priority(judgement), f"{flaw} {cure}", "Split by group")
    return Finding("warning", f"{flaw} {cure}", [remedy], blocks_shipping=True)
