"""How the name of a file, a run or a column says which seed or fold it is, and which part of it tells runs apart."""

import re
from collections.abc import Iterable

_WORDS = "seed|k?fold|split|repeat|rep"
_NUMBERED = re.compile(rf"(?<![a-z])({_WORDS})[\W_]?(\d+)", re.IGNORECASE)
_COLUMN = re.compile(
    rf"(?:random|run|cv)?(?:{_WORDS})(?:id|idx|number|no)?|randomstate|repetition|replica(?:te)?", re.IGNORECASE
)
# These number the pieces of one run, and only one of them need hold its scores.
_NUMBER = re.compile(
    r"((?:rank|worker|node|gpu|proc|process|part|shard|checkpoint|ckpt|epoch|step|iter)[\W_]?\d+)|\d+", re.IGNORECASE
)


def seed_in(name: str) -> str:
    """Such as "fold 2", or nothing."""
    return " ".join(f"{word.lower()} {number}" for word, number in _NUMBERED.findall(name))


def without_seed(name: str, mark: str = r"\1*") -> str:
    """What the repeats of one run share: "seed3.csv" becomes "seed*.csv"."""
    return _NUMBERED.sub(mark, name)


def without_numbers(path: str) -> str:
    """What numbered runs share, whatever they are called."""
    return _NUMBER.sub(lambda found: found[1] or "#", path)


def names_seeds(name: str) -> bool:
    """Whether a column or a heading of this name counts seeds or folds."""
    return bool(_COLUMN.fullmatch(re.sub(r"[\W_]", "", name)))


def is_fold(name: str) -> bool:
    """Folds of two runs hold the same rows, and so can be paired. Seeds cannot."""
    return "fold" in seed_in(name)


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Without the folders that all start with, and the parts that all end with, unless two would then be alike."""
    parts = {path: path.split("/") for path in paths}
    for end in (0, -1) if len(parts) > 1 else ():
        while all(len(own) > 1 for own in parts.values()) and len({_kind(own[end]) for own in parts.values()}) == 1:
            shorter = {path: own[:-1] if end else own[1:] for path, own in parts.items()}
            if len(set(map(tuple, shorter.values()))) < len(parts):
                break
            parts = shorter
    return {path: "/".join(own) for path, own in parts.items()}


def _kind(part: str) -> str:
    return re.sub(r"^checkpoint-\d+$", "checkpoint", part)
