"""Logs with a known outcome, and readers of the command's answer."""

import json
import math
import sys

COMMAND = [sys.executable, "-m", "fitdoctor"]
SINE = ["--function", "sin(2*pi*x)", "--noise-sd", "0.2", "--n-train", "40", "--family", "polynomial"]


def log(train, validation):
    return "epoch,loss,val_loss\n" + "".join(f"{n},{train(n)},{validation(n)}\n" for n in range(1, 21))


def settling(floor):
    return lambda epoch: floor + math.exp(-epoch / 2)


LOGS = {
    "healthy.csv": log(settling(0.30), settling(0.31)),
    "worse.csv": log(settling(0.50), settling(0.51)),
    "overfit.csv": log(settling(0.01), lambda epoch: settling(0.1)(epoch) + epoch / 40),
    "diverged.csv": log(*[lambda epoch: settling(0.2)(epoch) if epoch < 12 else math.nan] * 2),
    "improving.csv": log(lambda epoch: 0.3 * 0.85**epoch, lambda epoch: 0.4 * 0.95**epoch),
}


def answer(done):
    assert done.exit_code in (0, 1), done.stderr
    return json.loads(done.stdout)


def refusal(done):
    """The one line that an error prints."""
    assert (done.exit_code, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert "itself failed" not in line
    return line
