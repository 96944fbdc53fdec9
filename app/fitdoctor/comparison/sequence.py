"""Several logs given to `diagnose`: the last run is judged, and set against those before it."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from fitdoctor.diagnosis import gate
from fitdoctor.diagnosis.changes import (
    Progress,
    between_scores,
    in_unit,
    why_broken,
)
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.observed import Explanation
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.diagnosis import Action, Caution, Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.log import without_seed
from fitdoctor.schemas.observations import Observation, Options
from fitdoctor.stats.criteria import read_criteria
from fitdoctor.stats.floats import tidy


class _Seeds(NamedTuple):
    """Logs that differ only in their seed or fold."""

    name: str
    runs: list[Diagnosis]

    @property
    def sound(self) -> list[Diagnosis]:
        return [run for run in self.runs if not why_broken(run)] or [
            run for run in self.runs if run.validation is not None and why_broken(run) == "no_learning"
        ]

    @property
    def judged(self) -> Diagnosis:
        """One that broke, or else the middle one, so that the order of the seeds decides nothing."""
        broken = [run for run in self.runs if why_broken(run)]
        ranked = sorted(broken or self.runs, key=lambda run: (run.validation or 0.0, run.summary))
        return ranked[(len(ranked) - 1) // 2]

    def scores(self, side: str, unit: Unit | None) -> list[float | None]:
        each = [(run, _seed_scores(run) if side == "validation" else [run.train]) for run in self.sound]
        return [in_unit(score, run.unit, unit) for run, scores in each for score in scores if score is not None]


def compare_runs(runs: Sequence[tuple[str, Diagnosis]], options: Options | None = None) -> Diagnosis:
    """The last run's own diagnosis, with what changed from run to run, oldest first.

    Logs whose names differ only in a seed or fold, or that share one of several folders, count as one run. A whole
    log shows more than its two final scores, so a comparison can only add to the reasons that fail its gate.
    """
    if not runs:
        raise InputError("There are no runs to compare. Give each one's name and diagnosis, oldest first.")
    if len(runs) == 1:
        return runs[0][1]
    if len({run.metric for _, run in runs}) > 1:
        metrics = ", ".join(f"{name} in {run.metric}" for name, run in runs)
        raise InputError(f"These runs are scored differently ({metrics}). Set metric to one that all of them have.")
    groups = _group_seeds(runs)
    last = groups[-1].judged
    are_seeds = len(groups) == 1
    groups = [_Seeds(name, [run]) for name, run in runs] if are_seeds else groups
    progress, request = _progress_of(groups, last, options or Options())
    rows = [_log_row(place, group, progress, last.unit, are_seeds) for place, group in enumerate(groups)]
    update: dict[str, Any] = {"kind": "iterations", "runs": rows, "curve": None, "points": None}
    update["cells"] = sorted({*last.cells, "C9"}, key=lambda cell: int(cell[1:]))
    if are_seeds:
        judged = next(name for name, run in runs if run is last)
        update["summary"] = f"These {len(runs)} logs are seeds of one run, and {judged} stands for them. {last.summary}"
    else:
        update["summary"] = f"{progress.facts()} {last.summary}".lstrip()
        update |= _with_setback(last, progress, request)
    return last.model_copy(update=update)


def _group_seeds(runs: Sequence[tuple[str, Diagnosis]]) -> list[_Seeds]:
    names = [name for name, _ in runs]
    keys = [without_seed(name) for name in names]
    folders = [str(PurePath(name).parent) for name in names]
    if keys == names and len(set(folders)) > 1 and all(folders.count(folder) > 1 for folder in folders):
        keys = folders
    groups: dict[object, list[tuple[str, Diagnosis]]] = {}
    for place, (key, run) in enumerate(zip(keys, runs, strict=True)):
        groups.setdefault(place if key == run[0] else key, []).append(run)
    return [
        _Seeds(str(key) if len(members) > 1 else members[0][0], [run for _, run in members])
        for key, members in groups.items()
    ]


def _seed_scores(run: Diagnosis) -> Iterable[float | None]:
    curve = run.curve
    if curve and curve.seeds and run.judged_at in curve.x:
        return [series[curve.x.index(run.judged_at)] for series in curve.seeds]
    return [run.validation]


def _progress_of(groups: list[_Seeds], last: Diagnosis, options: Options) -> tuple[Progress, Observation]:
    # The other options were applied to each log, and may be in another of its metrics.
    kept = {name: getattr(options, name) for name in ("n_validation", "tolerance", "fail_on", "allow")}
    settled = {"metric": last.metric, "higher_is_better": last.higher_is_better, "unit": last.unit}
    kept["n_validation"] = kept["n_validation"] or min((each.rows for each in last.scores or ()), default=None)
    request = validate(Observation, kept | settled)
    trains, validations = ([group.scores(side, last.unit) for group in groups] for side in ("train", "validation"))
    criteria = read_criteria(request, {"validation": [score for scores in validations for score in scores] or None})
    pairs = [
        ErrorPair(
            criteria,
            criteria.train(train if train and group.judged.gap is not None else None),
            criteria.validation(validation),
        )
        if validation
        else None
        for group, train, validation in zip(groups, trains, validations, strict=True)
    ]
    return Progress(
        criteria, [group.name for group in groups], pairs, between_scores(criteria, pairs, validations)
    ), request


def _log_row(place: int, group: _Seeds, progress: Progress, unit: Unit | None, is_seed: bool) -> RunDiagnosis:
    def mean(field: str) -> float | None:
        values = [value for run in group.sound if (value := in_unit(getattr(run, field), run.unit, unit)) is not None]
        return tidy(sum(values) / len(values)) if values else None

    means: dict[str, Any] = {field: mean(field) for field in ("train", "validation", "bias", "variance", "gap")}
    figures = {"change": None, "is_best": place == progress.best} if is_seed else progress.figures(place)
    seeds = len(group.scores("validation", unit)) or 1
    return RunDiagnosis(
        name=group.name, cell=group.judged.cell, verdict=group.judged.verdict, seeds=seeds, **means, **figures
    )


def _with_setback(last: Diagnosis, progress: Progress, request: Observation) -> dict[str, Any]:
    checked = f"{last.gate.checked or ''} It also checked that the last run is no worse than an earlier one.".lstrip()
    if not (finding := progress.finding()):
        return {"gate": last.gate.model_copy(update={"checked": checked})}
    (advice,) = finding.candidates
    undo = Action(code=advice.code, title=advice.title or "", reason=advice.reason)
    replaced = {"ship", undo.code}
    reasons = [*last.gate.reasons, *gate.failing(["got_worse"], request)]
    explanation, step = progress.retell(Explanation("", "", "")), lower_first(undo.title)
    return {
        "headline": f"{explanation.label}: {step}",
        "summary": f"{explanation.facts.rstrip()} {explanation.conclusion}: {step}.",
        "gate": last.gate.model_copy(update={"passed": not reasons, "reasons": reasons, "checked": checked}),
        "actions": [undo, *(action for action in last.actions if action.code not in replaced)],
        "avoid": [action for action in last.avoid if action.code not in replaced],
        "warnings": [Caution(code="got_worse", severity="critical", message=finding.message), *last.warnings],
    }
