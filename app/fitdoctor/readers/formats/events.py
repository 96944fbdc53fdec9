"""The scalars in TensorBoard's event files."""

import io
import struct
from collections.abc import Iterator, Mapping
from typing import IO

from fitdoctor.readers.cells import Scalar, read_points
from fitdoctor.readers.formats import File, Format, Order
from fitdoctor.readers.names import meaning_of, shared_start, without_sides
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas.errors import InputError

_LENGTH = struct.Struct("<Q4x")
_CHECKSUM_BYTES = 4
_FLOAT, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")
# Larger events are images, graphs and the like.
_LARGEST_SCALAR_EVENT = 2**16

_DAMAGED = "This event file is damaged. Copy it again, in binary mode."

_EVENT_TIME, _EVENT_STEP, _EVENT_SUMMARY = 1, 2, 5
_VALUE_TAG, _VALUE_SIMPLE, _VALUE_TENSOR = 1, 2, 8
_TENSOR_TYPE, _TENSOR_CONTENT = 1, 4
# By data type: the field that lists a tensor's values, and their form.
_TENSOR_VALUES = {1: (5, _FLOAT), 2: (6, _DOUBLE)}
_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_LONGEST_VARINT = 10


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


def scalars(stream: IO[bytes]) -> Iterator[Scalar]:
    known: dict[bytes, str] = {}
    try:
        for record in small_records(stream):
            event = dict(_fields(record[_LENGTH.size : -_CHECKSUM_BYTES]))
            summary, step = event.get(_EVENT_SUMMARY), event.get(_EVENT_STEP, 0)
            if not isinstance(summary, bytes) or not isinstance(step, int):
                continue
            time = _unpack(_DOUBLE, event.get(_EVENT_TIME)) or 0.0
            # A step is a signed number, and some writers put -1 before the first.
            step -= (step >> 63) << 64
            # Most summaries are one tag and then a float, so they differ only in their last four bytes.
            if tag := known.get(summary[:-4]):
                yield tag, time, step, _FLOAT.unpack(summary[-4:])[0]
                continue
            for tag, value, stands_last in _values(summary):
                if stands_last:
                    known[summary[:-4]] = tag
                yield tag, time, step, value
    except (IndexError, KeyError):
        raise InputError(_DAMAGED) from None


def _values(summary: bytes) -> Iterator[tuple[str, float, bool]]:
    """Each scalar's tag and value, and whether it is the summary's only one and ends it."""
    entries = [list(_fields(entry)) for _, entry in _fields(summary) if isinstance(entry, bytes)]
    for entry in entries:
        fields = dict(entry)
        tag, tensor = fields.get(_VALUE_TAG), fields.get(_VALUE_TENSOR)
        value = _tensor_value(tensor) if isinstance(tensor, bytes) else _unpack(_FLOAT, fields.get(_VALUE_SIMPLE))
        if isinstance(tag, bytes) and value is not None:
            yield tag.decode(errors="replace"), value, len(entries) == 1 and entry[-1][0] == _VALUE_SIMPLE


def _tensor_value(tensor: bytes) -> float | None:
    fields = dict(_fields(tensor))
    kind = fields.get(_TENSOR_TYPE)
    if not isinstance(kind, int) or kind not in _TENSOR_VALUES:
        return None
    listed, form = _TENSOR_VALUES[kind]
    return _unpack(form, fields.get(_TENSOR_CONTENT) or fields.get(listed))


def _unpack(form: struct.Struct, field: bytes | int | None) -> float | None:
    return float(form.unpack(field)[0]) if isinstance(field, bytes) and len(field) == form.size else None


def _fields(message: bytes) -> Iterator[tuple[int, bytes | int]]:
    place = 0
    while place < len(message):
        key, place = _varint(message, place)
        if key & 7 == _VARINT:
            number, place = _varint(message, place)
            yield key >> 3, number
        else:
            size, place = _varint(message, place) if key & 7 == _SIZED else (_FIXED_BYTES[key & 7], place)
            yield key >> 3, message[place : place + size]
            place += size


def _varint(message: bytes, place: int) -> tuple[int, int]:
    if (number := message[place]) < 0x80:
        return number, place + 1
    number &= 0x7F
    for count in range(1, _LONGEST_VARINT):
        byte = message[place + count]
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, place + count + 1
    raise IndexError


def read_board(files: Mapping[str, bytes]) -> Table:
    """Event files by path. Their folders name runs, or sides as Keras' train and validation do."""
    folders = {path: path.split("/")[:-1] for path in sorted(files)}
    shared = shared_start(folders.values())
    origins: dict[str, tuple[list[str], str]] = {}

    def points() -> Iterator[Scalar]:
        for path, folder in folders.items():
            prefix = "".join(f"{name}/" for name in folder[shared:])
            for tag, time, step, value in scalars(io.BytesIO(files[path])):
                origins.setdefault(prefix + tag, (folder[shared:], tag))
                yield prefix + tag, time, step, value

    table = read_points(points())
    for name, (folder, tag) in origins.items():
        _place(table.columns[name], folder, tag)
    table.recognise(
        "tensorboard", fix="Keras writes train and validation to two folders: send the one that holds both."
    )
    return table


def _place(column: Column, folder: list[str], tag: str) -> None:
    side = meaning_of(folder[-1]).side if folder else None
    column.alias = f"{side}/{tag}" if side and not meaning_of(tag).side else tag
    # add_scalars repeats the tag in its folders' names, which therefore name no run.
    own = set(without_sides(tag))
    rest = ["_".join(word for word in without_sides(name) if word not in own) for name in folder]
    column.run = "/".join(filter(None, rest))


def read(file: File) -> list[Table] | None:
    return [read_board({"": file.data})] if is_event_file(file.data) else None


FORMAT = Format(Order.BINARY, read)
