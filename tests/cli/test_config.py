import pytest

from tests.cli.support import SINE, answer, refusal


@pytest.fixture
def keep(project):
    return lambda text: (project / "pyproject.toml").write_text(f"[tool.fitdoctor]\n{text}\n")


def test_kept_options_apply_and_the_command_line_wins(run, keep):
    keep('format = "json"\ntarget = 0.4\nbest-possible = 0.25')
    got = answer(run("diagnose", "healthy.csv", "--target", "0.35"))
    assert (got["target"], got["best_possible"]) == (0.35, 0.25)


@pytest.mark.parametrize("text", ["restores-best = true", "restores_best = true", "context = {restores_best = true}"])
def test_keys_are_spelled_as_options_or_as_request_fields(run, keep, text):
    keep(text)
    kept, undone = (run("diagnose", "overfit.csv", "--format", "json", *more) for more in ([], ["--no-restores-best"]))
    assert answer(kept)["judged_at"] == answer(kept)["best"]["x"] != answer(undone)["judged_at"]


def test_gate_codes_add_up_and_the_command_line_settles_a_clash(run, keep):
    keep('allow = ["overfitting"]')
    assert run("diagnose", "overfit.csv", "--allow", "diverged,both").exit_code == 0
    assert run("diagnose", "overfit.csv", "--fail-on", "overfitting").exit_code == 1


def test_the_nearest_table_is_found_and_can_be_set_aside(run, keep, project, monkeypatch):
    keep('allow = ["overfitting"]')
    (project / "examples/pyproject.toml").write_text('[project]\nname = "part"\n')
    (project / "strict.toml").write_text("[tool.fitdoctor]\n")
    monkeypatch.chdir("examples")
    choices = ([], ["--isolated"], ["--config", "../strict.toml"])
    assert [run("diagnose", "../overfit.csv", *choice).exit_code for choice in choices] == [0, 1, 1]


def test_a_table_above_the_repository_is_not_read(run, project):
    (project.parent / "pyproject.toml").write_text('[tool.fitdoctor]\nallow = ["overfitting"]\n')
    assert run("diagnose", "overfit.csv").exit_code == 1


def test_each_command_has_its_own_table(run, keep):
    keep('target = 0.4\n[tool.fitdoctor.decompose]\nformat = "json"\nvalues = [1, 3]\ntrials = 7\ntarget = "price"')
    assert answer(run("decompose", *SINE))["trials"] == 7
    assert run("diagnose", "healthy.csv").exit_code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tagret = 1", "tagret: unknown key. Did you mean target?"),
        ("context = {colour = 1}", "colour: unknown key"),
        ("baseline = 1", "best-possible"),
        ("n-train = 1\nn_train = 2", "set twice"),
        ("n-train = true", "n_train"),
        ('format = ["json"]', "format: write one of"),
        ("target = ", "not valid TOML"),
        ('output = ["report.xml"]', "--output"),
        ('api-key = "sesame"', "FITDOCTOR_API_KEY"),
    ],
)
def test_a_wrong_setting_is_refused(run, keep, text, cause):
    keep(text)
    assert cause in refusal(run("diagnose", "healthy.csv"))


def test_a_checkout_cannot_choose_the_service(run, keep, service):
    keep(f'url = "{service.url}"\n[tool.fitdoctor.decompose]\nurl = "{service.url}"')
    assert "FITDOCTOR_URL" in refusal(run("diagnose", "healthy.csv"))
    assert "FITDOCTOR_URL" in refusal(run("decompose", *SINE, "--values", "1"))


def test_the_whole_report_can_be_kept_and_set_aside(run, keep):
    keep("verbose = true")
    assert "What to do" in run("diagnose", "overfit.csv").stdout
    assert "What to do" not in run("diagnose", "overfit.csv", "--no-verbose").stdout
    keep('verbose = "no"')
    assert run("diagnose", "overfit.csv").exit_code == 2
