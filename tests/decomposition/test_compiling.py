"""A kernel's files on disk are damaged, as by a power cut or a full disk."""

import numpy as np
import pytest
from numba.core import config

from fitdoctor.decomposition.learners.compiling import compiled


def doubled(value):
    return value * 2


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls the kernel as a new process would. Gives the answer, and whether the kernel came from disk."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))

    def call(value=1.25):
        doubled.__qualname__ = "doubled"
        kernel = compiled(doubled)
        return kernel(value), bool(kernel.stats.cache_hits)

    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda whole: bytes(len(whole)), lambda whole: whole[::-1]],
    ids=["emptied", "cut short", "zeroed", "scrambled"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(run, tmp_path, suffix, damage):
    run()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(2.5, False), (2.5, True)]


def test_damaged_machine_code_is_never_run(run, tmp_path):
    run()
    (file,) = tmp_path.rglob("*.nbc")
    content = bytearray(file.read_bytes())
    content[len(content) // 4] ^= 1
    file.write_bytes(content)
    assert run() == (2.5, False)


def test_code_for_other_types_is_never_run(run, tmp_path):
    run(1.25)
    run(np.int64(1))
    floats, integers = sorted(tmp_path.rglob("*.nbc"))
    integers.replace(floats)
    assert run(1.25) == (2.5, False)


def test_a_kernel_that_cannot_be_saved_still_runs(run, tmp_path):
    run()
    (file,) = tmp_path.rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert run() == (2.5, False)
