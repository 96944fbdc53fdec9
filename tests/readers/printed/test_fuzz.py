"""Damaged and hostile text gets a request or an InputError, and nothing else."""

import gzip
import random

import pytest

from fitdoctor import InputError
from fitdoctor.readers.names import vocabulary
from fitdoctor.readers.printed import scanning
from tests.readers.printed import test_frameworks, test_notebooks
from tests.readers.printed.support import OUTPUTS, notebook, read, stream
from tests.readers.printed.test_styles import BY_EPOCH, BY_STEP, HELD, TABLES, UNCOUNTED, printed
from tests.readers.test_fuzz import damaged

SAMPLES = {path.name: path.read_bytes() for path in sorted(OUTPUTS.iterdir()) if path.suffix not in ("", ".gz")}
SAMPLES |= {
    "notebook": notebook(("fit()", stream(test_notebooks.LOG)), ("frame", test_notebooks.shown(test_notebooks.FRAME))),
    "detectron2": test_frameworks.detectron2().encode(),
    "llama-factory": test_frameworks.llama_factory().encode(),
    "tracker": b'{"tracker":"optuna","runs":[{"name":"a","rows":[{"number":0,"state":"COMPLETE","value":1}]}]}',
}
LINES = [line for style in BY_EPOCH + BY_STEP + UNCOUNTED for line in printed(style).splitlines()]
LINES += [line for header, row in TABLES for line in f"{header}\n{printed(row)}".splitlines()]
WORDS = [*vocabulary("epoch step batch val loss train acc best lr fold nan -inf 1 0 2/3 0/0 0.5 1,5 1e999 .5 é")]
WORDS = [*sorted(WORDS), *"()[]:=|%\t"]
ROUNDS = 25


def outcome(data):
    try:
        return bool(read(data))
    except InputError as error:
        return str(error).endswith(".")


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.slow
def test_damaged_files(name):
    rng = random.Random(name)
    assert all(outcome(damaged(SAMPLES[name], rng)) for _ in range(ROUNDS))


@pytest.mark.parametrize("seed", range(4))
def test_lines_of_many_programs_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        starts = rng.choices(range(len(LINES)), k=4)
        assert outcome("\n".join(line for start in starts for line in LINES[start : start + rng.choice([1, 3, 20])]))


@pytest.mark.parametrize("seed", range(4))
def test_words_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        styles = [
            rng.choice(["", " ", " "]).join(rng.choices([*WORDS, "{e}", "{v}", "val loss: {v}"], k=8)) for _ in "abc"
        ]
        assert outcome(printed("\n".join(styles)))


@pytest.mark.parametrize("size", [5_001, 2**18 + 1, 2**20])
@pytest.mark.parametrize("junk", ["1", "val loss 0.5 ", "<table", "\x1b[", " "])
def test_a_long_line_of_data_is_passed_over(junk, size):
    lines = printed(BY_EPOCH[0]).splitlines()
    text = "\n".join([*lines[:4], f"x {junk * (size // len(junk))} x</table>", *lines[4:]])
    assert read(gzip.compress(text.encode(), 1)).observation.validation == HELD


@pytest.mark.parametrize(("limit", "cause"), [("MAX_LINES", "lines"), ("MAX_DISTINCT_WORDS", "grep")])
def test_text_past_a_limit_is_refused(monkeypatch, limit, cause):
    monkeypatch.setattr(scanning, limit, 5)
    with pytest.raises(InputError, match=f"more than 5 .*{cause}"):
        read(printed(BY_EPOCH[0]))
