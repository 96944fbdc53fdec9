"""A run that crashed before its first evaluation. Its fault is all that can be said of it."""

from collections.abc import Iterable
from typing import Any

from fitdoctor.diagnosis.observed import Explanation, Judgement, Observed, Suggestion
from fitdoctor.runs.run import UnscoredRun
from fitdoctor.schemas.diagnosis import Progress
from fitdoctor.stats.criteria import read_criteria


class ObservedNothing(Observed):
    def __init__(self, run: UnscoredRun) -> None:
        self.criteria = read_criteria(run.request, {})

    def judgement(self) -> Judgement:
        return Judgement("inconclusive", "broken")

    def candidates(self, judgement: Judgement) -> Iterable[Suggestion]:
        return ()

    def explanation(self, judgement: Judgement) -> Explanation:
        return Explanation("Nothing was scored.", "There is nothing to judge", "No scores")

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        return {"progress": Progress(step=0, planned=None, state="crashed")}
