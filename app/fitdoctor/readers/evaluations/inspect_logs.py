"""Inspect's logs: JSON, or the zip archive .eval. Only the header and the summaries of the samples are needed."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel

from fitdoctor.readers.evaluations import Sample, Task, parsed, shortfall, unjudged
from fitdoctor.readers.zips import unpack
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.examples import GRADES
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import quoted

_TOOL = "Inspect"
_HEADER, _START, _SUMMARIES = "header.json", "_journal/start.json", "summaries.json"
_JOURNAL = re.compile(r"_journal/summaries/([0-9]{1,9})\.json")
# Correct, partly correct, incorrect and no answer, as Inspect's value_to_float counts them.
_MARKS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_STATES = {"started": "never finished", "cancelled": "was cancelled", "error": "ended in an error"}


class _Score(BaseModel):
    value: Any = None


class _Sample(BaseModel):
    id: int | str
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    error: Any = None


class _Dataset(BaseModel):
    samples: int | None = None
    sample_ids: list[Any] | None = None


class _Config(BaseModel):
    epochs: int | None = None
    limit: Any = None
    sample_id: Any = None


class _Spec(BaseModel):
    task: str
    model: str = ""
    created: str = ""
    run_id: str = ""
    eval_set_id: str | None = None
    task_args: dict[str, Any] = {}
    dataset: _Dataset = _Dataset()
    config: _Config = _Config()


class _Headline(BaseModel):
    scorer: str | None = None
    score: str | None = None


class _EarlyStopping(BaseModel):
    early_stops: list[Any] = []


class _Results(BaseModel):
    total_samples: int = 0
    headline: _Headline | None = None
    early_stopping: _EarlyStopping | None = None


class Log(BaseModel):
    status: str = "started"
    eval: _Spec
    results: _Results | None = None
    invalidated: bool = False
    total_samples: int | None = None
    samples: list[_Sample] | None = None

    @property
    def planned(self) -> int:
        if self.results:
            return self.results.total_samples - len((self.results.early_stopping or _EarlyStopping()).early_stops)
        dataset, config = self.eval.dataset, self.eval.config
        # Only the ids follow --limit and --sample-id.
        whole = 0 if config.limit or config.sample_id else dataset.samples or 0
        return self.total_samples or (len(dataset.sample_ids or ()) or whole) * (config.epochs or 1)


def members(archive: bytes | Path) -> list[bytes]:
    """The header, and then the summaries. A log that was never closed has only a journal."""

    def needed(names: list[str]) -> list[str]:
        journal = sorted(filter(None, map(_JOURNAL.fullmatch, set(names))), key=lambda found: int(found[1]))
        summaries = [_SUMMARIES] if _SUMMARIES in names else [found[0] for found in journal]
        return [name for name in (_HEADER, _START) if name in names][:1] + summaries

    return list(unpack(archive, needed).values())


def read_members(header: bytes = b"", *summaries: bytes) -> Log:
    log = read_log(header)
    log.samples = [sample for part in summaries for sample in parsed(RootModel[list[_Sample]], part, _TOOL).root]
    return log


def read_log(content: Any) -> Log:
    return parsed(Log, content, _TOOL)


def read_folder(files: Mapping[str, bytes]) -> list[Task]:
    """Each model is a version. Of a task that was run again, the latest log counts, even if it failed."""
    logs = []
    for name, data in files.items():
        with blaming(name):
            logs.append(read_log(data))
    logs.sort(key=lambda log: log.eval.created)
    batches = {(log.eval.model, log.eval.task): log.eval.eval_set_id or log.eval.run_id for log in logs}
    # One command may run a task with several arguments, such as subjects.
    latest = {
        (spec.model, spec.task, ", ".join(f"{name}={value}" for name, value in spec.task_args.items())): log
        for log in logs
        if batches[(spec := log.eval).model, spec.task] == (spec.eval_set_id or spec.run_id)
    }
    variants = Counter(key[:2] for key in latest)
    tasks = [
        as_task(log, f"{task} ({arguments})" if variants[model, task] > 1 else task)
        for (model, task, arguments), log in latest.items()
    ]
    if earlier := len(logs) - len(latest):
        why = "Left out the logs of earlier runs of the same tasks and models."
        tasks[-1] = tasks[-1]._replace(notes=[*tasks[-1].notes, Omission("files", earlier, why)])
    return tasks


def as_task(log: Log, task: str = "") -> Task:
    name = f"The evaluation {quoted(log.eval.task)}"
    if not log.samples and log.status == "success":
        raise InputError(f"{name} holds only its totals. Run it without --no-log-samples, and send the whole log.")
    headline = (log.results and log.results.headline) or _Headline()
    first = (headline.scorer, f"{headline.scorer}/{headline.score}")
    samples, unread, read = [], set[str](), set[str]()
    # A sample that was tried again stands in the journal twice.
    for sample in {(sample.id, sample.epoch): sample for sample in log.samples or ()}.values():
        scores = sorted(() if sample.error else _scores(sample), key=lambda item: item[0] not in first)
        unread |= {name for name, score in scores if score is None}
        known = {name: score for name, score in scores if score is not None}
        read |= known.keys()
        samples.append(Sample(str(sample.id), known, sample.metadata or {}))
    notes: list[Note] = [*shortfall(name, len(samples), log.planned), *unjudged(log.eval.task, unread - read)]
    if log.status != "success" or log.invalidated:
        state = "has samples that were invalidated" if log.invalidated else _STATES.get(log.status, "did not succeed")
        notes.append(Omission("runs", 1, f"{name} {state}.", out_of=1))
    return Task(task, log.eval.model, samples, notes)


def _scores(sample: _Sample) -> Iterator[tuple[str, float | None]]:
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer}/{key}", _number(value)) for key, value in score.value.items())
        else:
            yield scorer, _number(score.value)


def _number(value: Any) -> float | None:
    if isinstance(value, str) and (mark := _MARKS.get(value, GRADES.get(value.lower()))) is not None:
        return mark
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
