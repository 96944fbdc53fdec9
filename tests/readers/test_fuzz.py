"""Damaged files get a diagnosis or an InputError, and nothing else."""

import random
from collections import Counter

import pytest

from fitdoctor import InputError, diagnose_log, render
from fitdoctor.decomposition.tables import floor_request
from fitdoctor.schemas.tabular import FloorOptions
from tests.readers.support import EXAMPLES, LOGS
from tests.readers.test_tables import SAVED

FILES = [path for path in sorted([*LOGS.rglob("*"), *EXAMPLES.iterdir()]) if path.is_file()]
SAMPLES = {str(path.relative_to(EXAMPLES.parent)): path.read_bytes() for path in FILES}
SAMPLES |= {name: data.encode() if isinstance(data, str) else data for name, data in SAVED.items()}
PIECES = [
    *(b"", b",", b";", b"\n", b'"', b"\0", b"\xff", b"-", b"{}", b"[]", b"[[1]]", b"null", b"true", b'"x"', b"%"),
    *(b"NaN", b"Infinity", b"-1", b"0", b"1e308", b"1e-320", b"9" * 400, b"val_loss", b"step", b"epoch", b"size"),
]
ROUNDS = 60


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 6])):
        marks = [place for place, byte in enumerate(data) if byte in b",:\n[]"]
        if len(marks) > 2 and rng.random() < 0.7:
            # A whole cell or value, so that the file often still parses.
            first = rng.randrange(len(marks) - 1)
            start, end = marks[first] + 1, marks[min(first + rng.choice([1, 1, 1, 5, 50]), len(marks) - 1)]
        else:
            start = rng.randrange(len(data) + 1)
            end = start + rng.choice([0, 1, 8, len(data)])
        data = data[:start] + rng.choice([*PIECES, data[start:end] * 2]) + data[end:]
    return data


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.slow
def test_no_other_error(name):
    rng, outcomes = random.Random(name), Counter()
    for _ in range(ROUNDS):
        data = damaged(SAMPLES[name], rng)
        for read in (
            lambda data: render(diagnose_log(data), "json"),
            lambda data: floor_request(data, FloorOptions(target="loss")),
        ):
            try:
                outcomes[bool(read(data))] += 1
            except InputError as error:
                outcomes[str(error).endswith(".")] += 1
    assert outcomes == {True: 2 * ROUNDS}
