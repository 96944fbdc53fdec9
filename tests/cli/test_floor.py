from pathlib import Path

import numpy as np
import pytest

from tests.cli.support import answer, refusal


@pytest.fixture
def table(run):
    size, noise = np.random.default_rng(0).normal(size=(2, 200))
    Path("homes.csv").write_text(
        "size;price\n" + "".join(f"{x};${5 * x + e:.2f}\n" for x, e in zip(size, noise, strict=True))
    )
    return "homes.csv"


@pytest.mark.slow
def test_a_saved_floor_is_the_best_possible_score_of_a_diagnosis(run, table):
    printed = run("floor", table, "--target", "price", "--output", "floor.json")
    assert (printed.exit_code, 'Read "price" as numbers in "$"' in printed.stdout) == (0, True)
    scores = ["--metric", "mse", "--train", "9", "--validation", "9.2"]
    diagnosis = answer(run("diagnose", *scores, "--best-possible", "floor.json", "--format", "json"))
    assert (diagnosis["verdict"], diagnosis["best_possible"]) == ("underfitting", pytest.approx(1, rel=0.15))


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "target"), (["--target", "cost"], 'homes.csv: target: no column is named "cost"')]
)
def test_bad_input_names_the_cause(run, table, arguments, cause):
    assert cause in refusal(run("floor", table, *arguments))
