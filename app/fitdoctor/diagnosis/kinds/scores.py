"""One model's training and validation scores. The other kinds build on this one."""

from collections.abc import Iterable

from fitdoctor.diagnosis import explain
from fitdoctor.diagnosis.actions import usual_candidates
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.observed import Explanation, Failures, Judgement, Observed, Suggestion
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.schemas.observations import Metrics, OtherScore
from fitdoctor.stats.criteria import Criteria, read_criteria
from fitdoctor.stats.estimates import measure
from fitdoctor.stats.scale import own_scale


class ObservedScores(Observed):
    pair: ErrorPair

    def __init__(self, pair: ErrorPair) -> None:
        self.criteria, self.pair = pair.criteria, pair
        self.test = pair.given_test()
        train, validation = pair.train, pair.validation
        worst = train if train and train.failed_folds >= validation.failed_folds else validation
        if worst.failed_folds:
            self.failures = Failures(worst.failed_folds, worst.failed_folds + worst.folds, "fold")

    def judgement(self) -> Judgement:
        return judge(self.pair)

    def candidates(self, judgement: Judgement) -> Iterable[Suggestion]:
        return usual_candidates(self.pair, judgement)

    def explanation(self, judgement: Judgement) -> Explanation:
        return explain.tell(self.pair, judgement)


def read_scores(request: Metrics, leeway: float) -> ObservedScores:
    criteria = read_criteria(request, {"train": request.train, "validation": request.validation})
    criteria = criteria._replace(leeway=leeway) if leeway else criteria
    observed = ObservedScores(
        ErrorPair(criteria, criteria.train(request.train), criteria.validation(request.validation))
    )
    observed.written = (request.train, request.validation)
    observed.other_metrics = [_other_metric(request, other) for other in request.secondary or ()]
    return observed


def _other_metric(request: Metrics, other: OtherScore) -> ErrorPair:
    scores = {"train": other.train, "validation": other.validation}
    scale = own_scale("secondary", other.metric, other.higher_is_better, scores)
    train = None if other.train is None else measure(scale, "secondary.train", other.train)
    return ErrorPair(Criteria(request, scale), train, measure(scale, "secondary.validation", other.validation))
