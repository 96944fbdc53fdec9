"""Scores against the size of the training set. The largest size is the one judged."""

from fitdoctor.diagnosis import double_descent
from fitdoctor.diagnosis.answer import close_draft, open_draft, run_checks
from fitdoctor.diagnosis.floats import whole_if_possible
from fitdoctor.diagnosis.forecast import add_forecast
from fitdoctor.diagnosis.points import Folds, describe_best, describe_point, read_points, score_point, warn_of_failures
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.diagnosis.wording import lower_first
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.observations import LearningCurve


def diagnose_learning_curve(request: LearningCurve) -> Diagnosis:
    task, points = read_points(request)
    by_size = _pool(request.sizes, points)
    scored = {size: point for size, folds in by_size.items() if (point := score_point(task, size, folds))}
    findings = {size: judge(point.case) for size, point in scored.items()}
    largest = max(scored)
    case, finding = scored[largest].case, findings[largest]

    draft = open_draft(case, finding)
    draft.facts = f"At size {position(largest)}, {lower_first(draft.facts)}"
    draft.cells.append("C10")
    add_forecast(draft, request, case, {size: by_size[size] for size in scored})
    run_checks(draft, case, finding)
    warn_of_failures(draft, points)
    double_descent.check_points(
        draft,
        [point.case for point in scored.values()],
        [f"size {position(size)}" for size in scored],
        "The peak is where the model can just fit its rows; regularising flattens it.",
    )
    draft.fields |= {
        "judged_at": largest,
        "best": describe_best(min(reversed(scored.values()), key=lambda point: point.error)),
        "points": [
            describe_point(size, scored.get(size), findings[size].verdict if size in findings else "inconclusive")
            for size in map(whole_if_possible, request.sizes)
        ],
    }
    return close_draft(draft)


def _pool(sizes: list[float], points: list[Folds]) -> dict[int | float, Folds]:
    """By rising size. Repeats of one size are further folds of it."""
    pooled = {whole_if_possible(size): Folds([], []) for size in sorted(sizes)}
    for size, point in zip(sizes, points, strict=True):
        pooled[size].train.extend(point.train)
        pooled[size].validation.extend(point.validation)
    return pooled
