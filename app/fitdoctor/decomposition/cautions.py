"""What is wrong with a table or its split, whichever model is fitted to it."""

from collections.abc import Iterator

import numpy as np

from fitdoctor.decomposition.encoding import Features
from fitdoctor.decomposition.leaks import leaking_columns
from fitdoctor.decomposition.sources import Rows
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.quoting import listed, quoted


def table_warnings(rows: Rows, *, is_by_time: bool) -> Iterator[Caution]:
    """For rows that were split here, and not by the caller."""
    if leaks := _leaks(rows):
        gives, it = ("gives", "it") if len(leaks) == 1 else ("each give", "them")
        message = (
            f"{listed(leaks)} {gives} the target away almost perfectly, so the scores may be far too good. Unless a "
            f"model will have {it} at the time of a prediction, leave {it} out with ignore."
        )
        yield Caution(code="possible_leakage", severity="warning", message=message)
    if rows.ordered_by and not is_by_time:
        message = (
            f"The rows are in order of {quoted(rows.ordered_by)}, and a random split lets the models see the future. "
            "If yours will predict later rows, these scores are too optimistic: name that column in time."
        )
        yield Caution(code="random_split_of_time_series", severity="warning", message=message)
    if rows.copies:
        message = (
            f"The table has {count(rows.copies, 'repeated row')}. Copies stayed on one side of every split here. "
            "Remove them before you split the table yourself, or a model can look up its answers."
        )
        yield Caution(code="duplicate_rows", severity="info", message=message)


def _leaks(rows: Rows) -> list[str]:
    # A target that only grows follows the time closely, and yet the time is known beforehand.
    places = [place for place, name in enumerate(rows.names) if name not in rows.time_columns]
    if not places:
        return []
    distinct = np.flatnonzero(rows.originals == np.arange(len(rows.y)))
    features = Features(rows.columns.cells[distinct][:, places], rows.columns.categories[places])
    return [rows.names[places[leak]] for leak in leaking_columns(features, rows.y[distinct], bool(rows.classes))]
