"""A file's options, written flat and as text, as a query string or a form carries them."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from fitdoctor.api.uploads import Pairs
from fitdoctor.model.errors import InputError, validate
from fitdoctor.model.observations import Context, Retention
from fitdoctor.model.reading import FileOptions

Schema = dict[str, Any]
Path = tuple[str, ...]

_NESTED: dict[Path, type[BaseModel]] = {(): FileOptions, ("context",): Context, ("context", "retention"): Retention}
_FLAG = TypeAdapter(bool)


def _flat_fields() -> dict[str, tuple[Path, Schema]]:
    fields = {}
    for parents, model in _NESTED.items():
        for name, schema in model.model_json_schema()["properties"].items():
            path = (*parents, name)
            if path not in _NESTED:
                fields["_".join(path).removeprefix("context_")] = path, schema
    return fields


# Each flat name, with its place in FileOptions and its JSON schema.
FLAT_FIELDS = _flat_fields()


def file_options(pairs: Pairs) -> FileOptions:
    given = defaultdict(list)
    for name, text in pairs:
        # A form sends the boxes that were left blank.
        if text:
            given[name].append(text)
    fields: dict[str, Any] = {}
    for name, texts in given.items():
        (*parents, last), schema = FLAT_FIELDS.get(name, ((name,), {}))
        if name == "context":
            raise InputError("context: write its fields flat, as in model_family=linear.")
        place = fields
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = _value(name, texts, json_types(schema))
    return validate(FileOptions, fields)


def json_types(schema: Schema) -> set[str]:
    """The JSON types that a schema allows, null aside."""
    choices = schema.get("anyOf") or schema.get("oneOf")
    return set().union(*map(json_types, choices)) if choices else {schema.get("type", "object")} - {"null"}


def _value(name: str, texts: list[str], types: set[str]) -> Any:
    if types == {"array"}:
        return [_json_or_text(item.strip()) for text in texts for item in text.split(",")]
    if len(set(texts)) > 1:
        raise InputError(f"{name}: given with different values. Keep one.")
    text = texts[0]
    if types == {"boolean"}:
        try:
            return _FLAG.validate_python(text)
        except ValueError:
            return text
    return text if types == {"string"} else _json_or_text(text)


def _json_or_text(text: str) -> Any:
    try:
        value = from_json(text)
    except ValueError:
        try:
            # Numbers as people type them and JSON does not allow, such as .05.
            return float(text)
        except ValueError:
            return text
    return text if value is None else value
