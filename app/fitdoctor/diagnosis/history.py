"""Scores against epochs or steps."""

from fitdoctor.diagnosis.answer import close_draft, open_draft, run_checks
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.history_advice import describe_course, describe_divergence
from fitdoctor.diagnosis.history_checks import HISTORY_CHECKS
from fitdoctor.diagnosis.run import Run, read_run
from fitdoctor.diagnosis.verdict import Finding, judge
from fitdoctor.schemas.diagnosis import Best, Diagnosis
from fitdoctor.schemas.observations import History


def diagnose_history(request: History) -> Diagnosis:
    run = read_run(request)
    timeline, best = run.timeline, run.best
    draft = describe_divergence(run) if run.trend == "diverged" or best is None else _judge_run(run, best)
    for check in HISTORY_CHECKS:
        check(draft, run)
    draft.fields |= {
        "trend": run.trend,
        "parameter": request.step_name,
        "curve": timeline.thinned([] if best is None else [best]),
    }
    if best is not None:
        validation = float(timeline.validation.scores[best])
        draft.fields["best"] = Best(x=timeline.step(best), train=run.train_at(best), validation=validation)
    return close_draft(draft)


def _judge_run(run: Run, best: int) -> Draft:
    task, timeline = run.task, run.timeline
    judged = best if task.request.context.restores_best else int(timeline.validation.good[-1])
    train = run.train_at(judged)
    validation = task.validation(float(timeline.validation.scores[judged]))
    case = Case(task, None if train is None else task.train(train), validation, gap_is_normal=True)
    finding = _in_view_of_course(run, case, judge(case))
    draft = open_draft(case, finding)
    draft.fields["judged_at"] = timeline.step(judged)
    describe_course(draft, run, case, finding, best)
    run_checks(draft, case, finding)
    return draft


def _in_view_of_course(run: Run, case: Case, finding: Finding) -> Finding:
    if finding.ground in ("beats_best", "meets_target") or (finding.verdict == "good_fit" and case.at_best):
        return finding
    if run.trend == "turned_up" and not case.task.request.context.restores_best:
        return Finding("overfitting", "curve", "variance")
    if run.stuck and finding.verdict != "good_fit":
        return Finding("underfitting", "curve", "bias")
    if run.trend == "improving" and finding.verdict == "both":
        return Finding("underfitting", finding.ground, "bias")
    return finding
