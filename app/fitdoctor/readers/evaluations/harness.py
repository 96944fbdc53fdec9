"""What lm-evaluation-harness writes: the samples of each task, and results that say how many there should be."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from posixpath import dirname
from statistics import fmean
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json, to_json

from fitdoctor.readers.evaluations import LONGEST_LABEL, Sample, Task, json_lines, parsed, shortfall, unjudged
from fitdoctor.readers.example_names import HARNESS_FILE
from fitdoctor.readers.names import words
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import quoted

_TOOL = "lm-evaluation-harness"
_NO_SAMPLES = (
    f"These results of {_TOOL} hold only each task's totals. Run it with --log_samples, and send the folder of "
    "--output_path, or one of the files samples_*.jsonl in it."
)
_NO_METRICS = ("target", "arguments", "resps", "filtered_resps", "doc_hash", "prompt_hash", "target_hash")
# Each is a text's log-likelihood with its length, so they rise and fall together. The first stands for all.
_PER_LENGTH = ("word_perplexity", "byte_perplexity", "bits_per_byte")
_RIGHT_OR_WRONG = frozenset({"acc", "match", "em", "pass"})


class _Line(BaseModel):
    model_config = ConfigDict(extra="allow")

    doc_id: int | str
    doc: dict[str, Any] = {}
    filter: str | None = None
    metrics: list[str] | None = None

    @property
    def values(self) -> dict[str, Any]:
        """Older versions do not list the metrics."""
        rest = self.model_extra or {}
        return {name: rest.get(name) for name in self.metrics or rest if name not in _NO_METRICS}


class _Count(BaseModel):
    effective: int


class _Results(BaseModel):
    counts: dict[str, _Count] = Field({}, alias="n-samples")
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    samples: dict[str, list[Any]] | None = None
    """Where Python's simple_evaluate was saved whole."""


def without_prompts(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The prompts, answers and documents are nearly all of a file of samples, and would take it past the limit."""
    for line in lines:
        with suppress(ValueError):
            if isinstance(record := from_json(line), dict) and isinstance(doc := record.get("doc"), dict):
                short: dict[str, Any] = {
                    name: value if len(str(value)) <= LONGEST_LABEL else [] for name, value in doc.items()
                }
                line = to_json(record | {"doc": short, "arguments": [], "resps": [], "filtered_resps": []}) + b"\n"
        yield line


def read_results(document: Any) -> list[Task]:
    results = parsed(_Results, document, _TOOL)
    if not results.samples:
        raise InputError(_NO_SAMPLES)
    return [read_samples(results.samples.get(name, []), [], name, results) for name in results.counts | results.samples]


def read_folder(files: Mapping[str, bytes]) -> list[Task]:
    """Each model has a folder. Of a task that was run again, the latest run counts, even if it left no samples."""
    latest: dict[tuple[str, str], str] = {}
    results: dict[tuple[str, str], _Results] = {}
    samples: dict[tuple[str, str, str], bytes] = {}
    for found in sorted(filter(None, map(HARNESS_FILE.fullmatch, files)), key=lambda found: found["time"]):
        folder, time = dirname(found[0]), found["time"]
        if found["task"]:
            samples[folder, time, found["task"]] = files[found[0]]
        else:
            results[folder, time] = parsed(_Results, files[found[0]], _TOOL)
        latest |= {
            (folder, name): time for name in ([found["task"]] if found["task"] else results[folder, time].counts)
        }
    if not any((folder, time, name) in samples for (folder, name), time in latest.items()):
        raise InputError(_NO_SAMPLES)
    tasks = []
    for (folder, name), time in sorted(latest.items(), key=lambda item: (item[1], item[0])):
        records, notes = json_lines(samples.pop((folder, time, name), b""))
        tasks.append(read_samples(records, notes, name, results.get((folder, time)))._replace(version=folder or "."))
    if samples:
        why = "Left out the samples of earlier runs of the same tasks."
        tasks[-1] = tasks[-1]._replace(notes=[*tasks[-1].notes, Omission("files", len(samples), why)])
    return tasks


def read_samples(records: list[Any], notes: list[Note], task: str = "", results: _Results | None = None) -> Task:
    """A document has one line for each filter, and each filter gives scores of its own."""
    results = results or _Results.model_validate({})
    lines = [parsed(_Line, record, _TOOL) for record in records]
    seen: Counter[int | str] = Counter()
    for line in lines:
        seen[line.doc_id] += 1
        line.filter = line.filter or f"filter {seen[line.doc_id]}"
    has_filters = len({line.filter for line in lines}) > 1
    lengths = [pair[1] for line in lines if (pair := _likelihood_and_length(line.values))]
    length, directions = fmean(lengths or [1]) or 1, results.higher_is_better.get(task, {})
    samples: dict[int | str, Sample] = {}
    unread: set[str] = set()
    for line in lines:
        sample = samples.setdefault(line.doc_id, Sample(str(line.doc_id), {}, line.doc))
        for name, score in sorted(_scores(line.values, length, directions), key=lambda item: _rank(item[0])):
            if score is None:
                unread.add(name)
            else:
                sample.scores[f"{name},{line.filter}" if has_filters else name] = score
    if planned := results.counts.get(task):
        notes = shortfall(f"The task {quoted(task)}", len(samples), planned.effective) or notes
    return Task(task, "", list(samples.values()), [*notes, *unjudged(task, unread)])


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not abs(value) > MAX_MAGNITUDE


def _pair(value: Any) -> list[float] | None:
    return value if isinstance(value, list) and len(value) == 2 and all(map(_is_number, value)) else None


def _likelihood_and_length(values: dict[str, Any]) -> list[float] | None:
    return next(filter(None, (_pair(values.get(name)) for name in _PER_LENGTH)), None)


def _scores(
    values: dict[str, Any], length: float, directions: dict[str, bool | None]
) -> Iterator[tuple[str, float | None]]:
    """The harness keeps what it needs for each metric's total, which is not always the document's score."""
    if pair := _likelihood_and_length(values):
        # Over the mean length, so that the mean is the logarithm of the harness's perplexity.
        yield "log_loss", -pair[0] / length
    if "acc" not in values and (pair := _pair(values.get("mcc")) or _pair(values.get("f1"))):
        yield "acc", float(pair[0] == pair[1])
    for name, value in values.items():
        if not _is_number(value):
            if name not in _PER_LENGTH:
                yield name, None
        elif name == "perplexity":
            yield "log_loss", -value
        elif directions.get(name) is False and not find_metric(name):
            yield f"neg_{name}", -value
        else:
            yield name, float(value)


def _rank(name: str) -> bool:
    return _RIGHT_OR_WRONG.isdisjoint(words(name))
