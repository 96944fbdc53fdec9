"""Options that are kept in pyproject.toml."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from fitdoctor.cli.flags import keepable_options
from fitdoctor.schemas.errors import InputError

_PICKS_A_PLACE = "a file in a checkout must not choose where {}. Remove it, and use {}"
# Whoever opens a pull request can edit this file.
_REFUSED = {
    "url": _PICKS_A_PLACE.format("your logs and API key are sent", "--url or FITDOCTOR_URL"),
    "output": _PICKS_A_PLACE.format("files are written", "--output"),
    "api_key": "a key does not belong in a checkout. Remove it, and set FITDOCTOR_API_KEY",
    "baseline": "this name is ambiguous. Use best-possible for the noise floor, or target for what is good enough",
}
# Tables that a request nests, and the prefix of their keys as options.
_NESTED = {"context": "", "retention": "retention_"}


def kept_options(context: typer.Context, config: Path | None, isolated: bool) -> dict[str, Any]:
    """Diagnose reads [tool.fitdoctor], and decompose reads [tool.fitdoctor.decompose]."""
    if isolated:
        if config:
            raise InputError("--config and --isolated contradict each other. Keep one.")
        return {}
    path, table = (config, _required_table(config)) if config else _nearest_table()
    decompose = table.pop("decompose", {})
    if context.command.name == "decompose":
        return _checked(decompose, f"{path}: [tool.fitdoctor.decompose]", keepable_options(context))
    return _checked(table, f"{path}: [tool.fitdoctor]", keepable_options(context))


def _nearest_table() -> tuple[Path | None, dict[str, Any]]:
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if path.is_file() and (table := _table(path)) is not None:
            return path, table
        # What lies above a repository belongs to another project.
        if (folder / ".git").exists():
            break
    return None, {}


def _required_table(path: Path) -> dict[str, Any]:
    if (table := _table(path)) is None:
        raise InputError(f"{path} has no [tool.fitdoctor] table. Put the options under that heading.")
    return table


def _table(path: Path) -> dict[str, Any] | None:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML ({error}). Mend it, or pass --isolated.") from None
    table = _as_table(document.get("tool", {}), f"{path}: tool").get("fitdoctor")
    return None if table is None else _as_table(table, f"{path}: tool.fitdoctor")


def _as_table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place} must be a table.")
    return value


def _checked(table: Any, place: str, known: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in _flattened(_as_table(table, place)):
        if name not in known:
            raise InputError(f"{place} {_key(name)}: {_REFUSED.get(name) or _unknown(name, known)}.")
        if name in options:
            raise InputError(f"{place} {_key(name)}: it is set twice. Keep one.")
        options[name] = value
    return options


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key in _NESTED and isinstance(value, dict):
            yield from _flattened(value, _NESTED[key])
        else:
            yield prefix + key.replace("-", "_"), value


def _unknown(name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"unknown key. Did you mean {_key(close[0])}? Rename or remove it"
    return f"unknown key. Remove it; the table takes {', '.join(map(_key, known))}"


def _key(name: str) -> str:
    return name.replace("_", "-")
