"""From the bytes of a diagnosis request to those of its answer. These run on the event loop or in the pool."""

from typing import NamedTuple

from fitdoctor.api.formats import write
from fitdoctor.api.uploads import by_name, find_uploads
from fitdoctor.diagnosis import diagnose
from fitdoctor.logs import diagnose_log, diagnose_logs
from fitdoctor.options import Pairs, decode
from fitdoctor.reports import Format
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.errors import parse_json, validate
from fitdoctor.schemas.examples import Examples
from fitdoctor.schemas.observations import OBSERVATIONS, Observation
from fitdoctor.schemas.reading import FileOptions

# What each JSON route takes.
REQUEST_TYPES: dict[Kind, type[Observation]] = {**OBSERVATIONS, Examples.kind: Examples}


class Answer(NamedTuple):
    document: bytes
    passed: bool


def answer_json(body: bytes, kind: Kind, format: Format, verbose: bool = False) -> Answer:
    diagnosis = diagnose(validate(REQUEST_TYPES[kind], parse_json(body)))
    return Answer(write(diagnosis, format, verbose=verbose), diagnosis.gate.passed)


def answer_file(body: bytes, content_type: str, query: Pairs, format: Format, verbose: bool = False) -> Answer:
    logs, fields = find_uploads(body, content_type, ["best_possible"])
    options = decode(FileOptions, query + fields)
    diagnosis = diagnose_log(logs[0].data, options) if len(logs) == 1 else diagnose_logs(by_name(logs), options)
    return Answer(write(diagnosis, format, logs[-1].filename or "", verbose), diagnosis.gate.passed)
