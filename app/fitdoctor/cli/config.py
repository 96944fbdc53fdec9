"""Options that are kept in pyproject.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from fitdoctor.cli.flags import is_floor_file, keepable_options
from fitdoctor.options import flat_name
from fitdoctor.schemas.errors import InputError

_WITH_OWN_TABLE = ("compare", "decompose", "floor")
_PICKS_A_PLACE = "a file in a checkout must not choose where {}. Remove it, and use {}"
# Whoever opens a pull request can edit this file.
_REFUSED = {
    "url": _PICKS_A_PLACE.format("your logs and API key are sent", "--url or FITDOCTOR_URL"),
    "output": _PICKS_A_PLACE.format("files are written", "--output"),
    "api_key": "a key does not belong in a checkout. Remove it, and set FITDOCTOR_API_KEY",
    "baseline": "this name is ambiguous. Use best-possible for the noise floor, or target for what is good enough",
}


def kept_options(context: typer.Context, config: Path | None, isolated: bool) -> dict[str, Any]:
    """Diagnose reads [tool.fitdoctor], and each other command a table of its own, as in [tool.fitdoctor.compare]."""
    if isolated:
        if config:
            raise InputError("--config and --isolated contradict each other. Keep one.")
        return {}
    path, table = (config, _required_table(config)) if config else _nearest_table()
    own_tables = {command: table.pop(command, {}) for command in _WITH_OWN_TABLE}
    if (command := context.command.name) in own_tables:
        return _checked(own_tables[command], f"{path}: [tool.fitdoctor.{command}]", keepable_options(context))
    kept = _checked(table, f"{path}: [tool.fitdoctor]", keepable_options(context))
    if path and is_floor_file(kept.get("best_possible")):
        # The same file is meant, whichever folder the command is run in.
        kept["best_possible"] = str(path.parent / kept["best_possible"])
    return kept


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
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML ({error}). Fix it, or pass --isolated.") from None
    table = _as_table(document.get("tool", {}), f"{path}: tool").get("fitdoctor")
    return None if table is None else _as_table(table, f"{path}: tool.fitdoctor")


def _as_table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place} must be a table.")
    return value


def _checked(table: Any, place: str, known: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in _flattened(_as_table(table, place), known):
        if name not in known:
            raise InputError(f"{place} {_key(name)}: {_REFUSED.get(name) or _unknown(name, known)}.")
        if name in options:
            raise InputError(f"{place} {_key(name)}: it is set twice. Keep one.")
        options[name] = value
    return options


def _flattened(table: dict[str, Any], known: list[str], parents: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Keys may also be nested as a request nests them."""
    for key, value in table.items():
        path = (*parents, key.replace("-", "_"))
        if isinstance(value, dict) and flat_name(path) not in known:
            yield from _flattened(value, known, path)
        else:
            yield flat_name(path), value


def _unknown(name: str, known: list[str]) -> str:
    import difflib

    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"unknown key. Did you mean {_key(close[0])}? Rename or remove it"
    return f"unknown key. Remove it; the table takes {', '.join(map(_key, known))}"


def _key(name: str) -> str:
    return name.replace("_", "-")
