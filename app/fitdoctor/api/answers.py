"""From the bytes of a diagnosis request to those of its answer. These run on the event loop or in the pool."""

from typing import NamedTuple

from fitdoctor.api.file_options import file_options
from fitdoctor.api.formats import write
from fitdoctor.api.uploads import Pairs, split_upload
from fitdoctor.diagnosis import diagnose
from fitdoctor.logs import diagnose_log
from fitdoctor.reports import Format
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.errors import parse_json, validate
from fitdoctor.schemas.observations import OBSERVATIONS


class Answer(NamedTuple):
    document: bytes
    passed: bool


def answer_json(body: bytes, kind: Kind, format: Format) -> Answer:
    diagnosis = diagnose(validate(OBSERVATIONS[kind], parse_json(body)))
    return Answer(write(diagnosis, format), diagnosis.gate.passed)


def answer_file(body: bytes, content_type: str, query: Pairs, format: Format) -> Answer:
    log, fields = split_upload(body, content_type)
    diagnosis = diagnose_log(log, file_options(query + fields))
    return Answer(write(diagnosis, format), diagnosis.gate.passed)
