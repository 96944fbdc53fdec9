"""A large and regular CSV file to whole columns, through the C parser of pandas."""

import io
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.schemas.examples import Categories, Cells, name_of

_NO_NUMBER = ["", "nan", "NaN", "NAN", *NOT_LOGGED, *map(str.upper, NOT_LOGGED), *map(str.title, NOT_LOGGED)]


def read_columns(
    data: bytes, separator: str, decimal: str, names: Sequence[str], numeric: Collection[str]
) -> dict[str, Cells] | None:
    """The columns of rows that have no header. None where a row is too long, or a `numeric` column holds text."""
    import pandas as pd

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=separator,
                decimal=decimal,
                header=None,
                names=list(names),
                index_col=False,
                dtype={name: float if name in numeric else object for name in names},
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, _NO_NUMBER),
                skipinitialspace=True,
                encoding_errors="replace",
            )
    except (ValueError, pd.errors.ParserWarning):
        return None
    return {name: frame[name].to_numpy() if name in numeric else _as_text(*pd.factorize(frame[name])) for name in names}


def _as_text(codes: Any, distinct: Any) -> Categories:
    names = distinct.tolist()
    tidied = list(map(name_of, names))
    return Categories(codes, names) if tidied == names and "" not in names else Categories(codes, []).renamed(tidied)
