"""What was seen and not judged. None of it may count toward a pass."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from fitdoctor.schemas.base import Frozen

What = Literal["runs", "folds", "files", "trials", "lines", "rows", "points", "examples", "metrics"]

# A tenth of the examples can turn any comparison, if they are the hard ones.
_TOO_MUCH = 0.1
# A warning has room for this many.
_MOST_TOLD = 5


class LeftOut(Frozen):
    """Something that was seen and not judged."""

    what: What
    count: int
    why: str


class Omission(NamedTuple):
    what: What
    number: int
    why: str
    """A whole sentence, such as "Skipped 3 rows with more values than the header has names."."""
    out_of: int = 0
    """How many were to be judged, these among them. 0 where these were never meant to be, as a row of totals is not."""

    @property
    def is_too_much(self) -> bool:
        """Whether the rest cannot stand for the whole. One lost run always is, and one lost line never."""
        if self.what in ("runs", "metrics"):
            return self.out_of > 0
        return self.number >= _TOO_MUCH * self.out_of > 0 and (self.number > 1 or self.what == "folds")

    @property
    def public(self) -> LeftOut:
        return LeftOut(what=self.what, count=self.number, why=self.why)


Note = str | Omission
"""Something that was done while reading, in a sentence."""


def sentences(notes: Iterable[Note]) -> list[str]:
    return [note if isinstance(note, str) else note.why for note in notes]


def omissions(notes: Iterable[Note]) -> list[Omission]:
    return [note for note in notes if isinstance(note, Omission)]


def of_several(own: Mapping[str, Sequence[Omission]]) -> list[Omission]:
    """Those of several runs, by name. What all of them share is told once."""
    if not any(own.values()):
        return []
    shared = set.intersection(*map(set, own.values()))
    told = (
        each if each in shared else each._replace(why=f"In {name}: {each.why}") for name in own for each in own[name]
    )
    return list(dict.fromkeys(told))


def what_is_missing(left_out: Iterable[Omission]) -> str:
    """The warning for those that leave too little to judge by, if there are any."""
    missing = [each.why for each in left_out if each.is_too_much][:_MOST_TOLD]
    return " ".join([*missing, "What is left cannot stand for the whole."]) if missing else ""
