import json
import subprocess
import sys
from pathlib import Path

import pytest

from fitdoctor.api.openapi import document_text
from tests.serving import Service

WRITTEN = Path(__file__).parents[2] / "openapi" / "openapi.json"
POSTS = {path: item["post"] for path, item in json.loads(document_text())["paths"].items() if "post" in item}


def test_the_written_document_is_current():
    is_current = WRITTEN.read_text(encoding="utf-8") == document_text()
    assert is_current, "openapi/openapi.json is stale: run `make generate`"


def test_the_service_serves_that_document(api):
    assert api.get("/openapi.json").json() == json.loads(document_text())


# A form of several files has no example that a document could hold.
@pytest.mark.parametrize("path", [path for path in POSTS if path != "/v1/compare/files"])
def test_each_routes_example_works(api, path):
    content = POSTS[path]["requestBody"]["content"]
    example = next(body["example"] for body in content.values() if "example" in body)
    query = {one["name"]: one["example"] for one in POSTS[path].get("parameters", []) if "example" in one}
    response = api.post(path, params=query, content=example if isinstance(example, str) else json.dumps(example))
    assert response.is_success, response.text
    assert "problem" not in response.json().get("results", [{}])[-1]


@pytest.mark.slow
def test_generated_requests_get_no_500_and_no_answer_outside_the_schema(tmp_path):
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_headers_conformance,response_schema_conformance"
    )
    # No job ends here, so a generated wait would last a minute.
    (tmp_path / "schemathesis.toml").write_text("[parameters]\nwait = 0\n")
    with Service(tmp_path, "--no-worker") as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--checks", checks]
        bounds = ["--seed", "1", "--max-examples", "25", "--phases", "examples,fuzzing", "--no-shrink"]
        run = subprocess.run([*command, *bounds], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
