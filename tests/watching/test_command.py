import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow

WATCH = [sys.executable, "-m", "fitdoctor", "watch", "--isolated", "--output", "answer.json"]
EPOCHS = """
import math, signal, sys, time
def epochs(planned, sound=8):
    for epoch in range(1, 9):
        loss = 0.3 + 2 / epoch if epoch <= sound else math.nan
        print(f"Epoch {epoch}/{planned} train loss: {loss:.4f} val loss: {loss + 0.03:.4f}")
"""
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def start(folder, script, *options, **streams):
    command = [*WATCH, *options, "--", sys.executable, "-c", EPOCHS + script]
    return subprocess.Popen(command, cwd=folder, **streams or PIPES)


def end(process, folder):
    out, err = process.communicate(timeout=60)
    answer = json.loads((folder / "answer.json").read_text())
    return (process.returncode, answer["gate"]["reasons"], (answer["progress"] or {}).get("state")), out, err


def test_the_streams_pass_apart_and_unchanged(tmp_path):
    result, out, err = end(start(tmp_path, "epochs(8); sys.stderr.write('\\x1b[1mno end')", "--stop"), tmp_path)
    assert (result, err) == ((0, [], "finished"), "\x1b[1mno end")
    assert out.startswith("Epoch 1/8 train loss: 2.3000 val loss: 2.3300\n")


def test_a_silent_broken_run_is_interrupted_and_may_save(tmp_path):
    script = "try: epochs(80, 3); time.sleep(99)\nfinally: time.sleep(0.2); print('saved')"
    result, out, err = end(start(tmp_path, script, "--stop"), tmp_path)
    assert result == (1, ["diverged"], "stopped_early")
    assert ("saved" in out, "KeyboardInterrupt" in err, "Stopping" in err) == (True, True, True)


def test_harder_signals_follow(tmp_path):
    script = "signal.signal(2, signal.SIG_IGN); signal.signal(15, signal.SIG_IGN); epochs(80, 3); time.sleep(99)"
    hasty = "from fitdoctor.watching import child; child._ENDING = [(n, 0.2) for n, _ in child._ENDING]\n"
    command = [sys.executable, "-c", hasty + "from fitdoctor.cli import main; main()", *WATCH[3:], "--stop", "--"]
    process = subprocess.Popen([*command, sys.executable, "-c", EPOCHS + script], cwd=tmp_path, **PIPES)
    assert end(process, tmp_path)[0] == (1, ["diverged"], "stopped_early")


@pytest.mark.parametrize(
    ("script", "said"), [("epochs(8); sys.exit(3)", "status 3"), ("sys.exit(3)", "status 3"), ("{}[1]", "KeyError")]
)
def test_a_command_that_fails_has_crashed(tmp_path, script, said):
    result, out, _ = end(start(tmp_path, script), tmp_path)
    assert result[:2] == (1, ["crashed"])
    assert said in " ".join(out.split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_without_stop_only_the_users_signal_reaches_the_command(tmp_path, number):
    script = "for n in 2, 15: signal.signal(n, lambda n, _: sys.exit(f'got {n}'))\nepochs(80, 3); time.sleep(99)"
    process = start(tmp_path, script)
    assert any("should stop" in line for line in process.stderr)
    process.send_signal(number)
    assert f"got {number}" in end(process, tmp_path)[2]


def test_a_terminal_stays_a_terminal(tmp_path):
    ours, theirs = os.openpty()
    script = "print('\\rbar', sys.stdout.isatty(), sys.stderr.isatty()); epochs(8)"
    process, shown = start(tmp_path, script, stdout=theirs, stderr=theirs), b""
    os.close(theirs)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert end(process, tmp_path)[0] == (0, [], "finished")
    assert shown.startswith(b"\rbar True True\r\nEpoch 1/8")


def test_a_log_is_followed_to_its_end(tmp_path):
    rows = [f"{epoch},{0.3 + 2 / epoch},{0.33 + 2 / epoch}\n" for epoch in range(1, 13)]
    (log := tmp_path / "log.csv").write_text("epoch,loss,val_loss\n" + "".join(rows[:6]))
    process = subprocess.Popen([*WATCH, "--planned-steps", "12", "--target", "0.9", log], cwd=tmp_path, **PIPES)
    assert "reached the target" in process.stderr.readline()
    with log.open("a") as file:
        file.writelines(rows[6:])
    assert end(process, tmp_path)[0] == (0, [], "finished")
