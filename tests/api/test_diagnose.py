import json
import math

import pytest

from fitdoctor.api.answers import REQUEST_TYPES
from fitdoctor.api.sample_requests import LOG, REQUESTS
from fitdoctor.diagnosis import diagnose
from tests.api.checks import METRICS, RUN, detail_of

FILE = "/v1/diagnose/file"
BATCH = "/v1/diagnose/batch"


@pytest.mark.parametrize("kind", REQUEST_TYPES)
def test_a_route_answers_as_the_library_does(api, kind):
    expected = diagnose(REQUEST_TYPES[kind](**REQUESTS[kind]))
    response = api.post(f"/v1/diagnose/{kind}", json=REQUESTS[kind])
    assert response.json() == expected.model_dump(mode="json")
    assert response.headers["fitdoctor-gate"] == ("passed" if expected.gate.passed else "failed")


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", "multipart/form-data", ""])
def test_a_body_is_json_whatever_its_type_says(api, content_type):
    response = api.post(METRICS, content=json.dumps(RUN), headers={"content-type": content_type})
    assert response.json()["cell"] == "C1"


def test_nan_and_infinity_in_a_series_are_failed_points(api):
    history = {"metric": "loss", "train": [1, 0.5, math.inf, math.nan], "validation": [1, 0.6, math.nan, None]}
    assert api.post("/v1/diagnose/history", content=json.dumps(history)).json()["verdict"] == "diverged"


@pytest.mark.parametrize(
    ("body", "mentions"),
    [
        (b"", "JSON"),
        (b"\xff\xfe\xfd", "JSON"),
        (b"[" * 100_000, "JSON"),
        (b'{"\\ud800": 1}', "JSON"),
        (b"[]", "object"),
        (b'{"metric": "mse", "train": NaN, "validation": 1}', "train"),
        (b'{"metric": "mse", "train": 1, "validation": 1, "targt": 1}', "target"),
    ],
    ids=range(7),
)
def test_a_bad_body_names_its_fault(api, body, mentions):
    assert mentions in detail_of(api.post(METRICS, content=body), 422)


def test_a_field_in_the_query_is_not_dropped_in_silence(api):
    assert "target: unknown query parameter" in detail_of(api.post(METRICS + "?target=0.1", json=RUN), 422)


def test_a_file_is_read_the_same_however_it_is_sent(api):
    options = {"best_possible": "0.05", "restores_best": "true"}
    raw = api.post(FILE, content=LOG, params=options).json()
    assert (raw["best"]["validation"], raw["best_possible"], raw["judged_at"]) == (0.64, 0.05, 4)
    assert api.post(FILE, files={"file": ("log.csv", LOG)}, params=options).json() == raw
    assert api.post(FILE, files={"any name": ("log.json", LOG)}, data=options).json() == raw


def test_a_files_faults_come_back_from_the_pool(api):
    assert "beta" in detail_of(api.post(FILE, content="alpha,beta\n1,2\n3,4\n5,6\n"), 422)
    assert "best_possible" in detail_of(api.post(FILE, content=LOG, params={"baseline": 1}), 422)


def test_one_bad_item_does_not_spoil_a_batch(api):
    good = {"kind": "metrics", **RUN}
    bad = [{**good, "train": True}, {**good, "kind": ["metrics"]}, RUN, None]
    first, *refused, last = api.post(BATCH, json={"items": [good, *bad, good]}).json()["results"]
    assert first == last == {"diagnosis": api.post(METRICS, json=RUN).json()}
    faults = [(result["problem"]["status"], result["problem"]["detail"].split(":")[0]) for result in refused]
    assert faults == [(422, "train"), (422, "kind"), (422, "kind"), (422, "kind")]


def test_a_batch_gives_back_each_items_id(api):
    items = [{"id": "wide", "kind": "metrics", **RUN}, {"id": 0, "kind": "metrics"}, {"id": [1], "kind": "metrics"}]
    answered, refused, unnamed = api.post(BATCH, json={"items": items}).json()["results"]
    assert (answered["id"], answered["diagnosis"]["cell"]) == ("wide", "C1")
    assert (refused["id"], refused["problem"]["status"]) == (0, 422)
    assert unnamed["problem"]["detail"].startswith("id: ")


def test_a_batch_past_the_limit_is_refused_whole(api):
    assert "10000" in detail_of(api.post(BATCH, json={"items": [0] * 10_001}), 422).replace(",", "")


def test_a_batch_is_answered_only_as_json(api):
    assert api.post(BATCH + "?format=json", json={"items": []}).json() == {"results": []}
    assert "only as json" in detail_of(api.post(BATCH + "?format=text", json={"items": []}), 422)
