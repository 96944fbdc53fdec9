import pytest

from tests.cli.support import answer, refusal

MAIN, NARROW = "examples/seeds/main", "examples/seeds/narrow"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ((MAIN, NARROW), 1),
        ((NARROW, MAIN), 0),
        ((MAIN, MAIN), 0),
        ((MAIN, NARROW, "--max-drop", "10%"), 0),
        (("healthy.csv", "worse.csv"), 1),
        (("healthy.csv", "diverged.csv"), 1),
        (("0.91,0.92,0.915", "0.88,0.885,0.89", "--metric", "accuracy"), 1),
    ],
)
def test_it_exits_by_the_gate(run, arguments, status):
    assert run("compare", *arguments).exit_code == status


def test_settings_come_from_pyproject_toml(run, project):
    (project / "pyproject.toml").write_text('[tool.fitdoctor.compare]\nmetric = "loss"\nmax-drop = 0.5\n')
    got = answer(run("compare", MAIN, NARROW, "--format", "json"))
    assert (got["metric"], got["outcome"], got["gate"]["passed"]) == ("loss", "worse", True)


def test_errors_name_the_side(run):
    assert "nowhere" in refusal(run("compare", MAIN, "nowhere"))
    assert "metric" in refusal(run("compare", "0.9", "0.8"))
    assert "one side" in refusal(run("compare", "-", "-"))


@pytest.mark.slow
def test_a_service_gives_the_same_answer(run, service):
    arguments = ("compare", MAIN, NARROW, "--max-drop", "1%", "--format", "json")
    assert answer(run(*arguments, "--url", str(service.base_url))) == answer(run(*arguments))
