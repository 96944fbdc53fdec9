"""The options and the file of `decompose`, as a request."""

import codecs
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from fitdoctor.cli.inputs import STDIN, name_of, read_bytes
from fitdoctor.schemas.errors import InputError, blaming, parse_json, validate
from fitdoctor.schemas.experiment import DecompositionRequest, Family
from fitdoctor.schemas.tabular import TableOptions

Fields = dict[str, Any]


class ExperimentOptions(TableOptions):
    """None is required, as a request file may hold it."""

    target: str | None = None  # type: ignore[assignment]
    """For a table: the column to predict. The other columns are the features."""
    family: Family | None = None  # type: ignore[assignment]
    """The model family. For a table, gradient_boosting by default."""
    values: list[float] | None = None
    """The degrees, depths and so on to compare, as in 1,3,9. For a table, the usual ones by default."""
    function: str | None = None
    """Arithmetic in x, such as sin(2*pi*x), in place of a file."""
    noise_sd: float | None = None
    """For a function: the standard deviation of the noise."""
    n_train: int | None = None
    """For a function: the rows in each training sample."""
    low: float | None = None
    """For a function: the smallest x."""
    high: float | None = None
    """For a function: the largest x."""
    design: Literal["uniform", "grid"] | None = None
    """For a function: fresh inputs in every trial, or the same evenly spaced ones."""
    x_test: list[float] | None = None
    """For a function: where the error is measured."""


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
        **{name: ("source", name) for name in ("noise_variance", "best_possible")},
        "holdout": ("source", "holdout", "scheme"),
        **{name: ("source", "holdout", name) for name in ("fraction", "folds", "test_fraction")},
    },
}


def build_request(file: Path | None, chosen: ExperimentOptions, typed: Collection[str]) -> DecompositionRequest:
    """The options that were typed win over a request file, and that over those that are kept."""
    options = chosen.model_dump(exclude_unset=True, exclude_none=True)
    if file is None and "function" in options:
        return _complete({"source": {"kind": "function"}}, options, typed)
    with blaming(name_of(file or STDIN)):
        data = read_bytes(file or STDIN)
        text = data.removeprefix(codecs.BOM_UTF8).lstrip()
        if not text.startswith(b"{") or "target" in typed:
            return _from_table(data, options, typed)
        fields: Fields = parse_json(text)
        source = fields.get("source")
        if not isinstance(source, dict) or source.get("kind") not in list(_BY_SOURCE):
            raise InputError('source: a request needs an object here, whose kind is "function" or "dataset".')
    return _complete(fields, options, typed)


def _from_table(data: bytes, options: Fields, typed: Collection[str]) -> DecompositionRequest:
    from fitdoctor.decomposition.tables import decomposition_request

    if "target" not in options:
        raise InputError("this is not a request in JSON. For a table, name the column to predict with --target.")
    _refuse_stray(typed, TableOptions.model_fields, "a table")
    own = {name: value for name, value in options.items() if name in TableOptions.model_fields}
    return decomposition_request(data, validate(TableOptions, own))[0]


def _complete(fields: Fields, options: Fields, typed: Collection[str]) -> DecompositionRequest:
    kind = fields["source"]["kind"]
    places = _ANY_SOURCE | _BY_SOURCE[kind]
    _refuse_stray(typed, places, f"a {kind} source")
    fields.setdefault("model", {})
    for name, value in options.items():
        if name in places:
            _put(fields, places[name], value, overwrite=name in typed)
    return validate(DecompositionRequest, fields)


def _refuse_stray(typed: Collection[str], used: Collection[str], source: str) -> None:
    if stray := [name for name in typed if name not in used]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to {source}. Remove it.")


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
