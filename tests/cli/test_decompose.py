import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from fitdoctor.decomposition import decompose
from fitdoctor.schemas.experiment import DecompositionRequest
from tests.cli.support import COMMAND, SINE, answer, refusal

REQUEST = {
    "source": {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.2, "n_train": 40},
    "model": {"family": "polynomial", "values": [1, 3, 5]},
}
ROWS = [(n / 40, (n * 7 % 11) / 10 + n / 10) for n in range(40)]


@pytest.fixture
def result(run):
    Path("request.json").write_text(json.dumps(REQUEST), encoding="utf-8-sig")
    Path("table.csv").write_text("size,price\n" + "".join(f"{x},{y}\n" for x, y in ROWS))
    return lambda *arguments, **more: answer(run("decompose", *arguments, "--format", "json", **more))


def expected(**fields):
    return decompose(DecompositionRequest.model_validate(REQUEST | fields)).model_dump(mode="json")


def test_options_a_request_file_and_stdin_give_the_numbers_of_the_library(result):
    assert result(*SINE, "--values", "1,3", "--values", "5") == expected()
    assert result("request.json") == result(input=json.dumps(REQUEST)) == expected()


def test_options_win_over_a_request_file_and_that_over_kept_options(result):
    Path("pyproject.toml").write_text("[tool.fitdoctor.decompose]\nn-train = 9\ntrials = 30\nseed = 1\nfolds = 3")
    assert result("request.json", "--seed", "2") == expected(trials=30, seed=2)


def test_a_table_is_read_by_its_target_column(result):
    options = ["--family", "polynomial", "--values", "1,3,5", "--holdout", "k_fold", "--folds", "4"]
    x, y = map(list, zip(*ROWS, strict=True))
    source = {"kind": "dataset", "x": x, "y": y, "holdout": {"scheme": "k_fold", "folds": 4}}
    assert result("table.csv", "--target", "price", *options) == expected(source=source)


def test_labels_are_scored_by_zero_one_loss(result):
    table = "size,kind\n" + "".join(f"{x},{'big' if y > 2 else 'small'}\n" for x, y in ROWS)
    got = result("--target", "kind", "--family", "nearest_neighbors", "--values", "1,5", input=table)
    assert got["loss"] == "zero_one"


@pytest.mark.usefixtures("result")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["table.csv"], "--target"),
        (["table.csv", "--target", "cost", "--family", "ridge", "--values", "1"], "price"),
        (["--function", "x", "--noise-sd", "1", "--n-train", "9"], "family: this field is required"),
        (["table.csv", "--target", "price", "--function", "x"], "--function does not apply"),
        (["request.json", "--folds", "3"], "--folds does not apply"),
        (["request.json", "--values", "low"], "values[0]"),
        (["examples/trainer_state.json"], "source: "),
    ],
)
def test_bad_input_names_the_cause(run, arguments, cause):
    assert cause in refusal(run("decompose", *arguments))


def test_the_exit_status_follows_the_gate_of_the_best_value(run):
    assert [run("decompose", *SINE, "--values", values).exit_code for values in ("1,3,5", "0,1")] == [0, 1]


def test_the_progress_bar_is_only_for_a_terminal(run, monkeypatch):
    arguments = ["decompose", *SINE, "--values", "3"]
    assert run(*arguments).stderr == ""
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    report = subprocess.check_output([*COMMAND, *arguments], stderr=terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"Fitting" in shown
    assert b"Fitting" not in report
