"""Scores, curves and comparisons on the page."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.api.page.steps import (
    SEEDS,
    control,
    expect_message,
    expect_report,
    open_tab,
    shown_command_says,
    submit,
)
from tests.browser import drag, paste


def test_scores_by_keyboard_alone(page):
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    for typed in ("24%", "0,26", "error rate", "", "0.03"):
        page.keyboard.press("Tab")
        page.keyboard.type(typed)
    page.keyboard.press("Enter")
    expect_report(page, "Underfitting")
    expect(page.locator("#answer")).to_be_focused()
    assert shown_command_says(page)["bias"] == 0.21


def test_numbers_are_read_as_people_type_them(api):
    typed = {"score.a": "0,95", "score.b": "91% nan", "score.c": "39 / 40", "score.d": "24%"}
    typed |= {"count.e": "1,000", "numbers.f": "1,3,9"}
    read = {"a": 0.95, "b": [0.91, None], "c": "39 / 40", "d": "24%", "e": 1000, "f": [1, 3, 9]}
    assert api.get("/page/numbers", params=typed).json() == read
    for name in ("count.rows", "numbers.rows", "other.rows"):
        assert api.get("/page/numbers", params={name: "many"}).json()["detail"].startswith("rows: ")


def test_mixed_units_and_a_stray_space_are_explained_beside_the_field(phone):
    submit(phone, "scores")
    expect_message(phone, control(phone, "train"), "Fill this in")
    submit(phone, train="0 .95", validation="0.85", metric="accuracy")
    expect_message(phone, control(phone, "train"), "one number or several")
    submit(phone, train="95")
    expect_message(phone, control(phone, "validation"), "set “Unit”")
    submit(phone, unit="percent")
    expect_report(phone, "0.85%")
    expect(phone.get_by_role("alert")).to_have_count(0)
    phone.reload()
    expect(phone.locator("#scores summary")).to_have_text("More options (1 set)")
    expect_report(phone, "0.85%")


FRAME = pd.DataFrame(
    {"rows": [100, 200, 400], "Training value": [0.99, 0.98, 0.97], "Validation value": [0.7, 0.8, 0.85]}
)


def test_a_curve_is_pasted_in_any_shape(page):
    open_tab(page, "curve")
    for text in (FRAME.to_csv(index=False).replace(",", ", "), str(FRAME), FRAME.to_csv(float_format="{:.0%}".format)):
        control(page, "curve").click()
        paste(page, text)
        expect_message(page, control(page, "metric"), "does not say what it measures")
        submit(page, metric="accuracy")
        expect_report(page, "learning curve")
        answer = shown_command_says(page)
        assert (answer["train"], answer["validation"]) == pytest.approx((0.97, 0.85))


def test_lists_are_pasted_one_by_one(page):
    open_tab(page, "curve")
    control(page, "curve").click()
    for name, scores in (("size", [100, 200, 400]), ("train_acc", [[0.99, 0.97]] * 3), ("val_acc", [[0.7, 0.72]] * 3)):
        page.keyboard.type(f"\n{name} = ")
        paste(page, repr(np.array(scores)))
    submit(page)
    expect_report(page, "learning curve")
    assert shown_command_says(page)["validation"] == pytest.approx(0.71)


@pytest.mark.parametrize(
    ("before", "after", "metric"),
    [
        ("val_accuracy\n0.912\n0.908\n0.910", "val_accuracy\n0.895\n0.893\n0.897", ""),
        ("1 0.912\n2 0.908\n3 0.910", "1 0.895\n2 0.893\n3 0.897", "val_accuracy"),
        ("91.2% 90.8% 91%", "array([0.895, 0.893, 0.897])", "accuracy"),
    ],
)
def test_scores_are_compared_as_they_were_written(page, before, after, metric):
    submit(page, "compare", before=before, after=after, metric=metric)
    expect_report(page, "Worse: accuracy fell by 0.015")
    expect_report(page, "3 seeds on each side")
    assert shown_command_says(page)["difference"] == pytest.approx(-0.015)


def marks(good, *more):
    return "".join(",".join(map(str, (n, int(n % 20 < good), *more))) + "\n" for n in range(200))


def test_two_tables_are_compared_by_the_column_that_the_message_asks_for(page):
    submit(page, "compare", before="id,is_good\n" + marks(17), after="id,is_good\n" + marks(15))
    expect_message(page, control(page, "score_column"), "“Score column”")
    submit(page, score_column="is_good")
    expect_report(page, "from 0.85 to 0.75")


def test_two_versions_are_compared_from_one_table(page):
    submit(page, "compare", before="id,correct,version\n" + marks(17, "v1") + marks(15, "v2"))
    expect(page.get_by_text('Compared "v2" with "v1".')).to_be_visible()
    expect_report(page, "from 0.85 to 0.75")


def test_a_folder_is_compared_with_loose_logs(page):
    open_tab(page, "compare")
    drag(page, *sorted((SEEDS / "narrow").iterdir()), onto="[aria-label=After]")
    expect(page.locator("[aria-label=After] strong")).to_contain_text("seed2.csv")
    drag(page, SEEDS / "main")
    expect_report(page, "seed2.csv against main")
    expect_report(page, "3 seeds on each side")
    expect(page.locator(".gate")).to_contain_text("failed")
    submit(page, after="0.9 0.91")
    expect_message(page, control(page, "after"), "scores on both sides")


def test_the_command_tells_apart_files_of_the_same_name(page):
    open_tab(page, "compare")
    for side, folder in (("Before", "main"), ("After", "narrow")):
        page.set_input_files(f"[aria-label={side}] .drop input", sorted((SEEDS / folder).iterdir()))
    expect_report(page, "Worse")
    expect(page.locator("#report h1")).to_have_text(shown_command_says(page, SEEDS / "main")["headline"])
