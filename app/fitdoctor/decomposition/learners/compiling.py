"""How kernels are compiled. numba does so when one is first called, and keeps it on disk."""

# numba's cache has no type annotations.
# mypy: allow-untyped-calls

import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps
from numba.extending import register_jitable
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# numba notices a change only to a kernel's own file, and not to the functions and constants that it takes from others.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "methods.py"]
_EDITION = zlib.crc32(b"".join(source.read_bytes() for source in _SOURCES))


class _CheckedFiles(IndexDataCacheFile):
    """A damaged file counts as missing. numba itself would raise at every call, or run whatever code it found."""

    def save(self, key: object, data: object) -> None:
        # With its key, because a new index may name a file that still holds the code for other types.
        content = dumps((key, data))
        with suppress(OSError):
            super().save(key, (zlib.crc32(content), content))

    def load(self, key: object) -> object:
        with suppress(Exception):
            checksum, content = super().load(key)
            if zlib.crc32(content) == checksum:
                saved_key, data = pickle.loads(content)
                return data if saved_key == key else None
        return None

    def _load_index(self) -> object:
        # A damaged pickle can raise nearly anything.
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


class _CheckedCache(FunctionCache):
    def __init__(self, kernel: Callable[..., Any]) -> None:
        super().__init__(kernel)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)


def compiled(kernel: Kernel) -> Kernel:
    """For a function that Python calls. Where no folder can be written, each process compiles it anew."""
    kernel.__qualname__ += f"_{_EDITION:x}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(kernel)
    with suppress(RuntimeError):
        dispatcher._cache = _CheckedCache(kernel)
    return cast(Kernel, dispatcher)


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
