import pytest
from starlette.requests import Request

from fitdoctor.api.formats import chosen_format
from fitdoctor.diagnosis import diagnose
from fitdoctor.reports import MEDIA_TYPES, render
from fitdoctor.schemas.observations import Metrics
from tests.api.checks import METRICS, RUN, detail_of


@pytest.mark.parametrize(
    ("query", "accept", "expected"),
    [
        ("", "*/*", "json"),
        ("", "", "json"),
        ("", "application/json, text/plain, */*", "json"),
        ("", "application/pdf", "json"),
        ("", "text/html;q=0", "json"),
        ("", "text/html;q=much", "html"),
        ("", "TEXT/Markdown; charset=utf-8", "markdown"),
        ("", "text/plain, */*", "text"),
        ("", "text/plain;q=0.5, application/xml", "junit"),
        ("", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "html"),
        ("", "image/avif,image/webp,image/*,*/*;q=0.8", "svg"),
        ("format=SVG", "application/json", "svg"),
    ],
)
def test_the_format_that_is_chosen(query, accept, expected):
    scope = {"type": "http", "query_string": query.encode(), "headers": [(b"accept", accept.encode())]}
    assert chosen_format(Request(scope)) == expected


@pytest.mark.parametrize("format", [format for format in MEDIA_TYPES if format != "json"])
def test_each_report_is_served_as_it_is_rendered(api, format):
    response = api.post(METRICS, json=RUN, headers={"accept": MEDIA_TYPES[format]})
    assert response.headers["content-type"].startswith(MEDIA_TYPES[format])
    assert response.text == render(diagnose(Metrics(**RUN)), format)
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


def test_an_unknown_format_lists_the_known(api):
    assert "markdown" in detail_of(api.post(METRICS + "?format=pdf", json=RUN), 422)


@pytest.mark.parametrize("route", ["metrics", "file"])
def test_verbose_gives_the_whole_report(api, route):
    scores = {"metric": "mse", "train": 1, "validation": 2}
    body = {"json": scores} if route == "metrics" else {"content": "epoch,loss,val_loss\n1,2,3\n2,1,2\n3,0.5,1.8\n"}
    short, whole, wrong = (
        api.post(f"/v1/diagnose/{route}?format=text&verbose={each}", **body) for each in ("false", "true", "very")
    )
    assert ("Variance" in short.text, "Variance" in whole.text) == (False, True)
    assert wrong.json()["detail"] == "verbose: write true or false."
