"""A model's flat options, as the query parameters of a route in the OpenAPI document."""

from collections.abc import Iterator

from pydantic import BaseModel

from fitdoctor.api.declarations import Schema
from fitdoctor.options import FlatField, flat_fields


def query_parameters(model: type[BaseModel]) -> Iterator[Schema]:
    whole = model.model_json_schema()
    for field in flat_fields(model).values():
        # A field that has several spellings, such as 0.03 or "3%", is plain text in a query.
        schema = _schema_of(field, whole) if len(field.types) == 1 else {"type": "string"}
        required = {"required": True} if field.name in whole.get("required", ()) else {}
        description = field.description or field.name.replace("_", " ").capitalize()
        yield {"name": field.name, "in": "query", "description": description, "schema": schema, **required}


def _schema_of(field: FlatField, whole: Schema) -> Schema:
    schema = whole
    for name in field.path:
        schema = schema["properties"][name]
        schema = schema.get("anyOf", [schema])[0]
        if reference := schema.get("$ref"):
            schema = whole["$defs"][reference.rpartition("/")[2]]
    return schema
