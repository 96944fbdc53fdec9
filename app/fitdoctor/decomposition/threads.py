"""Keeping the numerical libraries to one thread each."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread adds in one order, and each core already has a piece of its own."""
    with _libraries().limit(limits=1), np.errstate(all="ignore"):
        yield
