import json
import shutil
import subprocess
import sys

import pytest

from fitdoctor.cli.commands import build_app
from fitdoctor.schemas.observations import Context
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


def test_every_request_field_has_an_option():
    usage = build_app(["diagnose"]).registered_commands[0].callback.__annotations__
    assert {*FileOptions.model_fields, *Context.model_fields} - {"context", "retention"} <= set(usage)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv: No such file"),
        (["healthy.csv", "-"], "stdin: "),
        (["healthy.csv", "--allow", "overfit"], "allow[0]"),
        (["healthy.csv", "--target", "good"], "target: write a number"),
        (["healthy.csv", "--retention-before", "0.3"], "retention.after"),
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
    monkeypatch.setattr("fitdoctor.logs.diagnose_log", lambda *_: 1 / 0)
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
    assert not loaded & {*web, *jobs, "sklearn", "scipy", "numba", "matplotlib", "jinja2", "openpyxl"}


def test_the_version_is_printed():
    assert subprocess.check_output([*COMMAND, "--version"], text=True).startswith("fitdoctor 0.")
