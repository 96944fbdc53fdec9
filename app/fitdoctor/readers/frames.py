"""The data frames of Arrow, Polars and pandas, with one plain column for each name."""

from collections.abc import Iterable, Iterator
from typing import Any

from fitdoctor.readers.grid import column_names

# What gives the table of a Polars LazyFrame, and of Arrow's dataset, stream and Parquet file.
_LAZY = {"collect_async": "collect", "to_batches": "to_table", "read_next_batch": "read_all", "iter_batches": "read"}


def flat_frame(frame: Any) -> Any:
    """A frame that can write itself as CSV, or else its columns by name. Any other object is given back."""
    # A pandas frame has an attribute for each column, so only its class is asked.
    kind = type(frame)
    if load := next((load for sign, load in _LAZY.items() if hasattr(kind, sign) and hasattr(kind, load)), None):
        return flat_frame(getattr(frame, load)())
    if hasattr(kind, "to_pydict"):
        return dict(_unnest(frame.to_pydict().items()))
    if hasattr(kind, "write_csv") and any(dtype.is_nested() or dtype.is_temporal() for dtype in frame.dtypes):
        return dict(_unnest(frame.to_dict(as_series=False).items()))
    if hasattr(kind, "set_axis") and getattr(getattr(frame, "columns", None), "nlevels", 1) > 1:
        return frame.set_axis(column_names(list(map(joined, frame.columns))), axis=1)
    return frame


def joined(levels: Iterable[object]) -> str:
    """One name of a column's levels, of which pandas leaves the unused ones empty."""
    return "/".join(filter(None, map(str, levels)))


def _unnest(columns: Iterable[tuple[str, list[Any]]]) -> Iterator[tuple[str, list[Any]]]:
    for name, cells in columns:
        if isinstance(first := next((cell for cell in cells if cell is not None), None), dict):
            yield from _unnest((f"{name}/{key}", [cell and cell[key] for cell in cells]) for key in first)
        else:
            yield name, cells
