"""The options and the file of `decompose`, as a request."""

import codecs
from pathlib import Path
from typing import Any

from fitdoctor.cli.exits import tell
from fitdoctor.cli.flags import as_list
from fitdoctor.cli.inputs import STDIN, blaming, name_of, read_bytes
from fitdoctor.schemas.errors import InputError, parse_json, validate
from fitdoctor.schemas.experiment import DecompositionRequest

Fields = dict[str, Any]

# Each option's place in the request.
_ANY_SOURCE = {
    **{name: ("model", name) for name in ("family", "values", "standardize")},
    **{name: (name,) for name in ("loss", "trials", "seed")},
}
_BY_SOURCE: dict[str, dict[str, tuple[str, ...]]] = {
    "function": {
        "function": ("source", "expression"),
        **{name: ("source", name) for name in ("noise_sd", "n_train", "low", "high", "design", "x_test")},
    },
    "dataset": {
        "noise_variance": ("source", "noise_variance"),
        "holdout": ("source", "holdout", "scheme"),
        **{name: ("source", "holdout", name) for name in ("fraction", "folds", "test_fraction")},
    },
}
_LISTS = ("values", "x_test")


def build_request(file: Path | None, kept: Fields, given: Fields) -> DecompositionRequest:
    """The command line wins over a request file, and that over the options that are kept."""
    options = kept | given
    if file is None and "function" in options:
        fields: Fields = {"source": {"kind": "function"}}
    else:
        with blaming(file or STDIN):
            fields = _read(file or STDIN, options.get("target"), is_table="target" in given)

    kind = fields["source"]["kind"]
    places = _ANY_SOURCE | _BY_SOURCE[kind]
    used = {*places, "format", *(["target"] if kind == "dataset" else [])}
    if stray := [name for name in given if name not in used]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to a {kind} source. Remove it.")
    fields.setdefault("model", {})
    for name, value in options.items():
        if name in places:
            _put(fields, places[name], as_list(value) if name in _LISTS else value, overwrite=name in given)
    return validate(DecompositionRequest, fields)


def _read(file: Path, target: Any, is_table: bool) -> Fields:
    data = read_bytes(file)
    text = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if text.startswith(b"{") and not is_table:
        fields: Fields = parse_json(text)
        source = fields.get("source")
        if not isinstance(source, dict) or source.get("kind") not in list(_BY_SOURCE):
            raise InputError('source: a request needs an object here, whose kind is "function" or "dataset".')
        return fields
    if target is None:
        raise InputError("this is not a request in JSON. For a table, name the column to predict with --target.")
    from fitdoctor.readers import read_dataset

    dataset = read_dataset(data, str(target))
    for repair in dataset.repairs:
        tell(f"{name_of(file)}: {repair}")
    source = {"kind": "dataset", "x": dataset.x, "y": dataset.y}
    return {"source": source, "loss": "zero_one"} if isinstance(dataset.y[0], str) else {"source": source}


def _put(fields: Fields, place: tuple[str, ...], value: Any, overwrite: bool) -> None:
    name, *rest = place
    if not rest:
        if overwrite or name not in fields:
            fields[name] = value
        return
    if fields.get(name) is None:
        fields[name] = {}
    # Anything else is left for validation to refuse.
    if isinstance(fields[name], dict):
        _put(fields[name], tuple(rest), value, overwrite)
