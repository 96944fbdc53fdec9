"""The JSON of a request, saved as a file."""

from typing import Any, TypeGuard

from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.observations import OBSERVATIONS
from fitdoctor.schemas.omissions import Note
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.reading import Reading

_OF_A_HISTORY = ("steps", "train_metric", "learning_rate", "parts", "other_sets", "kept_step", "forecast_steps")
_TELLING_FIELDS: dict[str, Kind] = {"runs": "iterations", "sizes": "learning-curve", "values": "sweep"}
_TELLING_FIELDS |= {"parameter": "sweep", **dict.fromkeys(_OF_A_HISTORY, "history")}
_FIELDS = {name for model in OBSERVATIONS.values() for name in model.model_fields} | {"kind"}


def _is_request(content: object) -> TypeGuard[dict[str, Any]]:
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


def read(file: File) -> Reading | None:
    if not _is_request(document := file.json):
        return None
    fields = {name: value for name, value in document.items() if name != "kind"}
    repairs: list[Note] = []
    kind = document.get("kind") or _infer_kind(fields, repairs)
    if not isinstance(kind, str) or kind not in OBSERVATIONS:
        raise InputError(f"kind: write one of {listed(OBSERVATIONS)}.")
    return Reading.of(file.options.applied_to(OBSERVATIONS[kind], fields, repairs), "request", repairs)


def _infer_kind(fields: dict[str, Any], repairs: list[Note]) -> Kind:
    if told := next((kind for name, kind in _TELLING_FIELDS.items() if name in fields), None):
        return told
    if not all(isinstance(fields[side], list) for side in ("train", "validation") if side in fields):
        return "metrics"
    if "secondary" in fields and not isinstance(fields["secondary"], list):
        return "history"
    repairs.append('Took the lists for a history. If they are the folds of one score, add "kind": "metrics".')
    return "history"


FORMAT = Format(FormatOrder.DOCUMENT, read)
