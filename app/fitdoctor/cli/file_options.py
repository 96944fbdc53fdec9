"""The options of `diagnose`, as a request holds them."""

from typing import Any

from fitdoctor.cli.flags import as_list, as_value
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.observations import Context
from fitdoctor.schemas.reading import FileOptions

_SCORES = ("best_possible", "target", "current", "test", "retention_before", "retention_after")


def file_options(kept: dict[str, Any], given: dict[str, Any]) -> FileOptions:
    """The command line wins over what is kept. What neither sets stays unset, and is left to the log."""
    flat = kept | {name: as_value(value) if name in _SCORES else value for name, value in given.items()}
    if "forecast_sizes" in flat:
        flat["forecast_sizes"] = as_list(flat["forecast_sizes"])
    for name, opposite in (("fail_on", "allow"), ("allow", "fail_on")):
        if name in flat:
            # Added, not replaced: one more code on the command line must not switch off the project's own.
            standing = [code for code in as_list(kept.get(name, [])) if code not in as_list(given.get(opposite, []))]
            flat[name] = standing + as_list(given.get(name, []))

    context = {name: flat[name] for name in Context.model_fields if name in flat}
    if retention := {when: flat[name] for when in ("before", "after") if (name := f"retention_{when}") in flat}:
        context["retention"] = retention
    fields = {name: flat[name] for name in FileOptions.model_fields if name in flat}
    return validate(FileOptions, fields | ({"context": context} if context else {}))
