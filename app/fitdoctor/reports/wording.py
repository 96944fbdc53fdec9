"""The words that every report shares. All of it is plain text, which each format escapes."""

import re
from typing import Literal

from fitdoctor.schemas.codes import Trend, Verdict
from fitdoctor.schemas.diagnosis import Diagnosis, Gate, Position
from fitdoctor.schemas.numerals import position

Tone = Literal["good", "bad", "unsure"]

VERDICTS: dict[Verdict, str] = {
    "underfitting": "Underfitting",
    "overfitting": "Overfitting",
    "both": "Underfitting and overfitting",
    "good_fit": "Good fit",
    "diverged": "Diverged",
    "inconclusive": "Inconclusive",
}

TRENDS: dict[Trend, str] = {
    "turned_up": "past its best",
    "improving": "still improving",
    "plateau": "levelled off",
    "diverged": "diverged",
    "too_short": "too short to tell",
}

# A search over a pipeline labels each candidate with whole lines of parameters, which are not worth repeating.
LONG_LABEL = 60

# Controls, line separators, marks that reorder the text around them, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners obey ##[error], ##vso[...] and ##teamcity[...] anywhere in a line that a job prints.
_RUNNER_COMMAND = re.compile(r"##(?=[a-z]*\[)", re.IGNORECASE)


def printable(text: str) -> str:
    r"""One line, with whatever could steer a terminal or a CI runner, or break XML, spelled out, as in \x1b."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return _RUNNER_COMMAND.sub(r"#\\x23", text)


def axis_name(diagnosis: Diagnosis) -> str:
    """What x counts in a curve or a sweep."""
    return diagnosis.parameter or "size"


def at(diagnosis: Diagnosis, x: Position) -> str:
    """Such as "at epoch 29". A label that names its own parameters, as in "C=1, gamma=2", needs no name before it."""
    if x is None and diagnosis.kind != "sweep":
        return ""
    if isinstance(x, str) and len(x) > LONG_LABEL:
        return "at the best setting" if diagnosis.best and x == diagnosis.best.x else "at the marked setting"
    return f"at {x}" if isinstance(x, str) and "=" in x else f"at {axis_name(diagnosis)} {position(x)}"


def chance(probability: float) -> str:
    """Never 0% or 100%, which no forecast can claim."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def gate_line(gate: Gate) -> str:
    return "Gate passed" if gate.passed else f"Gate failed: {', '.join(gate.reasons)}"


def tone(verdict: Verdict, gate: Gate) -> Tone:
    if not gate.passed:
        return "bad"
    return "good" if verdict == "good_fit" else "unsure"
