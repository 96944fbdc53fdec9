"""How kernels are compiled. numba does so when one is first called, and keeps it on disk."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# numba notices a change only to a kernel's own file, and not to the functions and constants that it takes from others.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "methods.py"]
_EDITION = zlib.crc32(b"".join(source.read_bytes() for source in _SOURCES))


def compiled(kernel: Kernel) -> Kernel:
    """For a function that Python calls. Where no folder can be written, each process compiles it anew."""
    kernel.__qualname__ += f"_{_EDITION:x}"
    try:
        return cast(Kernel, numba.njit(cache=True, nogil=True, **_OPTIONS)(kernel))
    except RuntimeError:
        return cast(Kernel, numba.njit(nogil=True, **_OPTIONS)(kernel))


def inlined(function: Kernel) -> Kernel:
    """For a function that only kernels call. It cannot make arrays, and so is spared counting references to them."""
    return register_jitable(_nrt=False, forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


class _NotCachedError(Exception):
    pass


class _Refusal(event.Listener):
    def on_start(self, _: event.Event) -> None:
        raise _NotCachedError

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def only_cached() -> Iterator[None]:
    """Leaves the block where a kernel would have to be compiled. No other thread may be calling kernels."""
    with suppress(_NotCachedError), event.install_listener("numba:compile", _Refusal()):
        yield
