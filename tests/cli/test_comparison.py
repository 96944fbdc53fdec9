import itertools

import pytest

from tests.cli.support import LOGS, answer, refusal


@pytest.fixture
def compare(run):
    return lambda *arguments: answer(run("diagnose", *arguments, "--format", "json"))


def test_a_regression_fails_a_run_that_would_pass_alone(compare):
    got = compare("healthy.csv", "worse.csv")
    assert compare("worse.csv")["gate"]["passed"]
    assert got["gate"]["reasons"] == ["got_worse"]
    assert [row["name"] for row in got["runs"]] == ["healthy.csv", "worse.csv"]
    assert "ship" not in [action["code"] for action in got["actions"]]
    assert compare("healthy.csv", "worse.csv", "--allow", "got_worse")["gate"]["passed"]


@pytest.mark.parametrize(("first", "last"), list(itertools.product(LOGS, repeat=2)))
def test_the_last_run_keeps_its_own_verdict_and_gate(compare, first, last):
    alone, compared = compare(last), compare(first, last)
    assert compared["verdict"] == alone["verdict"]
    assert [reason for reason in compared["gate"]["reasons"] if reason != "got_worse"] == alone["gate"]["reasons"]


def test_a_diverged_last_run_fails(run):
    assert run("diagnose", "healthy.csv", "diverged.csv").exit_code == 1


def test_fixing_a_diverged_run_passes(run):
    assert run("diagnose", "diverged.csv", "healthy.csv").exit_code == 0


def test_runs_of_different_metrics_are_refused(run, project):
    (project / "mae.csv").write_text(LOGS["healthy.csv"].replace("loss", "mae"))
    assert "mae" in refusal(run("diagnose", "healthy.csv", "mae.csv"))
