"""From the bytes of a diagnosis request to those of its answer. These run on the event loop or in the pool."""

from typing import NamedTuple

from fitdoctor.api.formats import write
from fitdoctor.api.uploads import find_upload
from fitdoctor.diagnosis import diagnose
from fitdoctor.logs import diagnose_log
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


def answer_json(body: bytes, kind: Kind, format: Format) -> Answer:
    diagnosis = diagnose(validate(REQUEST_TYPES[kind], parse_json(body)))
    return Answer(write(diagnosis, format), diagnosis.gate.passed)


def answer_file(body: bytes, content_type: str, query: Pairs, format: Format) -> Answer:
    log, fields = find_upload(body, content_type, ["best_possible"])
    diagnosis = diagnose_log(log.data, decode(FileOptions, query + fields))
    return Answer(write(diagnosis, format, log.filename or ""), diagnosis.gate.passed)
