"""Our own request JSON, and the options that win over whatever a file says."""

from typing import Any, TypeGuard

from fitdoctor.readers.wording import listed
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.observations import OBSERVATIONS, Observation
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.schemas.source import Source

_COLUMN_OPTIONS = {"train_column", "validation_column", "x_column"}
_TELLING_FIELDS: dict[str, Kind] = {"runs": "iterations", "sizes": "learning-curve", "values": "sweep"}
_TELLING_FIELDS |= {"parameter": "sweep", "steps": "history", "secondary": "history", "train_metric": "history"}
_FIELDS = {name for model in OBSERVATIONS.values() for name in model.model_fields} | {"kind"}


def is_request(content: object) -> TypeGuard[dict[str, Any]]:
    if not isinstance(content, dict):
        return False
    runs = content.get("runs")
    scored = runs[0] if isinstance(runs, list) and runs and isinstance(runs[0], dict) else content
    scores = [scored[side] for side in ("train", "validation") if side in scored]
    if not scores or any(map(_is_log, scores)):
        return False
    return content.keys() <= _FIELDS or (len(scores) == 2 and not content.keys().isdisjoint(("metric", "kind")))


def _is_log(value: Any) -> bool:
    """Whether a side holds named series or rows, as XGBoost's does, where a request has scores."""
    if isinstance(value, dict):
        return "correct" not in value
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def read_request(document: dict[str, Any], options: FileOptions) -> Reading:
    fields = {name: value for name, value in document.items() if name != "kind"}
    repairs: list[str] = []
    kind = document.get("kind") or _infer_kind(fields, repairs)
    if not isinstance(kind, str) or kind not in OBSERVATIONS:
        raise InputError(f"kind: write one of {listed(OBSERVATIONS)}.")
    return Reading(build_observation(kind, fields, options, repairs), Source(format="request", repairs=repairs))


def _infer_kind(fields: dict[str, Any], repairs: list[str]) -> Kind:
    if told := next((kind for name, kind in _TELLING_FIELDS.items() if name in fields), None):
        return told
    if not all(isinstance(fields.get(side), list) for side in ("train", "validation")):
        return "metrics"
    repairs.append('Took the lists for a history. If they are the folds of one score, add "kind": "metrics".')
    return "history"


def build_observation(kind: Any, fields: dict[str, Any], options: FileOptions, repairs: list[str]) -> Observation:
    model = OBSERVATIONS[kind]
    given = options.model_dump(exclude=_COLUMN_OPTIONS, exclude_unset=True, exclude_none=True)
    for name in sorted(given.keys() - model.model_fields.keys()):
        del given[name]
        repairs.append(f"Left out the option {name}, which does not apply to a file of the kind {kind}.")
    if "context" in given and isinstance(fields.get("context"), dict):
        given["context"] = fields["context"] | given["context"]
    return validate(model, fields | {name: value for name, value in given.items() if value != []})
