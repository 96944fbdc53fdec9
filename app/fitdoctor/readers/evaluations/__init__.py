"""Evaluations of language models. Each tool's module gives tasks with scored samples, which become one table."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from fitdoctor.readers.names import plain
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import Examples
from fitdoctor.schemas.limits import MAX_BODY_BYTES, MAX_SERIES
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading

# A longer text is a question or a document, and names no group of examples.
LONGEST_LABEL = 80
# Each is a full column, even if one sample alone has it.
_MOST_FACTS = 100

Model = TypeVar("Model", bound=BaseModel)


class Sample(NamedTuple):
    id: str
    scores: dict[str, float]
    """The one to judge first. Empty for a sample that errored. Higher is better, unless the name is that of a loss."""
    facts: dict[str, Any]


class Task(NamedTuple):
    """What one version did on one task."""

    name: str
    version: str
    samples: list[Sample]
    notes: Sequence[Note] = ()


def parsed(model: type[Model], content: Any, tool: str) -> Model:
    try:
        return model.model_validate_json(content) if isinstance(content, bytes) else model.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = f" at {quoted('.'.join(map(str, fault['loc'])))}" if fault["loc"] else ""
        raise InputError(
            f"This is not as {tool} writes it{place}: {fault['msg']}. Send the whole file, unchanged."
        ) from None


def json_lines(data: bytes) -> tuple[list[Any], list[Note]]:
    """Each line is an example, so one that was cut off is an example lost."""
    lines, records = [line for line in data.splitlines() if line.strip()], []
    for line in lines:
        try:
            records.append(from_json(line))
        except ValueError:
            continue
    lost = len(lines) - len(records)
    why = f"Skipped {count(lost, 'line')} of something other than JSON."
    return records, [Omission("examples", lost, why, out_of=len(lines))] if lost else []


def shortfall(name: str, held: int, planned: int) -> list[Note]:
    why = f"{name} holds {held:,} of the {count(planned, 'sample')} that it planned."
    return [Omission("examples", planned - held, why, out_of=planned)] if held < planned else []


def unjudged(task: str, metrics: Iterable[str]) -> list[Note]:
    names = sorted(set(metrics))
    why = f"Left out {listed(names)}{f' of {quoted(task)}' if task else ''}, for lack of one number for each example."
    return [Omission("metrics", len(names), why)] if names else []


def as_reading(tasks: list[Task], format: str, options: FileOptions) -> Reading:
    """The tasks come in the order of their versions, oldest first."""
    notes = list(dict.fromkeys(note for task in tasks for note in task.notes))
    mains = _main_scores(tasks, options, notes)
    if apart := [task for task in tasks if task.name not in mains]:
        names = listed(dict.fromkeys(task.name for task in apart))
        why = f"Left out {names}, whose scores cannot be averaged with the others. Send such a task's file by itself."
        notes.append(Omission("examples", sum(len(task.samples) for task in apart), why))
    rows = [(task, sample) for task in tasks if task.name in mains for sample in task.samples]
    others = list(dict.fromkeys(name for task, sample in rows for name in sample.scores if name != mains[task.name]))
    if len(others) > MAX_SERIES or len(rows) * len(others) > MAX_BODY_BYTES:
        raise InputError(f"There are {len(others):,} further scores, which is too many. Send fewer tasks or scorers.")
    fields: dict[str, Any] = {
        "score": [sample.scores.get(mains[task.name]) for task, sample in rows],
        "other_scores": {
            name: [None if name == mains[task.name] else sample.scores.get(name) for task, sample in rows]
            for name in others
        },
        "example_id": [f"{task.name}/{sample.id}" if task.name else sample.id for task, sample in rows],
        "columns": _columns([sample.facts for _, sample in rows]),
    }
    if len(mains) > 1:
        fields["columns"]["task"] = [task.name for task, _ in rows]
    if len({task.version for task in tasks}) > 1:
        fields["version"] = [task.version for task, _ in rows]
    judged = list(dict.fromkeys(filter(None, mains.values())))
    if len(judged) == 1 and (metric := find_metric(judged[0])) and not metric.counts_answers:
        fields["metric"] = metric.name
    notes.insert(0, f"Took one row per example, with {listed(judged)} as the score.")
    # A metric that named one of the scores has done its work.
    options = options.model_copy(update={"metric": None}) if options.metric in judged else options
    return Reading.of(options.applied_to(Examples, fields, notes), format, notes)


def _main_scores(tasks: list[Task], options: FileOptions, notes: list[Note]) -> dict[str, str]:
    """The score to judge in each task that can share a mean with the others; "" where every sample errored."""
    scores: dict[str, dict[str, list[float]]] = {task.name: {} for task in tasks}
    for task in tasks:
        # A sample that lacks the first score must not make the second one the first.
        for sample in sorted(task.samples, key=lambda sample: -len(sample.scores)):
            for name, score in sample.scores.items():
                scores[task.name].setdefault(name, []).append(score)
    every = list(dict.fromkeys(name for own in scores.values() for name in own))
    if not every:
        causes = " ".join(note.why for note in notes if isinstance(note, Omission))
        raise InputError(f"No example of this evaluation has a score. {causes or 'Each errored, or had no check.'}")
    if asked := _asked(every, options):
        return {task: asked for task, own in scores.items() if asked in own or not own}
    mains = {task: next(iter(own), "") for task, own in scores.items()}
    rates = [task for task, main in mains.items() if main and _is_rate(main, scores[task][main])]
    first = mains[rates[0]] if rates else every[0]
    return {task: main for task, main in mains.items() if task in rates or main in (first, "")}


def _asked(names: list[str], options: FileOptions) -> str | None:
    if not (asked := options.score_column or options.metric):
        return None
    metric = find_metric(asked)
    found = [name for name in names if plain(name) == plain(asked)]
    if not found and not options.score_column and metric:
        if metric.counts_answers:
            return None
        found = [name for name in names if find_metric(name) == metric]
    if not found:
        option = "score_column" if options.score_column else "metric"
        raise InputError(f"{option}: no score is named {quoted(asked)}. Choose one of {listed(names)}.")
    return asked if asked in found else found[0]


def _is_rate(name: str, scores: list[float]) -> bool:
    metric = find_metric(name)
    return (not metric or metric.higher_is_better) and all(0 <= score <= 1 or math.isnan(score) for score in scores)


def _columns(facts: list[dict[str, Any]]) -> dict[str, list[Any]]:
    columns = {}
    for name, _ in Counter(name for own in facts for name in own).most_common(_MOST_FACTS):
        cells = [own.get(name) for own in facts]
        is_short = not any(isinstance(cell, dict | list) or len(str(cell)) > LONGEST_LABEL for cell in cells)
        if is_short and name.strip() and len(name) <= LONGEST_LABEL:
            columns[name] = cells
    return columns
