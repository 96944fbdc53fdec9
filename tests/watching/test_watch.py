import math

import numpy as np
import pytest

import fitdoctor
from fitdoctor.watching import loop
from fitdoctor.watching.console import Console


def train(watch, losses):
    """The epoch at which it ended."""
    for epoch, loss in enumerate(losses, 1):
        if watch.log(epoch=epoch, loss=np.float32(loss), val_loss=np.array(loss + 0.03), note="text", all=np.ones(3)):
            break
    return epoch


HEALTHY = [0.3 + 2 / epoch for epoch in range(1, 21)]
DOOMED = HEALTHY[:5] + [math.nan] * 15


def test_a_sound_run_is_told_only_of_its_target_and_its_end(capsys):
    watch = fitdoctor.Watch(stop=True, planned_steps=20, target=0.7, settings={"learning_rate": 0.01})
    assert train(watch, HEALTHY) == 20
    found = watch.finish()
    assert (found.progress.state, found.settings, found.gate.passed) == ("finished", {"learning_rate": 0.01}, True)
    reached, end = capsys.readouterr().err.splitlines()
    assert "has reached the target" in reached
    assert found.headline in end


@pytest.mark.parametrize(("stop", "last", "state"), [(True, 7, "stopped_early"), (False, 20, "finished")])
def test_a_lasting_divergence_is_stopped_only_if_asked(stop, last, state, capsys):
    watch = fitdoctor.Watch(stop=stop)
    assert train(watch, DOOMED) == last
    assert (watch.finish().verdict, watch.finish().progress.state) == ("diverged", state)
    assert capsys.readouterr().err.count("has not come back") == 1


def test_a_lone_nan_may_heal():
    assert train(fitdoctor.Watch(stop=True), [*HEALTHY[:5], math.nan, *HEALTHY[6:]]) == 20


def test_an_error_of_ours_is_told_once_and_ends_nothing(monkeypatch, capsys):
    monkeypatch.setattr(loop, "read_rows", lambda *_: 1 / 0)
    watch = fitdoctor.Watch(stop=True)
    assert (train(watch, DOOMED), watch.finish()) == (20, None)
    assert capsys.readouterr().err.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("rank", "01")
def test_processes_that_cannot_agree_go_on(rank, monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", rank)
    assert train(fitdoctor.Watch(stop=True), DOOMED) == 20
    told = capsys.readouterr().err
    assert ("should stop" in told, "Stopping" in told) == (rank == "0", False)


def test_a_long_run_keeps_its_first_its_best_and_its_latest():
    watch, console = fitdoctor.Watch(), Console()
    for step in range(1, 12_001):
        loss = 0.5 + abs(step - 4_321) / 10_000
        watch.log(loss=1 / step, val_loss=loss)
        console.add(1, f"step {step} loss: {1 / step:.5f} val_loss: {loss:.5f}\n".encode())
        console.add(2, bytes(97 + int(digit) for digit in str(step)) + b"\n")
    assert len(watch.rows.items()) <= 1_000
    assert console.thinned().count(b"\n") <= 2_000
    for found in (watch.finish(), fitdoctor.diagnose_log(console.thinned())):
        assert (found.curve.x[0], found.best.x, found.curve.x[-1]) == (1, 4_321, 12_000)
