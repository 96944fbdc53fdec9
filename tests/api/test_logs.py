from fitdoctor.api.logs import trace
from tests.api.checks import METRICS, RUN, log_lines
from tests.serving import wait_until


def line_of(service, response):
    identity = response.headers["x-request-id"]
    (line,) = wait_until(lambda: [line for line in log_lines(service) if line.get("request_id") == identity])
    return line


def test_each_request_has_a_line_under_its_id(api):
    line = line_of(api, api.post(METRICS, json=RUN))
    assert (line["level"], line["method"], line["route"], line["status"]) == ("info", "POST", METRICS, 200)


def test_a_callers_id_is_kept_if_it_looks_like_one(api):
    assert line_of(api, api.get("/v1/catalog", headers={"x-request-id": "build-7"}))["request_id"] == "build-7"
    assert len(api.get("/health", headers={"x-request-id": 'a "b"'}).headers["x-request-id"]) == 16


def test_nothing_that_was_sent_is_logged(guarded):
    secret = "confidential"
    part = f"--x\r\ncontent-disposition: form-data; name=file\r\ncontent-transfer-encoding: {secret}\r\n\r\n1\r\n--x--"
    guarded.post(METRICS, json={**RUN, "metric": secret})
    guarded.post(METRICS, json=RUN, headers={"authorization": f"Bearer {secret}"})
    guarded.post("/v1/diagnose/file", params={"train_column": secret}, content=f"{secret},b\n1,2\n")
    guarded.post("/v1/diagnose/file", content=part, headers={"content-type": "multipart/form-data; boundary=x"})
    guarded.get(f"/v1/decompose/jobs/{secret}")
    line_of(guarded, guarded.get(f"/{secret}"))
    logged = guarded.log.read_text()
    assert secret not in logged
    assert "the-key" not in logged


def test_a_trace_names_causes_but_not_their_messages():
    error = RuntimeError("private")
    error.__cause__ = KeyError("private")
    assert trace(error) == ["KeyError", "RuntimeError"]
