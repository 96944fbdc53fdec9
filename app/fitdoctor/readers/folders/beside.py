"""The files of settings that lie beside a log. They travel only as a summary, which is named after that log."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from posixpath import basename, dirname
from typing import Any

from fitdoctor.readers.settings import Settings, harmless, printed_settings, settings_of
from fitdoctor.readers.table import Table
from fitdoctor.schemas.ordering import natural_order
from fitdoctor.schemas.quoting import listed

SUMMARY = ".fitdoctor-settings"
# A log that was named by itself is packed under this name, and read as if it had come alone.
LONE_LOG = ".log"
# A config.json may list thousands of labels. YAML is a hundred times slower to read.
MAX_SETTINGS_BYTES, _MAX_YAML_BYTES = 2**22, 2**16

_FILE = re.compile(
    r"(?P<home>.*?)(?:(?:^|/)(?P<checkpoint>checkpoint-\d+|\.hydra))?(?:^|/)"
    r"(?:README\.md|(?:[\w-]*[_-])?(?:config|cfg|h?params|hyperparameters|args|opt)\.(?:ya?ml|json))"
)
_MLFLOW_PARAMETER = re.compile(r"(?P<home>.*?)(?:^|/)params/(?P<key>.+)")


class Neighbours:
    """The files of settings among these paths, by the folder that they speak for."""

    def __init__(self, paths: Iterable[str], load: Callable[[str], bytes] = lambda _: b"") -> None:
        every = {path for path in paths if not path.endswith("/")}
        self._load, self._read = load, cache(self._read_file)
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        self._parameters: defaultdict[str, dict[str, str]] = defaultdict(dict)
        likely = (path for path in every if path.endswith((".md", ".yaml", ".yml", ".json")) or "params/" in path)
        for path in sorted(likely, key=natural_order):
            if (found := _MLFLOW_PARAMETER.fullmatch(path)) and f"{found['home']}/meta.yaml".lstrip("/") in every:
                self._parameters[found["home"]][found["key"]] = path
            elif found := _FILE.fullmatch(path):
                own = self._files[found["home"]]
                # Each checkpoint repeats the files of the one before.
                twin = (p for p in own if found["checkpoint"] and basename(p) == basename(path) and "checkpoint-" in p)
                if earlier := next(twin, None):
                    own.remove(earlier)
                own.append(path)

    def paths(self) -> list[str]:
        return [path for own in (*self._files.values(), *map(dict.values, self._parameters.values())) for path in own]

    def summary(self, log: str) -> bytes:
        """Empty if there is nothing to say. The nearer file has the last word."""
        folder = dirname(log)
        parameters = {key: self._load(p).decode(errors="replace") for key, p in self._parameters[folder].items()}
        near = [path for home in dict.fromkeys((folder, dirname(folder))) for path in self._files[home] if path != log]
        found = settings_of(parameters)
        for path in near:
            found |= {name: value for name, value in (self._read(path) or {}).items() if name not in found}
        return summarise(found, [basename(path) for path in near if self._read(path) is None])

    def _read_file(self, path: str) -> Settings | None:
        data = self._load(path)
        if path.endswith(".md") or not data.strip():
            return printed_settings(data)
        document = _parse(data) if path.endswith(".json") else _parse_yaml(data)
        return settings_of(document) if isinstance(document, dict) else None


def summarise(settings: Settings, unread: list[str]) -> bytes:
    return json.dumps({"settings": settings, "unread": unread}).encode() if settings or unread else b""


def summarised(summary: bytes) -> tuple[Settings, list[str]]:
    """The settings, and the files that could not be read."""
    match _parse(summary):
        case {"settings": dict(settings), "unread": list(unread)}:
            return harmless(settings), list(map(str, unread))
    return {}, []


def add_summary(table: Table, summary: bytes) -> None:
    settings, unread = summarised(summary)
    table.settings = settings | table.settings
    if unread:
        table.repairs.append(
            f"Did not read the settings in {listed(unread)}. They must be a short, valid mapping in JSON or YAML, "
            "and YAML needs `pip install pyyaml`."
        )


def _parse(data: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(data)


def _parse_yaml(data: bytes) -> Any:
    """BaseLoader builds only text, lists and mappings, and passes over the tags of Python objects."""
    with suppress(ImportError):
        import yaml

        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            return yaml.load(data, yaml.BaseLoader) if len(data) <= _MAX_YAML_BYTES else None
