"""Scores against one parameter. Each point is judged against the best one."""

from fitdoctor.diagnosis import double_descent
from fitdoctor.diagnosis.answer import close_draft, open_draft, run_checks
from fitdoctor.diagnosis.floats import whole_if_possible
from fitdoctor.diagnosis.knob import Knob
from fitdoctor.diagnosis.points import Scored, describe_best, describe_point, read_points, score_point, warn_of_failures
from fitdoctor.diagnosis.sweep_advice import describe_failed_value, describe_sweep, warn_of_edge
from fitdoctor.diagnosis.verdict import Finding, judge
from fitdoctor.schemas.diagnosis import Diagnosis, Position
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.observations import Sweep

_VALUES_LISTED = 20


def diagnose_sweep(request: Sweep) -> Diagnosis:
    task, folds = read_points(request)
    values = [whole_if_possible(value) if isinstance(value, float) else value for value in request.values]
    points = [score_point(task, value, point) for value, point in zip(values, folds, strict=True)]
    knob = Knob(request.parameter, [point for point in points if point])
    current = None if request.current is None else _find(request.current, values)
    judged = knob.best if current is None else points[current]

    if judged:
        finding = _judge(knob, judged)
        draft = open_draft(judged.case, finding)
        describe_sweep(draft, knob, judged, finding)
        run_checks(draft, judged.case, finding)
    else:
        draft = describe_failed_value(task, knob, request.current)
    warn_of_failures(draft, folds)
    warn_of_edge(draft, knob)
    if knob.is_ordered:
        cases, places = [point.case for point in knob.points], [knob.place(point.x) for point in knob.points]
        double_descent.check_points(draft, cases, places, "Past the peak, a larger model is no sign of overfitting.")
    draft.fields |= {
        "parameter": request.parameter,
        "judged_at": knob.best.x if current is None else values[current],
        "best": describe_best(knob.best),
        "points": [
            describe_point(value, point, knob.against_best(point) if point else "inconclusive")
            for value, point in zip(values, points, strict=True)
        ],
    }
    return close_draft(draft)


def _judge(knob: Knob, judged: Scored) -> Finding:
    finding, relative = judge(judged.case), knob.against_best(judged)
    if finding.ground in ("beats_best", "meets_target"):
        return finding
    if relative in ("underfitting", "overfitting") and not judged.case.at_best:
        return Finding(relative, "curve", "bias" if relative == "underfitting" else "variance")
    if finding.ground not in ("no_reference", "gap_is_normal", "wide_gap"):
        return finding
    # With nothing else to go by, the sweep is its own baseline.
    if knob.worse_when_simpler and knob.worse_when_richer:
        return Finding(relative, "curve")
    return Finding("inconclusive", "no_reference", "bias") if knob.worse_when_simpler else finding


def _find(current: float | str | bool, values: list[Position]) -> int:
    """Written as a number or as its text: a query string or a command line cannot tell them apart."""
    wanted = str(current).casefold()
    for index, value in enumerate(values):
        if value == current or wanted in {str(value).casefold(), position(value).casefold()}:
            return index
    listed = ", ".join(map(position, values[:_VALUES_LISTED])) + (", ..." if len(values) > _VALUES_LISTED else "")
    raise InputError(f"current: {position(current)} is not among the values ({listed}). Name one of them.")
