"""One run's training and validation scores."""

from fitdoctor.diagnosis.answer import close_draft, open_draft, run_checks
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.task import read_task
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Metrics


def diagnose_metrics(request: Metrics) -> Diagnosis:
    task = read_task(request, {"train": request.train, "validation": request.validation})
    case = Case(task, task.train(request.train), task.validation(request.validation))
    finding = judge(case)
    draft = open_draft(case, finding)
    run_checks(draft, case, finding)
    return close_draft(draft, (request.train, request.validation))
