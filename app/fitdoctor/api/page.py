"""The page for people, at the root. It is a client of the API, with one route of its own for typed numbers."""

from functools import cache
from importlib.resources import files
from typing import get_args

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from fitdoctor.api.page_examples import EXAMPLES
from fitdoctor.api.page_numbers import read_fields
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.reports.html import STYLESHEET, STYLESHEET_SOURCE
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.metric import FLOOR_METRICS, METRICS
from fitdoctor.schemas.reading import BEST_RUN

router = APIRouter(include_in_schema=False)

_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_ASSETS = {
    file.name: (file.read_bytes(), media_type)
    for file in (files("fitdoctor.api") / "static").iterdir()
    if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
}
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {STYLESHEET_SOURCE}; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# After an upgrade, a browser must not run the old scripts on the new page.
_FRESH = {"cache-control": "no-cache"}


@cache
def _page(needs_key: bool, max_bytes: int) -> str:
    templates = Environment(loader=PackageLoader("fitdoctor.api", "static"), autoescape=True, undefined=StrictUndefined)
    # An example's fields are filled in order, since one may reveal another.
    templates.policies["json.dumps_kwargs"] = {}
    return templates.get_template("index.html").render(
        needs_key=needs_key,
        max_bytes=max_bytes,
        stylesheet=STYLESHEET,
        examples=EXAMPLES,
        metrics=[metric.name for metric in METRICS],
        model_families={family: family.replace("_", " ") for family in get_args(ModelFamily)},
        floor_metrics={name: words for metrics in FLOOR_METRICS.values() for name, words in metrics.items()},
        families=HYPERPARAMETERS,
        best_run=BEST_RUN,
    )


@router.get("/")
async def page(request: Request) -> Response:
    settings = request.app.state.settings
    html = _page(settings.api_key is not None, settings.max_body_bytes)
    return HTMLResponse(html, headers={**_FRESH, "content-security-policy": _POLICY})


@router.get("/page/numbers")
async def numbers(request: Request) -> Response:
    return JSONResponse(read_fields(request.query_params.multi_items()))


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    content, media_type = _ASSETS[name]
    return Response(content, headers=_FRESH, media_type=media_type)
