from pathlib import Path

import pytest

from fitdoctor import compare_logs

SEEDS = Path(__file__).parents[2] / "examples/seeds"
RUNS = {"metric": "loss", "before": [0.500, 0.502, 0.498], "after": [0.520, 0.522, 0.518]}

pytestmark = pytest.mark.slow


def files(**folders):
    """As a browser sends them from each seed's own folder: all under one name."""
    return [
        (side, ("log.csv", path.read_bytes())) for side, name in folders.items() for path in (SEEDS / name).iterdir()
    ]


def test_scores_are_compared_and_the_gate_is_in_a_header(api):
    response = api.post("/v1/compare", json=RUNS)
    assert (response.json()["outcome"], response.json()["difference"]) == ("worse", 0.02)
    report = api.post("/v1/compare?format=html", json=RUNS | {"max_drop": 0.05})
    assert [each.headers["fitdoctor-gate"] for each in (response, report)] == ["failed", "passed"]
    assert "One seed before" in report.text


def test_uploaded_logs_give_what_python_gives(api):
    got = api.post("/v1/compare/files?metric=loss", files=files(before="main", after="narrow"), data={"max_drop": "5%"})
    local = compare_logs(SEEDS / "main", SEEDS / "narrow", metric="loss", max_drop="5%")
    assert (got.json()["summary"], got.json()["after"]["count"]) == (local.summary, 3)


@pytest.mark.parametrize(
    ("request_fields", "message"),
    [
        ({"content": "epoch,loss\n"}, "before: there is no log"),
        ({"files": files(before="main")}, "after: this side is empty"),
        ({"files": files(before="main", file="narrow")}, "other than before or after"),
        ({"files": files(before="main", after="narrow"), "params": {"maxdrop": 1}}, "Did you mean max_drop"),
    ],
)
def test_a_wrong_upload_says_what_to_send(api, request_fields, message):
    response = api.post("/v1/compare/files", **request_fields)
    assert (response.status_code, message in response.json()["detail"]) == (422, True)
