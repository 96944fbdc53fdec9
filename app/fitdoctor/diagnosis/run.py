"""A history, read into its task, its timeline and its trend."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.diagnosis import trend
from fitdoctor.diagnosis.course import Course
from fitdoctor.diagnosis.scale import Scale
from fitdoctor.diagnosis.task import Task, read_task
from fitdoctor.diagnosis.timeline import Series, Timeline, read_timeline
from fitdoctor.diagnosis.units import own_scale
from fitdoctor.schemas.codes import Trend
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.observations import History


@dataclass(frozen=True)
class Run:
    request: History
    task: Task
    timeline: Timeline
    train: Course | None
    validation: Course | None
    trend: Trend
    best: int | None
    """The point with the best validation score; None only in a run that diverged before its first."""

    @property
    def stuck(self) -> bool:
        courses = [course for course in (self.train, self.validation) if course]
        return self.trend == "plateau" and all(map(trend.never_moved, courses))

    def train_at(self, index: int) -> float | None:
        return None if self.request.train_metric else self.timeline.train.at_or_before(index)

    def validation_error(self, index: int) -> float:
        return self.task.scale.error(float(self.timeline.validation.scores[index]))

    def place(self, index: int) -> str:
        return f"{self.request.step_name} {position(self.timeline.step(index))}"


def read_run(request: History) -> Run:
    timeline = read_timeline(request)
    scores = {"validation": timeline.validation.scores}
    task = read_task(request, scores if request.train_metric else {"train": timeline.train.scores, **scores})
    train = course_of(_train_scale(request, task, timeline.train), timeline.train)
    validation = course_of(task.scale, timeline.validation)
    if validation is None:
        if not timeline.train.ends_failed:
            raise InputError("validation: every point is null, NaN or infinite. Send at least one validation score.")
        return Run(request, task, timeline, train, None, "diverged", None)

    best = int(np.nanargmin(task.scale.error(timeline.validation.scores)))
    if timeline.ends_failed or (train and trend.blew_up(train) and trend.blew_up(validation)):
        return Run(request, task, timeline, train, validation, "diverged", best)
    least_rise = trend.TURNED_UP if request.tolerance is None else validation.share(task.tolerance(0.0))
    return Run(request, task, timeline, train, validation, trend.find_trend(validation, least_rise), best)


def course_of(scale: Scale | None, series: Series) -> Course | None:
    good = series.good
    return Course(scale, scale.error(series.scores[good])) if scale and len(good) else None


def _train_scale(request: History, task: Task, train: Series) -> Scale | None:
    if not request.train_metric:
        return task.scale
    metric = find_metric(request.train_metric)
    return own_scale(metric, "train", train.scores) if metric else None
