import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from fitdoctor.api.sample_requests import REQUESTS

METRICS = "/v1/diagnose/metrics"
RUN = REQUESTS["metrics"]


def detail_of(response, status):
    """The detail of an answer that must be a problem with this status."""
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    problem = response.json()
    assert (set(problem), problem["status"]) == ({"type", "title", "status", "detail"}, status)
    return problem["detail"]


def padded(size):
    """The example run, as a body of exactly this size."""
    return json.dumps(RUN).ljust(size).encode()


def log_lines(service):
    return [json.loads(line) for line in service.log.read_text().split("\n")[:-1]]


@contextmanager
def unfinished_post(service, length, start=b""):
    """A connection that has promised a body of this length, and sent only its start."""
    with closing(HTTPConnection("127.0.0.1", service.port, timeout=service.timeout.read)) as connection:
        connection.putrequest("POST", METRICS)
        connection.putheader("content-length", length)
        connection.putheader("authorization", service.headers.get("authorization", ""))
        connection.endheaders(start)
        yield connection
