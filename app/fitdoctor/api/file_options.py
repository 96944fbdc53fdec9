"""A file's options, written flat and as text, as a query string or a form carries them."""

import math
from collections import defaultdict
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NoReturn

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from fitdoctor.schemas.errors import NAME_SHOWN, InputError, validate
from fitdoctor.schemas.observations import Context, Retention
from fitdoctor.schemas.reading import FileOptions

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


def file_options(pairs: list[tuple[str, str]]) -> FileOptions:
    given = defaultdict(list)
    for name, text in pairs:
        # A form sends the boxes that were left blank.
        if text:
            given[name].append(text)
    fields: dict[str, Any] = {}
    for name, texts in given.items():
        (*parents, last), schema = FLAT_FIELDS.get(name) or _unknown(name)
        place = fields
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = _value(name, texts, json_types(schema))
    try:
        return validate(FileOptions, fields)
    except InputError as error:
        raise InputError(str(error).replace("context.retention.", "retention_").replace("context.", "")) from None


def _unknown(name: str) -> NoReturn:
    if name == "baseline":
        # The model's own refusal explains the two fields that this name may mean.
        validate(FileOptions, {name: None})
    close = get_close_matches(name[:NAME_SHOWN].lower(), FLAT_FIELDS, n=1, cutoff=0.7)
    mend = f"Did you mean {close[0]}?" if close else f"Options are written flat: {', '.join(FLAT_FIELDS)}."
    raise InputError(f"{name[:NAME_SHOWN]}: unknown option. {mend}")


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
    with suppress(ValueError):
        value = from_json(text)
        # A sweep's null value is picked by the text "None".
        return "None" if value is None else value
    # Numbers as people type them and JSON does not allow, such as .05.
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text
