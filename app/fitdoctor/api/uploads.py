"""A file sent as the raw body or in a multipart form."""

from collections.abc import Collection, Iterable
from itertools import compress
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from fitdoctor.options import Pairs
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import distinct_names

__all__ = ["FormPart", "Pairs", "by_name", "find_upload", "find_uploads", "form_parts"]

# Room for the logs of hundreds of seeds, and for every option with its lists spelled out.
_MAX_PARTS = 1_000
_FORM_HINT = "Send one file, as curl -F file=@PATH or curl --data-binary @PATH does."


class FormPart(NamedTuple):
    field: str
    filename: str | None
    """None for a plain field."""
    data: bytes

    @property
    def pair(self) -> tuple[str, str]:
        return self.field, _text(self.data)


def form_parts(body: bytes, content_type: str) -> list[FormPart] | None:
    """Every part of a multipart form, in order. None for any other body."""
    media_type, options = parse_options_header(content_type)
    if media_type.lower() != b"multipart/form-data":
        return None
    return list(map(_as_part, _parts(body, options.get(b"boundary"))))


def find_upload(body: bytes, content_type: str, options: Collection[str] = ()) -> tuple[FormPart, Pairs]:
    """The one file, and the fields beside it."""
    (file, *others), fields = find_uploads(body, content_type, options)
    if others:
        raise InputError(f"The form holds {len(others) + 1} files. {_FORM_HINT}")
    return file, fields


def find_uploads(body: bytes, content_type: str, options: Collection[str] = ()) -> tuple[list[FormPart], Pairs]:
    """The files, and the fields beside them. These options may come as files too, as -F best_possible=@floor.json."""
    parts = form_parts(body, content_type)
    if parts is None:
        return [FormPart("file", None, body)], []
    is_file = [part.field == "file" or (part.filename is not None and part.field not in options) for part in parts]
    if not any(is_file):
        raise InputError(f"The form holds 0 files. {_FORM_HINT}")
    return list(compress(parts, is_file)), [part.pair for part, file in zip(parts, is_file, strict=True) if not file]


def by_name(files: Iterable[FormPart]) -> dict[str, bytes]:
    return distinct_names((part.filename or part.field, part.data) for part in files)


def _as_part(part: Field | File) -> FormPart:
    if isinstance(part, Field):
        return FormPart(_text(part.field_name), None, part.value or b"")
    part.file_object.seek(0)
    return FormPart(_text(part.field_name), _text(part.file_name), part.file_object.read())


def _parts(body: bytes, boundary: bytes | None) -> list[Field | File]:
    parts: list[Field | File] = []
    ended: list[bool] = []

    def keep(part: Field | File) -> None:
        parts.append(part)
        if len(parts) > _MAX_PARTS:
            raise InputError(f"The form has more than {_MAX_PARTS:,} parts. {_FORM_HINT}")

    try:
        parser = FormParser(
            "multipart/form-data",
            keep,
            keep,
            on_end=lambda: ended.append(True),
            boundary=boundary,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
    except FormParserError:
        raise InputError(f"The multipart form is malformed. {_FORM_HINT}") from None
    if not ended:
        raise InputError(f"The multipart form is cut short. {_FORM_HINT}")
    return parts


def _text(value: bytes | None) -> str:
    return (value or b"").decode("utf-8-sig", errors="replace")
