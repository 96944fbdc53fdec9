import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fitdoctor.api.openapi import document_text
from fitdoctor.reports import MEDIA_TYPES
from tests.serving import Service

WRITTEN = Path(__file__).parents[2] / "openapi" / "openapi.json"
DOCUMENT = json.loads(document_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
OPERATIONS = [operation for item in DOCUMENT["paths"].values() for operation in item.values()]
POSTS = {path: item["post"] for path, item in DOCUMENT["paths"].items() if "post" in item}


def schemas_under(part, found):
    for name in set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(part))) - found:
        found.add(name)
        schemas_under(SCHEMAS[name], found)
    return found


def with_reports():
    """The document, with the reports that it tells of in words declared as well."""
    document = json.loads(document_text())
    for operation in (operation for item in document["paths"].values() for operation in item.values()):
        if "?format=" in (answer := operation["responses"]["200"])["description"]:
            answer["content"] = {kind: {} for kind in MEDIA_TYPES.values()} | answer["content"]
    return document


def test_the_written_document_is_current():
    is_current = WRITTEN.read_text(encoding="utf-8") == document_text()
    assert is_current, "openapi/openapi.json is stale: run `make generate`"


def test_the_service_serves_that_document(api):
    assert api.get("/openapi.json").json() == DOCUMENT


def test_a_generated_client_gets_one_type_for_each_answer():
    for operation in OPERATIONS:
        answers = [answer for status, answer in operation["responses"].items() if status.startswith("2")]
        types = {json.dumps(body["schema"]) for answer in answers for body in answer["content"].values()}
        assert len(types) == 1, operation["operationId"]


def test_a_generated_client_need_not_send_a_field_that_has_a_default():
    sent = schemas_under([operation.get("requestBody") for operation in OPERATIONS], set())
    fields = {(name, key): field for name in sent for key, field in SCHEMAS[name].get("properties", {}).items()}
    assert [place for place, field in fields.items() if "default" in field] == []
    assert fields["CompareRequest", "max_drop"]["description"].endswith("Default: `0.0`.")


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
    (tmp_path / "api.json").write_text(json.dumps(with_reports()))
    with Service(tmp_path, "--no-worker") as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", "api.json", "--url", service.url]
        bounds = ["--seed", "1", "--max-examples", "25", "--phases", "examples,fuzzing", "--no-shrink"]
        run = subprocess.run([*command, "--checks", checks, *bounds], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
