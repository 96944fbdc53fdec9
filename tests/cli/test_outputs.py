import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.support import COMMAND, LOGS, refusal


def test_one_run_prints_text_and_writes_every_other_format(run):
    names = ("a.json", "a.md", "a.XML", "a.html", "a.svg", "a.txt")
    done = run("diagnose", "overfit.csv", *(f"--output=reports/{name}" for name in names))
    data, markdown, junit, html, svg, text = (Path("reports", name).read_text("utf-8") for name in names)
    (today,) = re.findall(r" · \d{4}-\d\d-\d\d", text)
    assert (done.exit_code, done.stdout) == (1, text.replace(today, ""))
    assert all("overfit.csv · " in kept and today in kept for kept in (text, markdown, html, svg))
    assert json.loads(data)["verdict"] == "overfitting"
    assert markdown.startswith("### ")
    assert ElementTree.fromstring(junit).find(".//testcase").get("classname") == "fitdoctor: overfit.csv"
    assert html.lower().startswith("<!doctype html")
    assert ElementTree.fromstring(svg).tag.endswith("svg")


@pytest.mark.parametrize(
    ("arguments", "printed", "written"),
    [
        (["--format", "markdown", "--output", "summary"], "Overfitting", "###"),
        (["--format", "junit", "--output", "a.xml"], "Overfitting", "<?xml"),
        (["--format", "json", "--output", "a.xml"], "{", "<?xml"),
        (["--format", "json", "--output", "-", "--output", "a.json"], "{", "{"),
    ],
)
def test_format_goes_to_the_file_that_takes_it_or_else_to_stdout(run, arguments, printed, written):
    assert run("diagnose", "overfit.csv", *arguments).stdout.startswith(printed)
    assert Path(arguments[-1]).read_text("utf-8").startswith(written)


def test_an_input_is_never_overwritten(run):
    assert "would overwrite" in refusal(run("diagnose", "healthy.csv", "--output", "examples/../healthy.csv"))
    assert Path("healthy.csv").read_text() == LOGS["healthy.csv"]
    Path("floor.json").write_text("{}")
    assert "would overwrite" in refusal(
        run("diagnose", "healthy.csv", "--best-possible=floor.json", "-o", "floor.json")
    )


def test_colour_is_only_for_those_who_want_it(run, monkeypatch):
    assert "\x1b" not in run("diagnose", "overfit.csv").stdout
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[1;31mOverfitting" in run("diagnose", "overfit.csv", "--output", "a.txt").stdout
    assert "\x1b" not in Path("a.txt").read_text("utf-8")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in run("diagnose", "overfit.csv").stdout


@pytest.mark.slow
def test_an_ascii_pipe_gets_ascii_text_and_documents_stay_utf8(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    Path("März.csv").write_text(LOGS["worse.csv"])
    command = [*COMMAND, "diagnose", "März.csv", "healthy.csv", "--verbose"]
    text = subprocess.check_output(command).decode("ascii")
    assert "healthy.csv - loss" in text
    assert r"M\xe4rz.csv" in text
    assert "März.csv" in subprocess.check_output([*command, "--format", "markdown"]).decode()


@pytest.mark.slow
def test_a_reader_that_leaves_early_changes_neither_the_status_nor_the_files():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "diagnose", "healthy.csv", "--output", "a.xml"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr, Path("a.xml").exists()) == (0, b"", True)
