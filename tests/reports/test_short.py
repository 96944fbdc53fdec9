from xml.etree import ElementTree

import pytest

from fitdoctor.diagnosis import diagnose
from fitdoctor.reports import render
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.observations import History
from fitdoctor.schemas.omissions import LeftOut
from fitdoctor.schemas.source import Source
from tests.reports.experiments import NEXT, answer


def text(result, **options):
    return " ".join(render(result, "text", **options).split())


def test_the_short_report_has_the_next_run_and_the_best_runs_and_ends_with_the_gate():
    said = text(answer())
    assert (
        "Next run: a lower learning rate; start from run-0; lr=0.0003; expect 0.312 (0.28 to 0.35), helps 70%." in said
    )
    assert "run-0 (best) 0.001 0.3567 run-1 0.002 0.3967 lr 0.001 to 0.002 +0.04" in said
    assert "The best 5 of 12 runs; 1 of the others broke." in said
    assert said.endswith("Gate passed")
    assert "What to do" not in said


def test_a_next_run_without_odds_gives_its_reason():
    bare = NEXT.model_copy(update=dict.fromkeys(("validation", "low", "high", "p_helps")) | {"change": "lr 0.0003"})
    assert "Next run: lr 0.0003. Lower rates did better." in text(answer(next_run=bare, experiment=None))


def test_the_whole_report_has_the_new_parts_and_no_verdict_under_a_guess():
    said = text(answer(), verbose=True)
    assert all(part in said for part in ("Next run:", "run-11 0.012 10,000 crashed", "What to do"))
    assert answer().likely
    assert "Inconclusive" not in said


def test_a_broken_run_says_its_facts_and_its_action_once():
    broken = diagnose(History(metric="loss", train=[1, 0.8, None, None], validation=[1, 0.9, None, None]))
    said = text(broken).lower()
    assert said.count(broken.summary.split(". ")[0].lower()) == said.count(broken.actions[0].title.lower()) == 1


def test_what_was_guessed_or_skipped_is_shown_or_counted():
    source = Source(format="csv", repairs=['Took "b" as the validation series.', "Skipped 1 row."])
    warnings = [Caution(code=code, severity="warning", message=f"See {code}.") for code in ("too_good", "got_worse")]
    left_out = [LeftOut(what="files", count=1, why="Could not read a.csv.")]
    said = text(answer(source=source, left_out=left_out, warnings=warnings))
    assert all(part in said for part in ('Took "b"', "a.csv", "See too_good."))
    assert "--verbose has 1 more warning and 2 more notes." in said


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_the_rest_is_folded_away(format):
    shown, rest = render(answer(), format).split("<details>")
    assert "Next run" in shown
    assert "What to do" in rest
    assert "What to do" not in shown
    assert "<svg" not in rest
    assert "<details>" not in render(answer(), format, verbose=True)


@pytest.mark.parametrize("count", [2, 12])
def test_the_chart_names_every_run_and_is_not_flattened_by_a_wild_one(count):
    chart = ElementTree.fromstring(render(answer(count, "<b>{}".format), "svg"))
    labels = [each.text for each in chart.findall(".//{*}text")]
    assert "1. <b>0: 0.3567" in labels
    assert f"{count}. <b>{count - 1}: 10,000, crashed, off the scale" in labels


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_the_names_of_runs_stay_text(format):
    named = answer(3, "<b>{}".format, next_run=NEXT.model_copy(update={"start_from": "<b>0"}))
    assert "<b>" not in render(named, format)
