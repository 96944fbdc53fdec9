"""The runs that were made, as settings and a score, and their table."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from fitdoctor.diagnosis.examination import Examination, examine_each, examine_whole
from fitdoctor.diagnosis.kinds.sweep import ObservedSweep
from fitdoctor.diagnosis.tuning.values import Values, is_whole, values_of
from fitdoctor.runs.seeds import Seeds
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import rank_for_checkpoint
from fitdoctor.schemas.next_run import ExperimentTable, TriedRun
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.seed_names import names_seeds
from fitdoctor.schemas.setting_names import number_for
from fitdoctor.schemas.thinning import evenly_spaced
from fitdoctor.stats.differences import usual_seed_spread
from fitdoctor.stats.estimates import Z
from fitdoctor.stats.scale import Scale

# More runs, and more points of each, than a chart has room for.
_DRAWN_RUNS, _DRAWN_POINTS = 12, 60
# With more settings changed at once, nothing tells what bought the difference.
_MOST_CHANGED = 2
# Looking for each run's nearest takes a time that grows with the square of their number.
_MOST_PAIRED = 200
THIS_RUN = "this run"


class Trial(NamedTuple):
    name: str
    settings: Values
    """As they were given."""
    values: Values
    """Those, and the rate where only the log shows it."""
    errors: Mapping[str, tuple[Scale, float]]
    """The best that it reached in each metric, the judged one first."""
    examined: Examination
    seeds: int = 1

    @property
    def error(self) -> float:
        return next((error for _, error in self.errors.values()), math.inf)


class Trials:
    def __init__(self, trials: Sequence[Trial]) -> None:
        self.all = trials
        self.varied, self.best = (self._varied(), self._best()) if len(trials) > 1 else ([], trials[0])

    def _varied(self) -> list[str]:
        names = dict.fromkeys(name for each in self.all for name in each.values)
        return [
            name
            for name in names
            if not names_seeds(name) and len({repr(each.values[name]) for each in self.all if name in each.values}) > 1
        ]

    @cached_property
    def scale(self) -> Scale | None:
        """Of the metric that ranks them: the one nearest to the task that every run with a score has."""
        scored = [each.errors for each in self.all if each.errors]
        shared = [scale for name, (scale, _) in (scored or [{}])[-1].items() if all(name in own for own in scored)]
        return min(shared, key=lambda scale: rank_for_checkpoint(scale.metric), default=None)

    def ranked_error(self, trial: Trial) -> float:
        return trial.errors[self.scale.metric.name][1] if self.scale and trial.errors else math.inf

    def _best(self) -> Trial:
        """A run that broke is the best only of such runs. Where the task cannot tell runs apart, the loss does."""
        sound = [each for each in self.all if each.errors and not each.examined.fault] or self.all
        if not self.scale or math.isinf(lowest := min(map(self.ranked_error, sound))):
            return min(self.all, key=lambda each: number_for(each.values, "rate") or 0)
        noise = Z * math.sqrt(2) * usual_seed_spread(self.scale.metric, lowest)
        near = [each for each in sound if self.ranked_error(each) <= lowest + noise]
        is_alike = len({next(iter(each.errors)) for each in near}) == 1
        return min(reversed(near), key=(lambda each: each.error) if is_alike else self.ranked_error)

    def differences(self, old: Values, new: Values) -> list[str]:
        return [name for name in self.varied if name in old and name in new and old[name] != new[name]]

    def table(self) -> ExperimentTable | None:
        if not (scale := self.scale):
            return None
        drawn = {id(each) for each in sorted(self.all, key=self.ranked_error)[:_DRAWN_RUNS]}
        return ExperimentTable(
            metric=scale.metric.name,
            higher_is_better=scale.metric.higher_is_better,
            unit=scale.unit,
            varied=self.varied,
            runs=[self._row(each, scale, id(each) in drawn) for each in self.all],
        )

    def _row(self, trial: Trial, scale: Scale, is_drawn: bool) -> TriedRun:
        examined, error = trial.examined, self.ranked_error(trial)
        run = examined.run if isinstance(examined.run, TrainingRun) else None
        fields: dict[str, Any] = {"state": run.state if run else "crashed" if examined.run.crash else "unknown"}
        if curves := run and is_drawn and next((c for c in run.metrics if c.scale.metric == scale.metric), None):
            drawn = curves.validation.good[evenly_spaced(curves.validation.count, _DRAWN_POINTS)]
            errors = curves.scale.error(curves.validation.scores[drawn]).tolist()
            fields |= {"x": run.steps[drawn].tolist(), "curve": list(map(scale.score, errors))} if run else {}
        if origin := self._origin_of(trial):
            changed = self.differences(origin.values, trial.values)
            said = (f"{name} {position(origin.values[name])} to {position(trial.values[name])}" for name in changed)
            difference = scale.score(error) - scale.score(self.ranked_error(origin)) if math.isfinite(error) else None
            fields |= {"changed_from": origin.name, "change": ", ".join(said)}
            fields["difference"] = difference and float(f"{difference:.10g}")
        return TriedRun(
            name=trial.name,
            settings={name: trial.values[name] for name in self.varied if name in trial.values},
            validation=scale.score(error) if math.isfinite(error) else None,
            verdict=examined.judgement.verdict,
            fault=examined.fault and (examined.fault.warning or examined.judgement.verdict),
            seeds=trial.seeds,
            is_best=trial is self.best and math.isfinite(error),
            **fields,
        )

    def _origin_of(self, trial: Trial) -> Trial | None:
        """Of the earlier runs that differ from it least, the best."""
        if len(self.all) > _MOST_PAIRED:
            return None
        earlier = self.all[: [id(each) for each in self.all].index(id(trial))]
        apart = [(len(self.differences(each.values, trial.values)), self.ranked_error(each), each) for each in earlier]
        near = [each for each in apart if 0 < each[0] <= _MOST_CHANGED and math.isfinite(each[1])]
        return min(near, key=lambda each: each[:2])[2] if near else None


def trials_of(runs: Sequence[Seeds], examined: Mapping[Seeds, Examination]) -> Trials:
    """A search stands for each of its candidates. A run that cannot be judged as the others are is no trial."""
    found = []
    for seeds in runs:
        with suppress(InputError):
            whole = examined.get(seeds) or examine_whole(seeds.name, examine_each(seeds))
            if not isinstance(whole.observed, ObservedSweep):
                found.append(_trial(seeds, whole))
            elif seeds is runs[-1]:
                return Trials(_candidates(whole, whole.observed))
    return Trials(found)


def _trial(seeds: Seeds, examined: Examination) -> Trial:
    run, observed = examined.run, examined.observed
    errors = {
        pair.scale.metric.name: (pair.scale, pair.validation.error)
        for pair in (observed.pair, *observed.other_metrics)
        if pair
    }
    if isinstance(run, TrainingRun):
        errors = {each.scale.metric.name: (each.scale, each.validation.lowest) for each in run.metrics if run.main}
    return Trial(seeds.name or THIS_RUN, run.settings, values_of(run), errors, examined, len(seeds.runs))


def _candidates(examined: Examination, sweep: ObservedSweep) -> list[Trial]:
    scale, trials = sweep.criteria.scale, []
    for row, point in enumerate(sweep.scored):
        settings: dict[str, Any] = {name: values[row] for name, values in sweep.settings.items()}
        settings |= {
            name: int(value) for name, value in settings.items() if type(value) is float and is_whole(name, value)
        }
        errors = {scale.metric.name: (scale, point.error)} if point else {}
        trials.append(Trial(sweep.swept.place(sweep.values[row]), settings, settings, errors, examined))
    # Of equals, the last counts as the best.
    best = trials.pop(sweep.swept.best.row)
    return [*trials, best]
