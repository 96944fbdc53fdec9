import pytest

from tests.serving import Service


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The service as it comes."""
    with Service(tmp_path_factory.mktemp("api")) as service:
        yield service


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """The service with a key, a listed origin and small limits, behind a proxy's prefix."""
    settings = {
        "FITDOCTOR_API_KEY": "the-key",
        "FITDOCTOR_CORS_ORIGINS": "https://dash.example",
        "FITDOCTOR_MAX_BODY_BYTES": "3000000",
        "FITDOCTOR_MAX_SPOOL_BYTES": "4000000",
        "FITDOCTOR_ROOT_PATH": "/fit",
    }
    with Service(tmp_path_factory.mktemp("guarded"), "--no-worker", **settings) as service:
        service.headers["authorization"] = "Bearer the-key"
        yield service
