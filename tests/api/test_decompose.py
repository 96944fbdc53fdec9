import uuid

import pytest

from fitdoctor.decomposition import decompose
from fitdoctor.decomposition.tables import estimate_floor
from fitdoctor.reports import MEDIA_TYPES
from fitdoctor.schemas.experiment import DecompositionRequest
from tests.api.checks import detail_of
from tests.jobs.support import JOBS, SINE, SMALL, finished, submit

FILE = "/v1/decompose/file"
X = [[row, row * 7 % 5] for row in range(24)]
Y = [2 * a + b * b for a, b in X]
TABLE = "a,y,b\n" + "".join(f"{a},{y},{b}\n" for (a, b), y in zip(X, Y, strict=True))
FLOOR = "/v1/decompose/floor"
FLOOR_TABLE = "a,y\n" + "".join(f"{a},{a + a * a % 7}\n" for a in range(80))
OPTIONS = {"target": "y", "family": "ridge", "values": "0.1, 10", "trials": "50", "holdout": "k_fold", "folds": "3"}


def locally(body):
    return decompose(DecompositionRequest(**body)).model_dump(mode="json")


@pytest.fixture(scope="module")
def done(api):
    address = submit(api, SMALL)
    finished(api, address)
    return address


def test_a_job_that_ends_within_the_wait_is_answered_whole(api):
    response = api.post(JOBS, json=SMALL, params={"wait": 600})
    job = response.json()
    assert (response.status_code, job["status"], job["progress"]) == (200, "succeeded", 1)
    assert job["result"] == locally(SMALL)
    assert uuid.UUID(job["id"]).version == 4
    assert api.get(response.headers["location"]).json() == job


def test_a_job_that_outlasts_the_wait_is_accepted_under_the_proxys_prefix(guarded):
    response = guarded.post(JOBS, json=SMALL, params={"wait": 0.05, "format": "text"})
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert response.headers["location"] == f"/fit{JOBS}/{response.json()['id']}"


@pytest.mark.parametrize(
    ("path", "upload"), [(JOBS, {"json": SMALL}), (FILE, {"files": {"file": TABLE}, "params": OPTIONS})]
)
def test_a_submission_that_is_sent_again_under_its_key_is_the_same_job(guarded, path, upload):
    key = {"idempotency-key": f"build-7{path}"}
    first, second = (guarded.post(path, headers=key, **upload) for _ in range(2))
    assert (first.json(), first.headers["location"]) == (second.json(), second.headers["location"])
    assert guarded.post(path, **upload).json()["id"] != first.json()["id"]
    assert "Idempotency-Key" in detail_of(guarded.post(JOBS, headers=key, json={**SMALL, "seed": 9}), 422)


@pytest.mark.parametrize("format", ["text", "svg"])
def test_a_result_as_a_report(api, done, format):
    for asked in ({"params": {"format": format}}, {"headers": {"accept": MEDIA_TYPES[format]}}):
        response = api.get(done, **asked)
        assert response.headers["content-type"].startswith(MEDIA_TYPES[format])
        assert "degree" in response.text.lower()


def test_no_report_without_a_result(guarded):
    address = submit(guarded, SMALL).removeprefix("/fit")
    assert "queued" in detail_of(guarded.get(address, params={"format": "text"}), 409)
    assert guarded.get(address, headers={"accept": "text/html"}).json()["status"] == "queued"
    guarded.delete(address)
    assert "cancelled" in detail_of(guarded.get(address, params={"format": "text", "wait": 600}), 409)


def test_cancelling_a_finished_job_keeps_its_result(api, done):
    before = api.get(done).json()
    assert api.delete(done).json() == before


@pytest.mark.parametrize("job_id", [uuid.uuid4(), "x", "%00", "%25"])
def test_an_unknown_job(api, job_id):
    for method in ("GET", "DELETE"):
        assert "id" in detail_of(api.request(method, f"{JOBS}/{job_id}"), 404)


@pytest.mark.parametrize("query", ["wait=-1", "wait=nan", "wait=soon", "trials=5", "format=pdf"])
def test_a_wrong_query_starts_nothing(api, query):
    assert query.partition("=")[0] in detail_of(api.post(f"{JOBS}?{query}", json=SMALL), 422)


def test_too_much_work_is_refused_at_once(api):
    huge = {"source": {**SINE, "n_train": 10**6}, "model": {"family": "svm", "values": [1]}, "trials": 10**7}
    assert "limit" in detail_of(api.post(JOBS, json=huge), 422)


@pytest.mark.parametrize(
    "upload", [{"content": TABLE, "params": OPTIONS}, {"files": {"file": TABLE}, "data": {**OPTIONS, "seed": ""}}]
)
def test_a_table_gives_what_its_json_gives(api, upload):
    job = finished(api, api.post(FILE, **upload).headers["location"])
    source = {"kind": "dataset", "x": X, "y": Y, "holdout": {"scheme": "k_fold", "folds": 3}}
    assert job["result"] == locally({"source": source, "model": {"family": "ridge", "values": [0.1, 10]}, "trials": 50})
    assert job["upload"] == {"target": "y", "features": ["a", "b"], "rows": 24, "repairs": []}


def test_text_targets_are_classified(api):
    table = "a,kind\n" + "".join(f"{a},{'low' if a < 12 else 'high'}\n" for a in range(24))
    response = api.post(f"{FILE}?target=kind&family=nearest_neighbors&values=1&values=3", content=table)
    result = finished(api, response.headers["location"])["result"]
    assert (result["loss"], [point["value"] for point in result["points"]]) == ("zero_one", [1, 3])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"target": ""}, "target"),
        ({"target": "price"}, "price"),
        ({"values": "1,many"}, "values[1]"),
        ({"trails": "5"}, "trials"),
        ({"seed": ["1", "2"]}, "seed"),
        ({"folds": "1"}, "folds"),
    ],
)
def test_wrong_options_of_a_table(api, change, named):
    assert named in detail_of(api.post(FILE, content=TABLE, params={**OPTIONS, **change}), 422)


@pytest.fixture(scope="module")
def floor_job(api):
    return finished(api, api.post(FLOOR, content=FLOOR_TABLE, params={"target": "y"}).headers["location"])


def test_a_floor_is_a_job_with_the_numbers_of_a_local_run(floor_job):
    assert (floor_job["kind"], floor_job["progress"], floor_job["upload"]["rows"]) == ("floor", 1, 80)
    assert floor_job["result"] == estimate_floor(FLOOR_TABLE.encode(), "y").model_dump(mode="json")


@pytest.mark.parametrize("format", [format for format in MEDIA_TYPES if format != "json"])
def test_a_floor_in_every_format(api, floor_job, format):
    response = api.get(f"{JOBS}/{floor_job['id']}", params={"format": format})
    assert response.headers["content-type"].startswith(MEDIA_TYPES[format])
    assert "best possible" in response.text.lower()


def test_a_floor_can_be_cancelled(guarded):
    job = guarded.post(FLOOR, files={"file": FLOOR_TABLE}, data={"target": "y"}).json()
    cancelled = guarded.delete(f"{JOBS}/{job['id']}").json()
    assert (cancelled["kind"], cancelled["status"], cancelled["result"]) == ("floor", "cancelled", None)


@pytest.mark.parametrize(("options", "named"), [({}, "target"), ({"target": "y", "family": "ridge"}, "family")])
def test_wrong_options_of_a_floor(api, options, named):
    assert named in detail_of(api.post(FLOOR, content=FLOOR_TABLE, params=options), 422)


def test_a_table_sent_to_the_json_route_is_pointed_on(api):
    assert FILE in detail_of(api.post(JOBS, files={"file": TABLE}), 422)


def test_predictions(api):
    point = api.post("/v1/decompose/predictions", json={"y": [0], "predictions": [[1], [3], [5]]}).json()
    assert (point["total"], point["variance"]) == pytest.approx((35 / 3, 4))


def test_a_budget(api):
    candidates = [{"name": "stiff", "bias": -2, "variance": 1}, {"name": "loose", "bias": 1, "variance": 2}]
    best = api.post("/v1/decompose/budget", json={"noise_variance": 1, "candidates": candidates}).json()["best"]
    assert (best["name"], best["total"]) == ("loose", 4)
