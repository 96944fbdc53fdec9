"""A sequence of runs: the last is judged, each change is measured against the noise of seeds, and the best is named."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import in_units
from fitdoctor.diagnosis.kinds.scores import ObservedScores
from fitdoctor.diagnosis.observed import Explanation, Finding, Judgement
from fitdoctor.diagnosis.verdict import cells, judge
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.observations import Iterations
from fitdoctor.stats.criteria import read_criteria

if TYPE_CHECKING:
    from fitdoctor.diagnosis.changes import Progress


class ObservedProgress(ObservedScores):
    """The last of several runs or versions."""

    def __init__(self, progress: "Progress", pairs: Sequence[ErrorPair]) -> None:
        super().__init__(pairs[-1])
        self.progress, self.pairs = progress, pairs

    def explanation(self, judgement: Judgement) -> Explanation:
        return self.progress.retell(super().explanation(judgement))

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        rows = [self._row(place, pair) for place, pair in enumerate(self.pairs)]
        return {"runs": [*rows[:-1], rows[-1].model_copy(update={"verdict": judgement.verdict})]}

    def _row(self, place: int, pair: ErrorPair) -> RunDiagnosis:
        judgement, scale = judge(pair), pair.scale
        return RunDiagnosis(
            name=self.progress.names[place],
            train=pair.train.score if pair.train else None,
            validation=pair.validation.score,
            cell=next(iter(cells(pair, judgement)), None),
            verdict=judgement.verdict,
            bias=in_units(scale, pair.bias),
            variance=in_units(scale, pair.variance),
            gap=in_units(scale, pair.gap.error if pair.gap else None),
            seeds=pair.validation.folds,
            **self.progress.figures(place),
        )


class ObservedRuns(ObservedProgress):
    cells = ("C9",)

    def __init__(self, request: Iterations) -> None:
        # The statistics are no part of an ordinary diagnosis, nor of its start.
        from fitdoctor.diagnosis.changes import Progress, between_scores

        runs = request.runs
        scores = {
            f"runs[{index}].{side}": score
            for index, run in enumerate(runs)
            for side, score in (("train", run.train), ("validation", run.validation))
        }
        criteria = read_criteria(request, scores)
        names = [run.name or f"run {index}" for index, run in enumerate(runs, 1)]
        pairs = [
            ErrorPair(
                criteria,
                criteria.train(run.train, f"runs[{index}].train"),
                criteria.validation(run.validation, f"runs[{index}].validation"),
            )
            for index, run in enumerate(runs)
        ]
        measure = between_scores(criteria, pairs, [run.validation for run in runs], may_pair=True)
        super().__init__(Progress(criteria, names, pairs, measure), pairs)
        self.written = scores.values()


@check(
    "got_worse",
    "The last run is worse than the one before it or than the best one, by more than seeds or sampling explain.",
    fails_gate=True,
    on=ObservedProgress,
)
def got_worse(observed: ObservedProgress, judgement: Judgement) -> Finding | None:
    return observed.progress.finding()
