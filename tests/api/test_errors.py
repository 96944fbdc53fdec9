import pytest

from tests.api.checks import METRICS, detail_of


@pytest.mark.parametrize(
    "path", ["/v1/diagnose/learning_curve", "/v1/diagnose/learning-curve/", "/diagnose/learning-curve"]
)
def test_a_mistyped_path_points_to_the_right_one(api, path):
    assert "Did you mean /v1/diagnose/learning-curve?" in detail_of(api.post(path), 404)


@pytest.mark.parametrize(
    ("method", "path", "allow"),
    [("GET", METRICS, "POST"), ("POST", "/health", "GET, HEAD"), ("PUT", "/v1/decompose/jobs/1", "DELETE, GET, HEAD")],
)
def test_a_wrong_method_lists_the_right_ones(api, method, path, allow):
    response = api.request(method, path)
    assert allow in detail_of(response, 405)
    assert response.headers["allow"] == allow


def test_a_wrong_parameter_is_named(api):
    assert detail_of(api.get("/v1/decompose/jobs/1?wait=soon"), 422).startswith("wait: ")
