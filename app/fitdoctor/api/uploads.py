"""A file sent as the raw body or in a multipart form."""

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from fitdoctor.schemas.errors import InputError

Pairs = list[tuple[str, str]]

# Every option, with the lists spelled out, comes to fewer than 200.
_MAX_PARTS = 1_000
_FORM_MEND = "Send one file, as curl -F file=@PATH or curl --data-binary @PATH does."


def split_upload(body: bytes, content_type: str) -> tuple[bytes, Pairs]:
    """The file, and the text fields that came beside it."""
    media_type, options = parse_options_header(content_type)
    if media_type.lower() != b"multipart/form-data":
        return body, []
    files: list[bytes] = []
    fields: Pairs = []
    for part in _parts(body, options.get(b"boundary")):
        if isinstance(part, File):
            part.file_object.seek(0)
            files.append(part.file_object.read())
        elif part.field_name == b"file":
            files.append(part.value or b"")
        else:
            fields.append((_text(part.field_name), _text(part.value)))
    if len(files) != 1:
        raise InputError(f"The form holds {len(files)} files. {_FORM_MEND}")
    return files[0], fields


def _parts(body: bytes, boundary: bytes | None) -> list[Field | File]:
    parts: list[Field | File] = []
    ended: list[bool] = []

    def keep(part: Field | File) -> None:
        parts.append(part)
        if len(parts) > _MAX_PARTS:
            raise InputError(f"The form has more than {_MAX_PARTS:,} parts. {_FORM_MEND}")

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
        raise InputError(f"The multipart form is malformed. {_FORM_MEND}") from None
    if not ended:
        raise InputError(f"The multipart form is cut short. {_FORM_MEND}")
    return parts


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
