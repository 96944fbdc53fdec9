"""Which format a request asks for, and a result as a response in it."""

from collections.abc import Collection
from functools import lru_cache

from mimeparse import MimeTypeParseException, best_match
from starlette.requests import Request
from starlette.responses import Response

from fitdoctor.reports import MEDIA_TYPES, Format, render
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.errors import NAME_SHOWN, InputError

# These hold a chart, whose several milliseconds the event loop cannot spare.
DRAWN: frozenset[Format] = frozenset({"html", "svg"})
REPORT_OPTIONS = ("format", "verbose")

_VARY = {"vary": "Accept"}
# A report quotes its caller's text. Should any ever slip through unescaped, it can still run and load nothing.
_INERT = {**_VARY, "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


def chosen_format(request: Request) -> Format:
    """?format= if given, else the best that Accept allows, else JSON."""
    if request.scope["query_string"] and (name := request.query_params.get("format")):
        for format in MEDIA_TYPES:
            if format == name.lower():
                return format
        raise InputError(f"format: write one of {', '.join(MEDIA_TYPES)}.")
    return _negotiate(request.headers.get("accept", "*/*"))


def is_verbose(request: Request) -> bool:
    written = request.query_params.get("verbose", "").lower() if request.scope["query_string"] else ""
    if written not in ("true", "1", "false", "0", ""):
        raise InputError("verbose: write true or false.")
    return written in ("true", "1")


def refuse_other_parameters(request: Request, known: Collection[str]) -> None:
    """An option in the wrong place would otherwise be dropped in silence, and change the answer."""
    for name in request.query_params if request.scope["query_string"] else ():
        if name not in known:
            takes = f"only {', '.join(known)}" if known else "none"
            raise InputError(
                f"{name[:NAME_SHOWN]}: unknown query parameter. This route takes {takes}; fields go in the JSON body."
            )


@lru_cache(maxsize=64)
def _negotiate(accept: str) -> Format:
    # The last type wins a tie, so JSON is put last. It is also the answer where nothing else is acceptable.
    formats = {media_type: format for format, media_type in reversed(MEDIA_TYPES.items())}
    try:
        return formats.get(best_match(formats, accept.lower()), "json")
    except MimeTypeParseException:
        return "json"


def write(result: Result, format: Format, name: str = "", verbose: bool = False) -> bytes:
    if format == "json":
        return result.__pydantic_serializer__.to_json(result)
    return render(result, format, name, verbose=verbose).encode()


def document_response(document: bytes, format: Format) -> Response:
    return Response(document, 200, _VARY if format == "json" else _INERT, MEDIA_TYPES[format])
