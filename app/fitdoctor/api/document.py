"""The last touches to the OpenAPI document that FastAPI generates."""

from fitdoctor.api.declarations import Schema
from fitdoctor.api.problems import Problem

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed where the service has FITDOCTOR_API_KEY set."}


def complete_document(document: Schema) -> Schema:
    components = document["components"]
    schemas = {**components["schemas"], "Problem": Problem.model_json_schema()}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= body["schema"].pop("$defs", {})
            if path.startswith("/v1"):
                operation["security"] = [{"ApiKey": []}, {}]
    components["schemas"] = dict(sorted(schemas.items()))
    components["securitySchemes"] = {"ApiKey": _KEY}
    return document
