"""Two groups of scores to what was measured of them. Runs that broke are set aside first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.comparison.answer import Measured, answer
from fitdoctor.diagnosis.changes import Side, is_share, measure_step
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.comparison import ComparedRun, CompareRequest, CompareRules, Comparison, Group, Over
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.observations import Observation
from fitdoctor.stats.differences import usual_seed_spread
from fitdoctor.stats.intervals import examples_interval, is_pass_or_fail, student_interval
from fitdoctor.stats.scale import Floats, Scale, as_array, choose_scale

# Hardly anyone trains more seeds than this, or evaluates on fewer examples.
_MOST_SEEDS = 30
# A perfect score on this many is a list of passes.
_FEWEST_PASSES = 10
# A seed has collapsed where it lies this many standard deviations behind the others, whether theirs or the usual one.
_COLLAPSED = 20


class Scores(NamedTuple):
    validation: Floats
    """In the request's units, with NaN for a run that broke."""
    train: Floats | None = None
    runs: Sequence[ComparedRun] = ()


def compare(request: CompareRequest) -> Comparison:
    """Compare two groups of validation scores. Raises InputError for scores that make no sense."""
    before, after = as_array(request.before), as_array(request.after)
    scale = scale_of(request.metric, request.higher_is_better, request.unit, before, after)
    over = request.over or _guess_over(before, after)
    return answer(measure(scale, request, Scores(before), Scores(after), over, bool(request.paired)), request)


def scale_of(metric: str, higher_is_better: bool | None, unit: Unit | None, before: Floats, after: Floats) -> Scale:
    asked = validate(Observation, {"metric": metric, "higher_is_better": higher_is_better, "unit": unit})
    return choose_scale(asked, {"before": before, "after": after})


def _guess_over(before: Floats, after: Floats) -> Over:
    sides = [side[np.isfinite(side)] for side in (before, after)]
    most = max(len(before), len(after))
    are_passes = all(map(is_pass_or_fail, sides)) and (most >= _FEWEST_PASSES or any(map(np.ptp, filter(len, sides))))
    return "examples" if are_passes or most > _MOST_SEEDS else "seeds"


def measure(scale: Scale, rules: CompareRules, before: Scores, after: Scores, over: Over, paired: bool) -> Measured:
    given = [before, after]
    errors = [scale.error(side.validation) for side in given]
    sound = [each <= (_collapsed_beyond(scale, each) if over == "seeds" else math.inf) for each in errors]
    paired = paired and bool((sound[0] & sound[1]).any())
    used = [sound[0] & sound[1]] * 2 if paired else sound
    step = None
    if used[0].any() and used[1].any():
        trains = [None if side.train is None else scale.error(side.train) for side in given]
        old, new = (
            Side(each[mask], None if train is None else float(train[mask].mean()))
            for each, train, mask in zip(errors, trains, used, strict=True)
        )
        spread = None if rules.seed_spread is None else rules.seed_spread / scale.factor
        step = measure_step(scale, old, new, over, paired=paired, spread=spread)
    groups = [
        _group(scale, each[mask], over, int((~is_sound).sum()), _runs(side, is_sound, over))
        for side, each, mask, is_sound in zip(given, errors, used, sound, strict=True)
    ]
    return Measured(scale, over, paired, groups[0], groups[1], step)


def _collapsed_beyond(scale: Scale, errors: Floats) -> float:
    """The error past which a seed is far behind most of the others, as one that never left chance is."""
    finite = errors[np.isfinite(errors)]
    if len(finite) < 3:
        return math.inf
    middle = float(np.median(finite))
    spread = max(usual_seed_spread(scale.metric, middle), middle - float(finite.min()))
    return middle + _COLLAPSED * spread if spread else math.inf


def _runs(side: Scores, is_sound: NDArray[np.bool_], over: Over) -> list[ComparedRun]:
    if not side.runs and (over == "examples" or len(is_sound) > MAX_RUNS):
        return []
    runs = side.runs or [
        ComparedRun(name=f"{over[:-1]} {place}", validation=score)
        if np.isfinite(score)
        else ComparedRun(name=f"{over[:-1]} {place}", validation=None, broken="diverged")
        for place, score in enumerate(side.validation.tolist(), 1)
    ]
    return [
        run if sound or run.broken else run.model_copy(update={"broken": "collapsed"})
        for run, sound in zip(runs, is_sound, strict=True)
    ]


def _group(scale: Scale, errors: Floats, over: Over, broken: int, runs: list[ComparedRun]) -> Group:
    mean = scale.score(float(errors.mean())) if len(errors) else None
    if len(errors) < 2:
        return Group(count=len(errors), broken=broken, validation=mean, runs=runs)
    is_rate = is_share(scale, errors)
    _, least, most = examples_interval(errors, is_rate) if over == "examples" else student_interval(errors)
    ends = max(least, 0.0) if scale.has_perfect else least, min(most, 1.0) if is_rate else most
    low, high = sorted(map(scale.score, ends))
    spread = None if over == "examples" else scale.distance(float(errors.std(ddof=1)))
    return Group(count=len(errors), broken=broken, validation=mean, low=low, high=high, spread=spread, runs=runs)
