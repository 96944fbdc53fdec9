"""What works without the libraries that fitdoctor-slim leaves out. .ci/check-wheel runs this in a real one too."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
LEFT_OUT = (
    "dbos fastapi fastapi_offline google joblib llvmlite mimeparse numba openpyxl pandas platformdirs "
    "prometheus_client psycopg pyarrow pydantic_settings scipy sklearn sqlalchemy starlette threadpoolctl uvicorn"
)
COMMAND = "from fitdoctor.cli import main; main()"


def python(program, *arguments):
    hiding = f"import sys; sys.modules.update(dict.fromkeys({LEFT_OUT.split()}))\n"
    command = [sys.executable, "-c", hiding + program, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)


def test_help_and_the_version_are_printed():
    assert python(COMMAND, "--version").stdout.startswith("fitdoctor 0.")
    assert "decompose" in python(COMMAND, "--help").stdout
    assert "--best-possible" in python(COMMAND, "diagnose", "--help").stdout


def test_a_log_is_diagnosed_in_every_format(tmp_path):
    reports = [tmp_path / f"report.{ending}" for ending in ("json", "md", "xml", "html", "svg")]
    ended = python(COMMAND, "diagnose", "examples/keras.csv", *(f"--output={path}" for path in reports))
    assert (ended.returncode, ended.stderr) == (1, "")
    assert all("overfitting" in text.lower() for text in (ended.stdout, *(path.read_text() for path in reports)))


def test_a_large_table_of_examples_is_searched_for_slices(tmp_path):
    rows = (f"q{row},{row % 7 > (row % 4 == 0)},r{row % 4},{row % 101 / 8}\n" for row in range(40_000))
    (path := tmp_path / "examples.csv").write_text("example_id,correct,region,size\n" + "".join(rows))
    found = json.loads(python(COMMAND, "diagnose", path, "--format", "json").stdout)["slices"]
    assert [(each["column"], each["value"]) for each in found] == [("region", "r0")]


def test_every_name_loads_and_every_kind_is_answered():
    program = """
from fitdoctor import *
scores = dict(metric="mse", train=[1, 2, 3], validation=[9, 7, 6])
for request in (
    Metrics(**scores),
    History(**scores),
    LearningCurve(sizes=[10, 20, 40], **scores),
    Sweep(parameter="alpha", values=[1, 2, 4], **scores),
):
    print(diagnose(request).kind)
print(compare(CompareRequest(metric="mse", before=[1, 1.1, 1.2], after=[2, 2.1, 2.3])).gate.passed)
print(budget(BudgetRequest(noise_variance=1, candidates=[dict(name="a", bias=1, variance=1)])).best.total)
"""
    ended = python(program)
    assert ended.stdout.split() == ["metrics", "history", "learning-curve", "sweep", "False", "3.0"], ended.stderr


def test_logs_are_compared():
    ended = python(COMMAND, "compare", "examples/healthy.csv", "examples/healthy.csv")
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_service_is_asked_for_what_cannot_be_done_here(tmp_path):
    program = f"""
import httpx
def refuse(self, request):
    return httpx.Response(422, json=dict(detail="It reached " + request.url.path), request=request)
httpx.HTTPTransport.handle_request = refuse
{COMMAND}"""
    (table := tmp_path / "table.csv").write_text("a,y\n" + "".join(f"{a},{a * a % 7 + a}\n" for a in range(80)))
    for route, arguments in {"floor": ["floor"], "jobs": ["decompose", "--family=ridge", "--values=1"]}.items():
        ended = python(program, *arguments, table, "--target=y", "--url=http://localhost")
        assert ended.stderr.endswith(f"It reached /v1/decompose/{route}\n")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["serve"], "pip uninstall fitdoctor-slim"),
        (["worker"], "pip uninstall fitdoctor-slim"),
        (["decompose", "examples/decompose.json"], "Or ask a service"),
        (["diagnose", "tests/readers/logs/keras-board"], "pip install protobuf"),
    ],
)
def test_a_command_that_needs_more_says_what_to_install(arguments, remedy):
    ended = python(COMMAND, *arguments)
    assert (ended.returncode, ended.stderr.strip().count("\n")) == (2, 0)
    assert remedy in ended.stderr
    assert "itself failed" not in ended.stderr


def test_a_parquet_file_says_what_to_install(tmp_path):
    (path := tmp_path / "log.parquet").write_bytes(b"PAR1" * 2)
    for log in (path, tmp_path):
        ended = python(COMMAND, "diagnose", log)
        assert (ended.returncode, "pip install pyarrow" in ended.stderr) == (2, True)


def test_the_learners_do_not_run_on_whatever_versions_stand_beside_the_light_install():
    program = """
from importlib import metadata
from fitdoctor import installation
metadata.distributions = lambda name: [name] * (name == "fitdoctor-slim")
installation.find_spec = bool
installation.require("estimators")
installation.require("learners")
"""
    assert "NotInstalledError: Fitting models here needs" in python(program).stderr


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("estimate_floor(dict(a=list(range(80)), y=[a * a % 7 + a for a in range(80)]), 'y')", "Or ask a service"),
        ("decompose_estimator(None, [], [], [], [])", "pip install scikit-learn"),
        ("diagnose_log(sys.argv[1])", "pip install openpyxl"),
    ],
)
def test_a_function_that_needs_more_says_what_to_install(call, remedy, tmp_path):
    with ZipFile(path := tmp_path / "log.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    assert remedy in python(f"import fitdoctor\ntry: fitdoctor.{call}\nexcept ImportError as e: print(e)", path).stdout
