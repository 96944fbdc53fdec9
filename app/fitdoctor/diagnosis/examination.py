"""Whether a run can be believed, seed by seed, and where it then stands."""

from collections.abc import Iterator, Sequence
from typing import cast

from fitdoctor.diagnosis.faults.soundness import find_fault
from fitdoctor.diagnosis.kinds import observe
from fitdoctor.diagnosis.observed import Explanation, Fault, Suggestion
from fitdoctor.runs.run import Run
from fitdoctor.runs.seeds import Seeds, mean_of
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import Breakage
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.observations import Metrics
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed

_GRAVEST_FIRST: tuple[Breakage, ...] = ("diverged", "crashed", "broken_validation", "no_learning")
# A run that was still improving, with under this share of the steps of its longest sibling, was cut off.
_CUT_OFF = 0.5


class Examination:
    def __init__(self, run: Run) -> None:
        self.run, self.observed = run, observe(run)
        self.fault = find_fault(run, self.observed)
        self.judgement = self.fault.judgement if self.fault else self.observed.judgement()

    def suggestions(self) -> Iterator[Suggestion]:
        yield from self.fault.candidates if self.fault else ()
        yield from () if self.fault and not self.judgement.is_sound else self.observed.candidates(self.judgement)

    @property
    def broken(self) -> Breakage | None:
        """Why its score must not be averaged with others."""
        if self.judgement.verdict == "diverged":
            return "diverged"
        return next((code for code in _GRAVEST_FIRST if self.fault and code == self.fault.warning), None)


def examine_each(seeds: Seeds) -> list[Examination]:
    if not seeds.runs[0].name:
        return list(map(Examination, seeds.runs))
    examined = []
    for run in seeds.runs:
        with blaming(run.name):
            examined.append(Examination(run))
    return examined


def cut_off(seeds: Sequence[Examination]) -> list[Examination]:
    """Those that stopped long before the others, while they were still improving."""
    if len(seeds) == 1:
        return []
    runs = [seed.run if isinstance(seed.run, TrainingRun) else None for seed in seeds]
    lengths = [float(run.steps[-1] - run.steps[0]) if run else 0.0 for run in runs]
    least = _CUT_OFF * max(lengths)
    return [
        seed
        for seed, run, length in zip(seeds, runs, lengths, strict=True)
        if length < least and (not run or (run.trend in ("improving", "too_short") and run.state != "stopped_early"))
    ]


def examine_whole(name: str, seeds: Sequence[Examination]) -> Examination:
    """A seed that broke stands for all of them, since a mean would hide it."""
    if len(seeds) == 1:
        return seeds[0]
    if broken := [seed for code in _GRAVEST_FIRST for seed in seeds if seed.broken == code]:
        worst = broken[0]
        worst.fault = worst.fault and _among_seeds(
            worst.fault, worst.run.name, f"{len(broken):,} of {len(seeds):,} seeds"
        )
        return worst
    metrics = {seed.observed.criteria.scale.metric.name: seed.run.name for seed in seeds}
    if len(metrics) > 1:
        scored = ", ".join(f"{run} in {metric}" for metric, run in metrics.items())
        raise InputError(f"These seeds are scored differently ({scored}). Set metric to one that all of them have.")
    short = cut_off(seeds)
    rest = [seed for seed in seeds if seed not in short]
    are_histories = all(isinstance(seed.run, TrainingRun) for seed in rest)
    whole = Examination(
        mean_of(name, [cast(TrainingRun, s.run) for s in rest]) if are_histories else _pooled(name, rest)
    )
    if short:
        why = f"{listed(seed.run.name for seed in short)} stopped long before the other seeds, while still improving."
        whole.observed.left_out = [Omission("runs", len(short), why, len(seeds))]
    return whole


def _among_seeds(fault: Fault, name: str, share: str) -> Fault:
    facts, conclusion, label = fault.explanation
    explanation = Explanation(f"{share} broke. In {name}: {facts}", conclusion, f"{label} in {share}")
    return fault._replace(explanation=explanation, message=fault.message and f"In {name}: {fault.message}")


def _pooled(name: str, seeds: Sequence[Examination]) -> Run:
    """Seeds that are no histories, by their final scores."""
    first, pairs = seeds[0], [seed.observed.pair for seed in seeds if seed.observed.pair]
    request, scale = first.observed.criteria.request, first.observed.criteria.scale
    train = [scale.score(pair.train.error) for pair in pairs if pair.train]
    validation = [scale.score(pair.validation.error) for pair in pairs]
    scores = request.as_kind(
        Metrics, unit=scale.unit, train=train if len(train) == len(pairs) else None, validation=validation
    )
    return Run(name=name, request=scores, settings=first.run.settings, source=first.run.source)
