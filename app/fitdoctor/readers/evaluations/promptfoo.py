"""What `promptfoo eval --output` writes: JSON, JSON Lines or CSV. Each prompt with each provider is a version."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic_core import from_json, to_json

from fitdoctor.readers.evaluations import LONGEST_LABEL, Sample, Task, parsed, shortfall
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import distinct_names

# promptfoo's ResultFailureReason.
_FAILED, _ERRORED = 1, 2
_UNCHECKED = "No assertions"
_MARKS = ["Status", "Score", "Named Scores"]
_HEADING = re.compile(r"\[(.*?)\] (.*)", re.DOTALL)


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Labelled(_Model):
    id: str | None = None
    label: str | None = None


class _Test(_Model):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    checks: Any = Field(None, alias="assert")


class _Result(_Model):
    success: bool
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    failure_reason: int | None = None
    grading_result: dict[str, Any] | None = None
    prompt: _Labelled = _Labelled()
    provider: _Labelled = _Labelled()
    prompt_idx: int = 0
    test_idx: int = 0
    test_case: _Test = _Test()
    vars: dict[str, Any] | None = None

    @property
    def scores(self) -> dict[str, float]:
        is_graded = self.success or self.failure_reason == _FAILED or self.grading_result
        if not is_graded or self.failure_reason == _ERRORED or (self.grading_result or {}).get("reason") == _UNCHECKED:
            return {}
        scores = {"pass": float(self.success), "score": self.score}
        scores |= {f"named {name}" if name in scores else name: own for name, own in (self.named_scores or {}).items()}
        return {name: score for name, score in scores.items() if score is not None}

    @property
    def variables(self) -> dict[str, Any]:
        """Without those that promptfoo adds as it runs."""
        given = self.test_case.vars or self.vars or {}
        return {name: value for name, value in given.items() if not name.startswith(("_", "sessionId"))}


class _Stats(_Model):
    successes: int = 0
    failures: int = 0
    errors: int = 0
    duration_ms: float | None = None
    """Set only when the evaluation has ended."""


class _Summary(_Model):
    results: list[_Result]
    stats: _Stats = _Stats()


def read_document(document: dict[str, Any]) -> list[Task]:
    summary = parsed(_Summary, document if "stats" in document else document["results"], "promptfoo")
    results, stats = summary.results, summary.stats
    notes = shortfall("The evaluation", len(results), stats.successes + stats.failures + stats.errors)
    tests = config.get("tests") if isinstance(config := document.get("config"), dict) else None
    ran = max(Counter(result.prompt_idx for result in results).values(), default=0)
    if not notes and isinstance(tests, list) and ran < len(tests):
        # Options such as --filter-first-n leave no trace, so only an evaluation that never ended has lost tests.
        why = f"The evaluation ran {ran:,} of the {len(tests):,} tests in its configuration."
        notes.append(Omission("examples", len(tests) - ran, why, out_of=len(tests) * (stats.duration_ms is None)))
    return _tasks(results, notes)


def read_lines(records: list[Any], notes: list[Note]) -> list[Task]:
    return _tasks(parsed(_Summary, {"results": records}, "promptfoo").results, notes)


def read_table(lines: Iterable[str]) -> list[Task]:
    try:
        header, *rows = filter(None, csv.reader(lines))
    except csv.Error as error:
        raise InputError(f"This is not a readable table ({error}). Have promptfoo write JSON instead.") from None
    starts = [place for place in range(len(header)) if header[place + 1 : place + 4] == _MARKS]
    results = [result for number, row in enumerate(rows) for result in _in_row(number, header, row, starts)]
    return read_lines(results, [])


def _in_row(number: int, header: list[str], row: list[str], starts: list[int]) -> Iterator[dict[str, Any]]:
    """The variables come first, and then the same few columns for each version."""
    variables = dict(zip(header[: min(starts, default=0)], row, strict=False))
    description = variables.pop("Description", None)
    for place, (start, end) in enumerate(pairwise([*starts, len(header)])):
        cells = dict(zip(header[start + 1 : end], row[start + 1 : end], strict=False))
        # A version has a blank status in a test that is not meant for it, and none in a row that was cut off.
        if (status := cells.get("Status") if len(row) == len(header) else "ERROR") == "":
            continue
        named = _HEADING.fullmatch(header[start])
        yield {
            "success": status == "PASS",
            "failureReason": {"PASS": 0, "FAIL": _FAILED}.get(status or "", _ERRORED),
            "score": cells.get("Score") or None,
            "namedScores": _value(cells.get("Named Scores", "")) if status != "ERROR" else None,
            "gradingResult": {"reason": cells.get("Grader Reason")},
            "provider": {"id": named and named[1]},
            "prompt": {"label": named[2] if named else header[start]},
            "promptIdx": place,
            "testIdx": number,
            "testCase": {"description": description, "vars": {name: _value(cell) for name, cell in variables.items()}},
        }


def _value(cell: str) -> Any:
    """promptfoo writes as JSON whatever is not text."""
    with suppress(ValueError):
        if not isinstance(value := from_json(cell), str) and to_json(value).decode() == cell:
            return value
    return cell or None


def _tasks(results: list[_Result], notes: list[Note]) -> list[Task]:
    results = sorted(results, key=lambda result: (result.prompt_idx, result.test_idx))
    samples: defaultdict[tuple[int, str, str], list[Sample]] = defaultdict(list)
    for result, name in zip(results, _ids(results), strict=True):
        version = result.prompt_idx, result.provider.label or result.provider.id or "", result.prompt.label or ""
        samples[version].append(Sample(name, result.scores, result.variables | (result.test_case.metadata or {})))
    differing = [place for place in (1, 2) if len({version[place] for version in samples}) > 1] or [1]
    named = distinct_names(
        (_short(": ".join(str(key[place]) for place in differing)), own) for key, own in samples.items()
    )
    return [Task("", version, own, notes) for version, own in named.items()] or [Task("", "", [], notes)]


def _ids(results: list[_Result]) -> Iterator[str]:
    """A test is known by its variables, because its number moves when one is added, and differs for each repeat."""
    written = [
        {
            name: value if isinstance(value, str) else to_json(value).decode()
            for name, value in result.variables.items()
            if value not in (None, "")
        }
        for result in results
    ]
    # What all tests share, such as a system prompt, may be the very thing that was changed.
    shared = {
        item
        for item, times in Counter(item for own in written for item in own.items()).items()
        if times == len(results)
    }
    checks: defaultdict[str, dict[bytes, int]] = defaultdict(dict)
    for result, own in zip(results, written, strict=True):
        pairs = [f"{name}={value}" for name, value in sorted(own.items() - shared)]
        name = ", ".join(filter(None, [result.test_case.description, *pairs])) or f"test {result.test_idx + 1}"
        place = checks[name].setdefault(to_json(result.test_case.checks), len(checks[name]) + 1)
        yield _short(name if place == 1 else f"{name} ({place})")


def _short(text: str) -> str:
    """Texts that differ stay different."""
    line = " ".join(text[:LONGEST_LABEL].split())
    return text if line == text else f"{line}… {crc32(text.encode()):08x}"
