import json
import shutil
import subprocess
import sys

import pytest

from fitdoctor.options import flat_fields
from fitdoctor.schemas.limits import MAX_BODY_BYTES
from fitdoctor.schemas.reading import FileOptions
from tests.cli.support import COMMAND, LOGS, answer, refusal


@pytest.mark.parametrize(
    ("arguments", "status", "last_line"),
    [
        (["healthy.csv"], 0, "Gate passed"),
        (["overfit.csv"], 1, "Gate failed: overfitting"),
        (["overfit.csv", "--allow", "overfitting"], 0, "Gate passed"),
        (["diverged.csv"], 1, "Gate failed: diverged"),
    ],
)
def test_the_exit_status_follows_the_gate(run, arguments, status, last_line):
    done = run("diagnose", *arguments)
    assert (done.exit_code, done.stdout.splitlines()[-1], done.stderr) == (status, last_line, "")


def test_a_file_stdin_and_a_folder_give_one_answer(run, project):
    (project / "run").mkdir()
    shutil.copy("overfit.csv", "run/log.csv")
    places = (["overfit.csv"], ["-"], [], ["run"])
    answers = [answer(run("diagnose", *place, "--format", "json", input=LOGS["overfit.csv"])) for place in places]
    assert len({each["summary"] for each in answers}) == 1


def test_scores_can_stand_in_place_of_a_file(run):
    scores = ["--train", "24%", "--validation", '{"correct": 7400, "total": 10000}', "--best-possible", ".03"]
    got = answer(run("diagnose", *scores, "--metric", "error_rate", "--format", "json"))
    assert (got["verdict"], got["bias"], got["variance"]) == ("underfitting", pytest.approx(0.21), pytest.approx(0.02))


def test_every_request_field_has_an_option(run):
    usage = run("diagnose", "--help").stdout
    assert [name for name in flat_fields(FileOptions) if f"--{name.replace('_', '-')} " not in usage] == []
    assert "The score that is good enough" in " ".join(usage.split())


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_best_possible_score_can_be_a_floor_file(run, project, wrapped):
    floor = {"metric": "mse", "best_possible": 2, "low": 1.9, "high": 2.1, "reached": 2.2, "dummy": 9}
    (project / "floor.json").write_text(json.dumps({"id": "a", "result": floor} if wrapped else floor))
    scores = ["--train", "5", "--validation", "5.1", "--metric", "mse", "--format", "json"]
    got = answer(run("diagnose", *scores, "--best-possible", "floor.json"))
    assert (got["best_possible"], got["verdict"]) == (2, "underfitting")


def test_what_is_piped_in_can_be_shown_as_it_comes(run):
    done = run("diagnose", "--echo", "--format", "json", input=LOGS["healthy.csv"])
    assert (done.stderr, answer(done)["gate"]["passed"]) == (LOGS["healthy.csv"], True)


@pytest.mark.slow
def test_a_script_that_prints_past_the_limit_is_not_killed():
    script = f"import sys; [sys.stdout.buffer.write(b'x' * 2**20) for _ in range({MAX_BODY_BYTES // 2**20 + 8})]"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as training:
        done = subprocess.run([*COMMAND, "diagnose"], stdin=training.stdout, capture_output=True, text=True)
        training.stdout.close()
    assert (training.returncode, done.returncode, "larger than the limit" in done.stderr) == (0, 2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv: No such file"),
        (["healthy.csv", "-"], "stdin: "),
        (["healthy.csv", "--allow", "overfit"], "allow[0]"),
        (["healthy.csv", "--target", "good"], "target: write a number"),
        (["healthy.csv", "--retention-before", "0.3"], "retention_after"),
        (["healthy.csv", "--best-possible", "examples/decompose.json"], "is not an estimate"),
        (["healthy.csv", "--train", "loss"], "--train-column"),
        (["--train", "0.1", "--metric", "mse"], "validation: this field is required"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(run, arguments, cause):
    assert cause in refusal(run("diagnose", *arguments, input="nothing to see"))


def test_a_log_past_the_limit_is_refused(run, monkeypatch):
    monkeypatch.setattr("fitdoctor.cli.inputs.MAX_BODY_BYTES", len(LOGS["healthy.csv"]) - 1)
    assert "larger than the limit" in refusal(run("diagnose", "healthy.csv"))


def test_a_crash_or_a_mistyped_option_is_not_a_failed_gate(run, monkeypatch):
    monkeypatch.setattr("fitdoctor.diagnose_log", lambda *_: 1 / 0)
    assert run("diagnose", "healthy.csv").exit_code == run("diagnose", "--tagret", "1").exit_code == 2


def test_a_file_name_cannot_command_a_ci_runner(run):
    assert r"a\n::error::#\x23[error]" in refusal(run("diagnose", "a\n::error::##[error]"))


def test_a_local_diagnosis_loads_no_web_job_or_plotting_library():
    script = "import atexit, json, sys; atexit.register(lambda: json.dump(list(sys.modules), sys.stderr))\n"
    script += "from fitdoctor.cli import main; main()"
    arguments = ["diagnose", "healthy.csv", "overfit.csv", "--output", "a.xml", "--output", "a.md"]
    loaded = set(json.loads(subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).stderr))
    assert "fitdoctor.diagnosis" in loaded
    web = {"fastapi", "starlette", "uvicorn", "httpx", "pydantic_settings", "fitdoctor.api"}
    jobs = {"dbos", "sqlalchemy", "pebble", "fitdoctor.jobs", "fitdoctor.decomposition"}
    assert not loaded & {*web, *jobs, "sklearn", "scipy", "numba", "matplotlib", "jinja2", "openpyxl", "pyarrow"}


def test_the_version_is_printed():
    assert subprocess.check_output([*COMMAND, "--version"], text=True).startswith("fitdoctor 0.")
