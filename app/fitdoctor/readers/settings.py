"""A run's hyperparameters, from a configuration or from text. They may be sent on, so little of the user's is kept."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from fitdoctor.schemas.log import Setting
from fitdoctor.schemas.setting_names import role_of

Settings = dict[str, Setting]

# People choose a few dozen settings at most. A longer list is a library's defaults, as is any with one of these keys.
_MOST_CHOSEN, _LIBRARY_KEYS = 40, ("transformers_version", "peft_type")
# Aliases let a small YAML file unfold without end. A tracker's record of a Trainer has some 300 entries.
_MOST_ENTRIES, _DEEPEST = 5_000, 6
# Settings stand at the start of a text. A card's front matter may list the scores of many data sets.
_HEAD_BYTES = 2**18
# These hold labels, or a tracker's notes on the machine.
_NO_SETTINGS = ("label2id", "id2label", "_wandb")
_NAME = re.compile(r"\w[\w.-]{0,79}")
_PRIVATE = re.compile(r"secret|passw|(?:^|[._-])(?:token|key|pin|id)$", re.IGNORECASE)
_FIRST_WORD = re.compile(r"(?:Use (?:OptimizerNames\.)?)?(Native AMP|[\w.+-]{1,80})")
_WORDS = {"true": True, "false": False, "none": None, "null": None}

_CARD_LIST = re.compile(r"hyperparameters were used during training:\s*+((?:- [^\n]*+\n?)++)")
_CARD_ITEM = re.compile(r"^- (\w+): ([^\n]+)", re.MULTILINE)
_BASE_MODEL = re.compile(r"is a fine-tuned version of \[?([^\]\s]++)|^base_model:\s++(?:- )?(\S++)(?<!:)", re.MULTILINE)
_PEFT_CARD = re.compile(r"^(?:library_name: peft|- PEFT \d)", re.MULTILINE)
# argparse's, and the line that Ultralytics starts with.
_ARGUMENTS = re.compile(r"(?:Namespace\(|engine[/\\]trainer: )([^\n]++)")
_ARGUMENT = re.compile(r"""(?<!\w)(\w++)=('[^']*'|"[^"]*"|[^,)]*)""")


def settings_of(document: Mapping[Any, Any]) -> Settings:
    """Those that have a role, and the numbers and flags of a configuration that the user wrote."""
    flat = dict(entry for entry in islice(_entries(document, ()), _MOST_ENTRIES) if entry)
    if {"lr0", "imgsz", "model"} <= flat.keys():
        _as_ultralytics_takes(flat)
    is_chosen = len(flat) <= _MOST_CHOSEN and not any(key in flat for key in _LIBRARY_KEYS)
    found = harmless({name: value for name, value in flat.items() if is_chosen or role_of(name)})
    # Trainers list LoRA's defaults even where it is off.
    if any(role_of(name) == "adapter" and value in (False, "full", "freeze") for name, value in found.items()):
        return {name: value for name, value in found.items() if "lora_" not in name}
    return found


def harmless(settings: Mapping[str, Any]) -> Settings:
    values = ((name, _value(name, value)) for name, value in settings.items() if _NAME.fullmatch(name))
    return {name: value for name, value in values if value is not None and (role_of(name) or not _PRIVATE.search(name))}


def printed_settings(data: bytes) -> Settings:
    """From a model card, or from the arguments that a program printed last."""
    text = data[:_HEAD_BYTES].decode(errors="replace").replace("\r\n", "\n")
    pairs = _ARGUMENT.findall("".join(_ARGUMENTS.findall(text)[-1:]))
    found = settings_of({name: value.strip("'\"") for name, value in pairs})
    card = dict(_CARD_ITEM.findall("".join(_CARD_LIST.findall(text)[-1:])))
    card |= {"base_model": (base[1] or base[2]).strip("'\".")} if (base := _BASE_MODEL.search(text)) else {}
    # A card does not say which kind of adapter it is.
    return found | harmless(card | ({"peft_type": "PEFT"} if _PEFT_CARD.search(text) else {}))


def _entries(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any] | None]:
    """None for each branch, so that a bound on the entries is one on the work."""
    if not isinstance(value, Mapping):
        yield ".".join(path), value
        return
    yield None
    # W&B wraps each setting.
    if path and "value" in value and value.keys() <= {"value", "desc"}:
        value = value["value"]
        if not isinstance(value, Mapping):
            yield ".".join(path), value
            return
    for key, inner in value.items() if len(path) < _DEEPEST else ():
        yield from () if key in _NO_SETTINGS else _entries(inner, (*path, str(key).replace("/", ".")))


def _as_ultralytics_takes(flat: dict[str, Any]) -> None:
    """`pretrained` is true by default, though a model that is built from YAML has weights only if it names them."""
    weights = [flat.pop("model"), flat.pop("pretrained", None)]
    if str(weights[1]).lower() != "false":
        flat["base_model"] = next((name for name in weights[::-1] if str(name).endswith(".pt")), None)
    if flat.get("optimizer") == "auto":
        del flat["lr0"]


def _value(name: str, value: Any) -> Setting:
    role = role_of(name)
    if role == "task" and isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, str):
        text = value.strip()
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        with suppress(ValueError):
            return _value(name, int(text) if text.lstrip("-").isdigit() else float(text))
        # Of a path or an address, only the last part.
        last = re.split(r"[/\\]", text.partition("?")[0].rstrip("/\\"))[-1].lstrip("['")
        return word[1] if role and (word := _FIRST_WORD.match(last)) else None
    return value if isinstance(value, int | float) and abs(value) < 2**63 else None
