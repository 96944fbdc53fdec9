"""Parquet files. A few bytes may stand for millions of cells, so their size is checked before they are read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from fitdoctor.installation import require
from fitdoctor.readers.cells import ColumnBuilder
from fitdoctor.readers.formats import Content, File, Format, FormatOrder, or_examples
from fitdoctor.readers.frames import joined
from fitdoctor.readers.grid import column_names
from fitdoctor.readers.table import MAX_UNPACKED_BYTES, Column, Table, require_room
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import listed

_PARQUET = b"PAR1"
# What a cell takes once it is read, however well it was packed.
_CELL_BYTES = 8
# A short list of numbers is read as its text, as a CSV file has it. Longer ones are embeddings and the like.
_LONGEST_LIST = 16
# pandas stores a column of several levels under the text of its tuple.
_LEVELS, _LEVEL = re.compile(r"\(.+, .*\)"), re.compile(r"'([^']*)'|(\d+)")


def read(file: File) -> Content | None:
    if not _is_parquet(file.data):
        return None
    with _opened(file.data) as parquet:
        table = _read_table(parquet, file.data)
    if not table.length or not table.columns:
        raise InputError("This Parquet file holds no rows of numbers or text. Send a table that does.")
    return or_examples([table], file)


def unpacked_size(data: bytes) -> int:
    """By its metadata. Any other file, or one that cannot be read, takes no room."""
    if _is_parquet(data):
        with suppress(InputError), _opened(data) as parquet:
            return _size(_chunks(parquet))
    return 0


def _is_parquet(data: bytes) -> bool:
    """A text may start with the same letters, but goes on with no control character."""
    return data.startswith(_PARQUET) and (data.endswith(_PARQUET) or data[4:5] == b"\x15")


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    require("parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(pa.BufferReader(data))
    except InputError:
        raise
    # The metadata of pandas is JSON of any shape.
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise InputError("This Parquet file is damaged, cut short or encrypted. Save it again, or as CSV.") from None


def _chunks(parquet: Any) -> dict[int, list[Any]]:
    """The metadata of each column that is read, by its number, for each group of rows."""
    metadata, found = parquet.metadata, {}
    require_room(metadata.num_columns - 1)
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    for place, column in enumerate(parquet.schema):
        chunks = [group.column(place) for group in groups]
        is_bytes, logical = column.physical_type.endswith("BYTE_ARRAY"), column.logical_type.type
        is_short = sum(chunk.num_values for chunk in chunks) <= _LONGEST_LIST * metadata.num_rows
        is_plain = not column.max_repetition_level and (not is_bytes or logical in ("STRING", "DECIMAL", "FLOAT16"))
        if is_plain or (column.max_repetition_level == 1 and not is_bytes and is_short):
            found[place] = chunks
    return found


def _size(chunks: dict[int, list[Any]]) -> int:
    every = (chunk for column in chunks.values() for chunk in column)
    return sum(max(chunk.total_uncompressed_size, _CELL_BYTES * chunk.num_values, 0) for chunk in every)


def _require_small(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"This Parquet file unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
            "Keep fewer rows or columns."
        )


def _read_table(parquet: Any, data: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    chunks, length = _chunks(parquet), parquet.metadata.num_rows
    _require_small(max(_size(chunks), _CELL_BYTES * length * len(chunks)))
    shared = _require_small_prefixes(parquet, chunks)
    # A text that is repeated is then held once, until its size is known.
    texts = [place for place in chunks if parquet.schema[place].logical_type.type == "STRING" and place not in shared]
    reader = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts).reader
    frame = reader.read_all(column_indices=list(chunks), use_threads=False)
    arrays = [leaf for name, array in zip(frame.column_names, frame, strict=True) for leaf in _leaves(name, array)]
    _require_small(sum(_text_size(array) for _, array in arrays))
    table = Table(frame.num_rows)
    for index in (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        # pandas keeps an index that only counts, such as the epoch, as its start and step.
        if isinstance(index, dict) and index["name"]:
            rows = np.arange(table.length)
            table.add(Column(str(index["name"]), rows, float(index["start"]) + float(index["step"]) * rows))
    for name, (_, array) in zip(column_names([name for name, _ in arrays]), arrays, strict=True):
        table.add(_column(name, array))
    if unread := [column.path for place, column in enumerate(parquet.schema) if place not in chunks]:
        names = dict.fromkeys(path.partition(".list.")[0] for path in unread)
        table.repairs.append(f"Skipped the lists or bytes in {listed(names)}.")
    return table


def _require_small_prefixes(parquet: Any, chunks: dict[int, list[Any]]) -> list[int]:
    """The columns whose texts share their starts. Only reading shows their size, so that goes a little at a time."""
    found = [place for place in chunks if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks[place])]
    size, groups = 0, range(parquet.metadata.num_row_groups)
    for place in found:
        longest = max(1, *(chunk.total_uncompressed_size for chunk in chunks[place]))
        for batch in parquet.reader.iter_batches(MAX_UNPACKED_BYTES // longest, groups, [place], use_threads=False):
            _require_small(size := size + batch.nbytes)
    return found


def _leaves(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa

    if _LEVELS.fullmatch(name):
        name = joined(map("".join, _LEVEL.findall(name))) or name
    if pa.types.is_struct(array.type):
        for field, inner in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{name}/{field.name}", inner)
    else:
        yield "index" if name == "__index_level_0__" else name, array


def _text_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    coded = (chunk for chunk in array.chunks if pa.types.is_dictionary(chunk.type))
    lengths = (pc.binary_length(chunk.dictionary.cast(pa.large_string())).take(chunk.indices) for chunk in coded)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def _column(name: str, array: Any) -> Column:
    import pyarrow as pa

    rows, array = np.flatnonzero(array.is_valid().to_numpy()), array.drop_null()
    if pa.types.is_float32(array.type):
        # By way of its digits, 0.9 stays 0.9, and meets a target of 0.9.
        array = array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        return Column(name, rows, array.to_numpy().astype(float))
    builder = ColumnBuilder()
    builder.extend(rows.tolist(), (array if pa.types.is_nested(array.type) else array.cast(pa.string())).to_pylist())
    return builder.build(name)


FORMAT = Format(FormatOrder.BINARY, read)
