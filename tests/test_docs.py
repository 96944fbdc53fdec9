"""The examples in the docs run. A block marked sh or python is run; one marked bash installs or serves, and is not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import fitdoctor
from fitdoctor.api.answers import REQUEST_TYPES
from fitdoctor.api.app import create_api
from fitdoctor.options import flat_fields
from tests.serving import Service

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page.name: page.read_text(encoding="utf-8") for page in PAGES}


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("docs")) as service:
        yield service


@pytest.fixture
def run(api, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".git").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FITDOCTOR_")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= {"NO_PROXY": "127.0.0.1", "GITHUB_STEP_SUMMARY": "summary.md"}

    def run_script(language, script):
        if "jq " in script and not shutil.which("jq"):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no jq on PATH")
        interpreter = [sys.executable] if language == "python" else ["bash", "-e"]
        command = [*interpreter, "-c", script.replace("localhost:8000", f"127.0.0.1:{api.port}")]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run_script


@pytest.mark.parametrize("page", [page for page in TEXTS if blocks("(?:python|sh|text)", TEXTS[page])])
def test_examples_run_and_print_what_is_shown(run, page):
    # Python goes first, so that it can write a file for the page's commands.
    scripts = {language: "\n".join(blocks(language, TEXTS[page])) for language in ("python", "sh")}
    printed = " ".join(" ".join(run(language, script) for language, script in scripts.items() if script).split())
    for shown in blocks("text", TEXTS[page]):
        assert " ".join(shown.split()) in printed


def test_the_steps_of_the_ci_recipes(run, tmp_path):
    github, _, gitlab = map(yaml.safe_load, blocks("yaml", TEXTS["ci.md"]))
    steps = [step.get("run", "") for job in github["jobs"].values() for step in job["steps"]] + gitlab["fit"]["script"]
    shutil.copytree(ROOT / "examples/seeds", tmp_path / "runs")
    (tmp_path / "train.py").write_text("print(open('examples/healthy.csv').read())")
    run("sh", "\n".join(step for step in steps if re.search("fitdoctor (diagnose|compare)", step)))
    assert "Gate passed" in (tmp_path / "comment.md").read_text()
    assert "Gate passed" in (tmp_path / "summary.md").read_text()
    assert "<testsuite" in (tmp_path / gitlab["fit"]["artifacts"]["reports"]["junit"]).read_text()


def test_the_settings_in_pyproject_toml_are_valid(run, tmp_path):
    (tmp_path / "pyproject.toml").write_text(*blocks("toml", TEXTS["ci.md"]))
    assert '"target": 0.2' in run("sh", "fitdoctor diagnose examples/healthy.csv --format json")
    assert '"max_drop": 0.005' in run("sh", "fitdoctor compare 0.9,0.91 0.9,0.92 --metric accuracy --format json")


def missing(names, page):
    written = set(re.findall(r"[\w/-]+", " ".join(re.findall(r"`([^`\n]+)`", TEXTS[page]))))
    return sorted(set(names) - written)


def test_every_route_field_and_function_is_in_the_docs():
    requests = [model for kind, model in REQUEST_TYPES.items() if kind != "examples"]
    fields = [name for model in (*requests, fitdoctor.Context, fitdoctor.Diagnosis) for name in model.model_fields]
    options = set(flat_fields(fitdoctor.FileOptions)) - {"retention_after"}
    routes = [path.removesuffix("{id}") for path in create_api().openapi()["paths"]]
    assert missing([*fields, *options, *routes], "api.md") == []
    methods = [name for name in vars(fitdoctor.Client) if name[0].islower() and name != "close"]
    assert missing([*fitdoctor.__all__, *methods], "cli-and-python.md") == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", TEXTS["README.md"]))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page.name]):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
