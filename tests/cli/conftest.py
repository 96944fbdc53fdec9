import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fitdoctor.cli.commands import build_app
from tests.cli.support import LOGS
from tests.serving import Service

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder: a repository that holds a few logs, with none of the developer's settings."""
    folder = tmp_path / "project"
    shutil.copytree(EXAMPLES, folder / "examples")
    (folder / ".git").mkdir()
    for name, text in LOGS.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.startswith("FITDOCTOR_") or name.endswith("_COLOR")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return folder


@pytest.fixture
def run():
    return lambda *arguments, input=None: CliRunner().invoke(build_app(list(arguments)), arguments, input=input)


@pytest.fixture(scope="session")
def keyed_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service"), FITDOCTOR_API_KEY="sesame") as service:
        service.headers["Authorization"] = "Bearer sesame"
        yield service


@pytest.fixture
def service(keyed_service, project, monkeypatch):
    monkeypatch.setenv("FITDOCTOR_API_KEY", "sesame")
    return keyed_service
