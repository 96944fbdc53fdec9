import pytest
from starlette.exceptions import HTTPException

from fitdoctor.api.access import Access
from fitdoctor.settings import Settings
from tests.api.checks import METRICS, RUN, detail_of

LOCAL = "localhost:8000"
REBOUND = {"origin": "http://other.example:8000", "host": "other.example:8000", "sec_fetch_site": "same-origin"}


def allows(headers, **settings):
    raw = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    try:
        Access(Settings(**settings)).check_site({"headers": raw})
    except HTTPException:
        return False
    return True


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "fit.example"},
        {"origin": "http://localhost:8000", "host": LOCAL},
        {"origin": "http://[::1]:8000", "host": "[::1]:8000"},
        {"origin": "https://fit.example", "host": "fit.example"},
        {"origin": "https://fit.example", "host": LOCAL, "sec_fetch_site": "same-origin"},
        {"origin": "http://fit.example", "host": LOCAL, "x_forwarded_host": "fit.example, inner"},
    ],
)
def test_scripts_and_the_services_own_page_pass_directly_or_through_a_proxy(headers):
    assert allows(headers, allowed_hosts="fit.example")


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example", "host": LOCAL},
        {"origin": "http://localhost:3000", "host": LOCAL},
        {"origin": "http://localhost:3000", "host": LOCAL, "sec_fetch_site": "same-site"},
        {"origin": "http://fit.example", "host": "fit.example", "sec_fetch_site": "cross-site"},
        {"origin": "null", "host": LOCAL},
    ],
)
def test_other_sites_are_refused_unless_listed(headers):
    assert not allows(headers, allowed_hosts="fit.example")
    assert allows(headers, allowed_hosts="fit.example", cors_origins="*")


@pytest.mark.parametrize("host", [LOCAL, "LocalHost.", "fit.localhost", "127.0.0.1:8000", "[::1]:8000", "10.1.2.3", ""])
def test_names_that_no_other_site_can_own_always_serve(host):
    assert allows({"host": host})
    assert allows({"host": host}, host="0.0.0.0", allowed_hosts="fit.example")


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", "notlocalhost"]
)
def test_any_other_name_is_refused_on_loopback_whatever_else_is_sent(host):
    assert not allows({"host": host})
    assert not allows({**REBOUND, "host": host, "x_forwarded_host": LOCAL}, cors_origins="*")


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"api_key": "key"}])
def test_any_name_serves_in_a_container_or_with_a_key_until_names_are_listed(settings):
    assert allows(REBOUND, **settings)
    assert not allows(REBOUND, allowed_hosts="fit.example", **settings)


@pytest.mark.parametrize("listed", ["other.example", "*", "*.example", "a.example, https://Other.example:8443/"])
def test_a_proxys_name_can_be_listed(listed):
    assert allows(REBOUND, allowed_hosts=listed)


@pytest.mark.parametrize("path", ["/", "/metrics", "/v1/catalog"])
def test_the_refusal_says_how_to_list_a_name(api, path):
    assert "FITDOCTOR_ALLOWED_HOSTS" in detail_of(api.get(path, headers={"host": "other.example"}), 421)


def test_the_refusal_says_how_to_list_a_site(api):
    for method in ("POST", "OPTIONS"):
        headers = {"origin": "https://other.example", "access-control-request-method": "POST"}
        assert "FITDOCTOR_CORS_ORIGINS" in detail_of(api.request(method, METRICS, headers=headers), 403)


def test_a_listed_site_can_read_answers_and_problems(guarded):
    site = {"origin": "https://dash.example", "authorization": ""}
    asked = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    answers = [
        guarded.options(METRICS, headers=site | asked),
        guarded.post(METRICS, json=RUN, headers=site),
        guarded.post(METRICS, json=RUN, headers={"origin": site["origin"]}),
    ]
    assert [answer.status_code for answer in answers] == [200, 401, 200]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {site["origin"]}


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer the-ke", "Bearer the-key2", "Basic the-key", b"Bearer \xff"])
def test_a_wrong_key_is_refused(guarded, given):
    response = guarded.post(METRICS, json=RUN, headers={"authorization": given})
    assert "Authorization: Bearer" in detail_of(response, 401)
    assert response.headers["www-authenticate"] == "Bearer"


def test_the_key_guards_every_route_under_v1_and_no_other(guarded):
    for path, operations in guarded.get("/openapi.json").json()["paths"].items():
        for method in operations:
            status = guarded.request(method, path, headers={"authorization": ""}).status_code
            assert status == (401 if path.startswith("/v1") else 200)
    assert guarded.get("/v1/catalog", headers={"authorization": "bearer the-key"}).is_success
