"""Options written flat, as a query, a form, the command line and a settings file carry them.

Everything here is worked out from a model's own fields, so a field that is added to the model appears in all of them.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import from_json

from fitdoctor.schemas.base import field_descriptions
from fitdoctor.schemas.errors import NAME_SHOWN, InputError, Model, validate

Pairs = list[tuple[str, str]]
Flat = dict[str, Any]

_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)


@dataclass(frozen=True)
class FlatField:
    name: str
    path: tuple[str, ...]
    """Its place in the model, such as ("context", "model_family")."""
    owner: type[BaseModel]
    is_list: bool
    types: frozenset[type]
    """What its value, or each of its items, may be."""
    choices: tuple[str, ...]
    """The only texts that it takes, where there is such a list."""

    @property
    def description(self) -> str:
        return field_descriptions(self.owner)[self.path[-1]]

    def read(self, texts: list[str]) -> Any:
        """The value that these texts stand for. One that fits no type is left for validation to refuse."""
        if self.is_list:
            return [item for text in texts for item in self._items(text)]
        if len(set(texts)) > 1:
            raise InputError(f"{self.name}: given with different values. Keep one.")
        return self._item(texts[0])

    def write(self, value: Any) -> list[str]:
        """Texts that `read` turns back into this value. They are JSON only where plain text would be misread."""
        items = value if self.is_list else [value]
        plain = [item if isinstance(item, str) else json.dumps(item) for item in items]
        return plain if plain and self.read(plain) == value else [json.dumps(value)]

    def _items(self, text: str) -> list[Any]:
        if isinstance(items := _json_or_text(text), list):
            return items
        # A column's name may hold spaces, which no number or code does.
        separator = "," if str in self.types and not self.choices else r"[,\s]"
        return [self._item(item.strip()) for item in re.split(separator, text) if item.strip()]

    def _item(self, text: str) -> Any:
        if self.types == {bool}:
            return _FLAGS.get(text.lower(), text)
        return text if self.types == {str} else _json_or_text(text)


def _json_or_text(text: str) -> Any:
    """JSON, or a number as people type it, such as .05. Anything else stays text, such as 24% or the label inf."""
    for read in (from_json, float):
        with suppress(ValueError):
            value = read(text)
            if not isinstance(value, float) or math.isfinite(value):
                # A sweep's null value is picked by the text "None".
                return "None" if value is None else value
    return text


def flat_name(path: Iterable[str]) -> str:
    """The fields of `context` go by their own names, and other nested ones by their path, as in retention_before."""
    return "_".join(path).removeprefix("context_")


@cache
def flat_fields(model: type[BaseModel]) -> dict[str, FlatField]:
    return {field.name: field for field in _walk(model, ())}


def _walk(model: type[BaseModel], parents: tuple[str, ...]) -> Iterator[FlatField]:
    for name, info in model.model_fields.items():
        path, forms = (*parents, name), list(_forms(info.annotation))
        if len(forms) == 1 and isinstance(forms[0], type) and issubclass(forms[0], BaseModel):
            yield from _walk(forms[0], path)
            continue
        if is_list := all(get_origin(form) is list for form in forms):
            forms = [item for form in forms for item in _forms(get_args(form)[0])]
        literals = [get_args(form) for form in forms if get_origin(form) is Literal]
        choices = tuple(word for words in literals for word in words) if len(literals) == len(forms) else ()
        types = frozenset(str if get_origin(form) is Literal else get_origin(form) or form for form in forms)
        yield FlatField(flat_name(path), path, model, is_list, types, choices)


def _forms(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their constraints and without None."""
    if get_origin(annotation) is Annotated:
        yield from _forms(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _forms(member)
    elif annotation is not NoneType:
        yield annotation


def decode(model: type[Model], pairs: Pairs) -> Model:
    """Options from names and texts. A list is repeated, written between commas, or both."""
    return from_flat(model, read_pairs(model, pairs))


def encode(options: BaseModel) -> Pairs:
    """The names and texts that `decode` turns back into these options."""
    fields = flat_fields(type(options))
    return [(name, text) for name, value in to_flat(options).items() for text in fields[name].write(value)]


def read_pairs(model: type[BaseModel], pairs: Pairs) -> Flat:
    given = defaultdict(list)
    for name, text in pairs:
        # A form sends the boxes that were left blank.
        if text:
            given[name].append(text)
    return {name: _field(model, name).read(texts) for name, texts in given.items()}


def from_flat(model: type[Model], flat: Mapping[str, Any], base: Model | None = None) -> Model:
    """Options from flat names and values, on top of any in `base`. What none of them sets stays unset."""
    if base is not None and not flat:
        return base
    nested: dict[str, Any] = {}
    for name, value in {**(to_flat(base) if base else {}), **flat}.items():
        field, place = _field(model, name), nested
        if value is not None:
            for parent in field.path[:-1]:
                place = place.setdefault(parent, {})
            place[field.path[-1]] = as_field_value(field, value)
    try:
        return validate(model, nested)
    except InputError as error:
        message = str(error)
        for field in flat_fields(model).values():
            message = message.replace(".".join(field.path), field.name)
        raise InputError(message) from None


def as_field_value(field: FlatField, value: Any) -> Any:
    """A settings file or a Python caller may write a list as one text, and a name, such as a run's, as a number."""
    if field.is_list and isinstance(value, str | int | float):
        return field.read([str(value)])
    return str(value) if field.types == {str} and type(value) is int else value


def to_flat(options: BaseModel) -> Flat:
    """The options that were set."""
    flat, given = {}, options.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for field in flat_fields(type(options)).values():
        with suppress(KeyError):
            value: Any = given
            for part in field.path:
                value = value[part]
            flat[field.name] = value
    return flat


def _field(model: type[BaseModel], name: str) -> FlatField:
    if name in (known := flat_fields(model)):
        return known[name]
    from difflib import get_close_matches

    if name == "baseline" and "best_possible" in known:
        # The model's own refusal explains the two fields that this name may mean.
        validate(model, {name: None})
    close = get_close_matches(name[:NAME_SHOWN].lower(), known, n=1, cutoff=0.7)
    hint = f"Did you mean {close[0]}?" if close else f"Options are written flat: {', '.join(known)}."
    raise InputError(f"{name[:NAME_SHOWN]}: unknown option. {hint}")
