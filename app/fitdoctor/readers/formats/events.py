"""The scalars and settings in TensorBoard's event files."""

import io
import json
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import IO, Any

from fitdoctor.installation import require
from fitdoctor.readers.cells import Scalar, read_points
from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.readers.names import meaning_of, shared_start, without_sides, words
from fitdoctor.readers.settings import Settings, settings_of
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas.errors import InputError

_LENGTH = struct.Struct("<Q4x")
_CHECKSUM_BYTES = 4
# Larger events are images, graphs and the like.
_LARGEST_SCALAR_EVENT = 2**16

_JOINING = ("vs", "versus", "and")
_DAMAGED = "This event file is damaged. Copy it again, in binary mode."

# The fields of TensorFlow's messages that are read: each one's number, its type, and whether it repeats.
_MESSAGES: dict[str, dict[str, tuple[int, str, bool]]] = {
    "Event": {"wall_time": (1, "double", False), "step": (2, "int64", False), "summary": (5, "Summary", False)},
    "Summary": {"value": (1, "Value", True)},
    "Value": {
        "tag": (1, "bytes", False),
        "simple_value": (2, "float", False),
        "tensor": (8, "Tensor", False),
        "metadata": (9, "Metadata", False),
    },
    "Metadata": {"plugin_data": (1, "Plugin", False)},
    "Plugin": {"content": (2, "bytes", False)},
    "Hparams": {"session_start_info": (3, "Session", False)},
    "Session": {"hparams": (1, "Entry", True)},
    "Entry": {"key": (1, "bytes", False), "value": (2, "Setting", False)},
    "Setting": {"number": (2, "double", False), "text": (3, "bytes", False), "flag": (4, "bool", False)},
    "Tensor": {
        "dtype": (1, "int32", False),
        "tensor_content": (4, "bytes", False),
        "float_val": (5, "float", True),
        "double_val": (6, "double", True),
        "string_val": (8, "bytes", True),
    },
}
# The Trainer writes its arguments and the model's configuration as text.
_CONFIGURATIONS, _HPARAMS = (b"args/text_summary", b"model_config/text_summary"), b"_hparams_/session_start_info"
# How a tensor packs one number, by its dtype.
_PACKED = {1: struct.Struct("<f"), 2: struct.Struct("<d")}


def is_event_file(data: bytes) -> bool:
    """Every writer starts with an event that gives the file's version."""
    return b"\0" in data[:8] and b"brain.Event:" in data[:64]


def small_records(stream: IO[bytes]) -> Iterator[bytes]:
    """Each record that could hold a scalar, with its framing. One that is still being written ends the file."""
    while len(frame := stream.read(_LENGTH.size)) == _LENGTH.size:
        size = _LENGTH.unpack(frame)[0] + _CHECKSUM_BYTES
        if size > 2**32:
            raise InputError(_DAMAGED)
        if size > _LARGEST_SCALAR_EVENT:
            stream.seek(size, 1)
        elif len(rest := stream.read(size)) == size:
            yield frame + rest


@cache
def _types() -> Any:
    """Declared here, because the package that ships these messages is TensorBoard itself."""
    from google.protobuf import descriptor_pb2, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="event.proto")
    for message, fields in _MESSAGES.items():
        declared = file.message_type.add(name=message)
        for name, (number, kind, repeats) in fields.items():
            label = kinds.LABEL_REPEATED if repeats else kinds.LABEL_OPTIONAL
            field = declared.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])


def is_text(record: bytes) -> bool:
    return b"/text_summary" in record or b"_hparams_/" in record


def settings_in(record: bytes) -> Settings:
    try:
        from google.protobuf.message import DecodeError
    except ImportError:
        return {}  # The light install can still pack the scalars for a service.

    with suppress(DecodeError, ValueError, RecursionError):
        for entry in _types()["Event"].FromString(record[_LENGTH.size : -_CHECKSUM_BYTES]).summary.value:
            if entry.tag in _CONFIGURATIONS and isinstance(
                found := json.loads(b"".join(entry.tensor.string_val)), dict
            ):
                return settings_of(found)
            if entry.tag == _HPARAMS:
                given = _types()["Hparams"].FromString(entry.metadata.plugin_data.content).session_start_info.hparams
                values = ((each.key.decode(), value) for each in given for _, value in each.value.ListFields())
                # Whole numbers are stored as floats.
                return settings_of(
                    {k: v.decode() if type(v) is bytes else str(v).removesuffix(".0") for k, v in values}
                )
    return {}


def scalars(stream: IO[bytes], settings: Settings | None = None) -> Iterator[Scalar]:
    """Fills `settings` on the way."""
    require("events")
    from google.protobuf.message import DecodeError

    parse = _types()["Event"].FromString
    try:
        for record in small_records(stream):
            event = parse(record[_LENGTH.size : -_CHECKSUM_BYTES])
            for entry in event.summary.value:
                if settings is not None and not entry.HasField("simple_value") and is_text(record):
                    settings |= settings_in(record)
                value = entry.simple_value if entry.HasField("simple_value") else _lone_number(entry.tensor)
                if value is not None:
                    yield entry.tag.decode(errors="replace"), event.wall_time, event.step, value
    except DecodeError:
        raise InputError(_DAMAGED) from None


def _lone_number(tensor: Any) -> float | None:
    packed = _PACKED.get(tensor.dtype)
    if packed is not None and len(tensor.tensor_content) == packed.size:
        return float(packed.unpack(tensor.tensor_content)[0])
    listed = tensor.float_val or tensor.double_val
    return float(listed[0]) if len(listed) == 1 else None


def read_board(files: Mapping[str, bytes], beside: Mapping[str, Settings] | None = None) -> Table:
    """Event files by path. Their folders name runs, or sides as Keras' train and validation do."""
    folders = {path: path.split("/")[:-1] for path in sorted(files)}
    shared = shared_start(folders.values())
    origins: dict[str, tuple[list[str], str]] = {}
    settings: dict[tuple[str, ...], Settings] = {}

    def points() -> Iterator[Scalar]:
        for path, folder in folders.items():
            prefix = "".join(f"{name}/" for name in folder[shared:])
            own = settings.setdefault(tuple(folder[shared:]), {})
            own |= (beside or {}).get(path, {})
            for tag, time, step, value in scalars(io.BytesIO(files[path]), own):
                origins.setdefault(prefix + tag, (folder[shared:], tag))
                yield prefix + tag, time, step, value

    table = read_points(points())
    for name, (folder, tag) in origins.items():
        _place(table.columns[name], folder, tag)
        table.columns[name].settings = settings[tuple(folder)]
    table.recognise(
        "tensorboard", fix="Keras writes train and validation to two folders: send the one that holds both."
    )
    return table


def _place(column: Column, folder: list[str], tag: str) -> None:
    """add_scalars gives each series a folder, named after the tag and then the series' own key."""
    own = words(tag)
    last = words(folder[-1]) if folder else []
    key = last[len(own) :] if last[: len(own)] == own else last
    side = meaning_of(" ".join(key)).side
    if side and (key != last or not meaning_of(tag).side):
        # "Training vs. Validation Loss" names both sides, and only the key says which this is.
        measured = [word for word in without_sides(tag) if word not in _JOINING]
        column.alias = f"{side}/{' '.join(measured + (without_sides(' '.join(key)) if key != last else []))}"
        folder = folder[:-1] if key != last else folder
    else:
        column.alias = tag
    rest = ["_".join(word for word in without_sides(name) if word not in own) for name in folder]
    column.run = "/".join(filter(None, rest))


def read(file: File) -> list[Table] | None:
    return [read_board({"": file.data})] if is_event_file(file.data) else None


FORMAT = Format(FormatOrder.BINARY, read)
