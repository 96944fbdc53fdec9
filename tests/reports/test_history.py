"""What the reports say of an ordinary log."""

import re
from pathlib import Path

import pytest

import fitdoctor
from fitdoctor.reports import MEDIA_TYPES
from fitdoctor.reports.topics import outline
from fitdoctor.reports.wording import chance
from fitdoctor.schemas.diagnosis import Caution, Prospect

EXAMPLES = Path(__file__).parents[2] / "examples"
IMPROVING = fitdoctor.diagnose_log(EXAMPLES / "healthy.csv")


def words(result, format="text"):
    return " ".join(fitdoctor.render(result, format, verbose=True).split())


def table(result, title):
    return next(each for each in outline(result).tables if each.title.startswith(title))


@pytest.mark.parametrize("format", ["text", "markdown", "html", "junit"])
def test_every_report_has_the_headline_the_prospects_and_what_the_gate_checked(format):
    report = words(IMPROVING, format)
    changes = [each.change.lower() for each in IMPROVING.prospects]
    assert all(text.lower() in report.lower() for text in (IMPROVING.headline, IMPROVING.gate.checked, *changes))


def test_the_headline_comes_first_and_once():
    report = words(IMPROVING)
    assert (report.startswith(IMPROVING.headline), report.count(IMPROVING.headline)) == (True, 1)


@pytest.mark.parametrize("log", ["healthy.csv", "keras.csv", "trainer_state.json"])
def test_an_ordinary_report_fits_a_screen_and_uses_plain_words(log):
    diagnosis = fitdoctor.diagnose_log(EXAMPLES / log)
    assert len(fitdoctor.render(diagnosis, "text").splitlines()) <= 50
    for format in set(MEDIA_TYPES) - {"json"}:
        assert not re.search(r"flips at|\bruler|\bmend|flatter|\de-0", words(diagnosis, format), re.IGNORECASE)


def test_no_action_is_lost_to_the_table_of_prospects():
    said, rows = outline(IMPROVING), table(IMPROVING, "What each change").rows
    marked = {each.action for each, row in zip(IMPROVING.prospects, rows, strict=True) if row[-1] == "skip"}
    assert [each.code for each in said.actions] == [each.code for each in IMPROVING.actions]
    assert marked | {each.code for each in said.avoid} == {each.code for each in IMPROVING.avoid}


def test_a_reason_is_left_out_only_where_the_table_says_the_same():
    quoting = next(each for each in IMPROVING.actions if each.from_prospects)
    own = quoting.model_copy(update={"from_prospects": False, "reason": "The curve has spikes."})
    said = outline(IMPROVING.model_copy(update={"actions": [quoting, own], "avoid": [quoting, own]}))
    assert ([each.reason for each in said.actions], said.avoid) == (["", own.reason], [own])


@pytest.mark.parametrize(
    ("figures", "cells"),
    [
        ((0.4126, 0.38, 0.45), ["0.413", "0.380 to 0.450"]),
        ((0.99873, 0.99841, 0.99902), ["0.9987", "0.9984 to 0.9990"]),
        ((23456.7, 21000.2, 25000.9), ["23,457", "21,000 to 25,001"]),
        ((0, 0, 0), ["0", "0 to 0"]),
    ],
)
def test_a_prospect_has_the_digits_that_its_interval_needs(figures, cells):
    validation, low, high = figures
    only = Prospect(action="regularize", change="more dropout", validation=validation, low=low, high=high, p_helps=0.5)
    (row,) = table(IMPROVING.model_copy(update={"prospects": [only]}), "What each change").rows
    assert row[:4] == ["More dropout", *cells, "50%"]


def test_a_chance_is_never_certain():
    assert [chance(each) for each in (0, 0.004, 0.5, 0.996, 1)] == ["<1%", "<1%", "50%", ">99%", ">99%"]


def test_forecasts_that_were_asked_for_are_shown_unless_the_run_is_broken():
    one, several = (fitdoctor.diagnose_log(EXAMPLES / "healthy.csv", forecast_steps=at) for at in ([90], [40, 90]))
    assert "the best by epoch 90 " in words(one)
    assert [row[0].rstrip("*") for row in table(several, "With more training").rows] == ["40", "90"]
    broken = [Caution(code="broken_validation", severity="critical", message="It is constant.")]
    assert "by epoch 90" not in words(one.model_copy(update={"warnings": broken}))


def test_printed_text_shows_the_line_that_was_read_and_its_runs():
    run = "".join(f"epoch {n} loss {1 / n:.3f} val_loss {1.2 / n:.3f}\n" for n in range(1, 9))
    diagnosis = fitdoctor.diagnose_log(f"{run}starting again\n{run}")
    assert 'The line "epoch 1 loss 1.000 val_loss 1.200" gave epoch = 1, loss = 1, val_loss = 1.2.' in words(diagnosis)
    assert table(diagnosis, "Runs in this file").rows == [["1", "8", "0.15", ""], ["2", "8", "0.15", "judged"]]


def test_among_many_series_one_that_turned_up_is_never_left_off():
    falling, turning = [1 / n for n in range(1, 21)], [abs(n - 6) / 10 + 0.3 for n in range(1, 21)]
    sets = [{"name": f"set {n}", "validation": turning if n == 15 else falling} for n in range(16)]
    diagnosis = fitdoctor.diagnose(fitdoctor.History(metric="loss", validation=falling, other_sets=sets))
    last = table(diagnosis, "Other series").rows[-1]
    assert (last[0], last[-1]) == ("set 15 (another set)", "past its best")


def test_a_search_lists_its_best_candidates_first_and_what_matters():
    grid = [(depth, rate) for depth in (2, 4, 6, 8) for rate in (0.1, 0.2, 0.3, 0.4)]
    search = fitdoctor.Sweep(
        metric="mse",
        parameter="candidate",
        values=[f"depth={depth}, rate={rate}" for depth, rate in grid],
        validation=[10 - depth + abs(rate - 0.2) for depth, rate in grid],
        settings=dict(zip(("depth", "rate"), zip(*grid, strict=True), strict=True)),
    )
    diagnosis = fitdoctor.diagnose(search)
    assert table(diagnosis, "Sweep").rows[0] == ["depth=8, rate=0.2", "2", "best"]
    name, _, best, edge = table(diagnosis, "Which parameters").rows[0]
    assert (name, best, edge) == ("depth", "8", "at the edge of what was tried")


def test_a_result_stored_without_a_headline_leads_with_its_verdict():
    stored = IMPROVING.model_copy(
        update={"headline": None, "gate": IMPROVING.gate.model_copy(update={"checked": None})}
    )
    assert words(stored).startswith("Inconclusive ")
