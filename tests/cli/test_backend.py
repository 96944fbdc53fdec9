"""The same command, locally and against a real service."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from fitdoctor.reports import MEDIA_TYPES
from tests.cli.support import COMMAND, SINE, refusal
from tests.serving import DEADLINE, free_port, wait_until

CONTEXT = (
    "--model-family neural_network --train-time-regularization --no-restores-best --candidates-tried 50 --test 0.9 "
    "--time-ordered --split random --retention-before 0.5 --retention-after [0.8,0.9] --n-train 900 --n-validation 90"
)
CURVE = "size,train_error,validation_error\n100,0.02,0.30\n200,0.04,0.25\n400,0.06,0.21\n"
SWEEP = "max_depth,train_accuracy,val_accuracy\n1,0.7,0.69\n3,0.85,0.82\n9,1.0,0.75\n"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        *((f"diagnose overfit.csv --format {format}", 1) for format in MEDIA_TYPES),
        (f"diagnose healthy.csv --format json {CONTEXT}", 1),
        ("diagnose overfit.csv --allow overfitting,both --fail-on restarted --tolerance 1e-3 --metric log_loss", 0),
        ("diagnose curve.csv --format json --forecast-sizes 800,1600 --target 10% --unit fraction", 1),
        ("diagnose sweep.csv --format json --current 9", 1),
        ("diagnose examples/trainer_state.json --format json --fail-on good_fit,inconclusive", 1),
        ("diagnose healthy.csv worse.csv --format json", 1),
        ("diagnose healthy.csv diverged.csv", 1),
        ("diagnose --train 1% --validation 20% --metric error_rate --format json", 1),
        ("diagnose healthy.csv --train-column nothing", 2),
        (f"decompose {' '.join(SINE)} --values 1,3,5 --format json", 0),
        (f"decompose {' '.join(SINE)} --values 1.5", 2),
    ],
)
def test_a_service_gives_the_same_output(run, service, arguments, status):
    Path("curve.csv").write_text(CURVE)
    Path("sweep.csv").write_text(SWEEP)
    local, remote = run(*arguments.split()), run(*arguments.split(), "--url", service.url)
    assert (remote.exit_code, remote.stdout, remote.stderr) == (status, local.stdout, local.stderr)
    assert local.exit_code == status


def test_a_wrong_key_is_named_and_not_shown(run, service, monkeypatch):
    monkeypatch.setenv("FITDOCTOR_API_KEY", "barley")
    monkeypatch.setenv("FITDOCTOR_URL", service.url)
    line = refusal(run("diagnose", "healthy.csv"))
    assert "FITDOCTOR_API_KEY" in line
    assert "barley" not in line


def test_an_unreachable_service_is_an_error_and_not_a_failed_gate(run):
    url = f"http://127.0.0.1:{free_port()}"
    assert f"No answer from {url}" in refusal(run("diagnose", "healthy.csv", "--url", url))


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_job(service, interrupt):
    def jobs(status):
        return float(re.search(rf"^fitdoctor_jobs_{status} (\S+)", service.get("/metrics").text, re.M)[1])

    long_job = [*SINE[:-1], "mlp", "--values", "64", "--trials", "3000", "--url", service.url]
    # A shell starts background commands with SIGINT ignored, and children inherit that.
    with subprocess.Popen(
        [*COMMAND, "decompose", *long_job], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: jobs("running") or process.poll() is not None)
        process.send_signal(interrupt)
        assert process.wait(DEADLINE) == 130
    assert jobs("running") == jobs("queued") == 0
