"""Decompositions and floors on the page."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.api.page.steps import (
    KERAS,
    control,
    expect_last_report,
    expect_message,
    expect_report,
    open_tab,
    request_sent,
    shown_command_says,
    submit,
)
from tests.browser import drag, paste


@pytest.fixture
def homes(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    np.savetxt(table := tmp_path / "homes.csv", np.c_[x, 3 * x + noise], delimiter=",", header="x,price", comments="")
    return table, np.var(noise)


def test_the_faults_of_a_decomposition_are_beside_their_fields(phone):
    for values, message in {"1-8": "is not a number", "1,2, 3": "could be a decimal point"}.items():
        submit(phone, "decompose", values=values)
        expect_message(phone, control(phone, "values"), message)
    submit(phone, values="1,2,3", noise_sd="-1")
    expect_message(phone, control(phone, "noise_sd"), "at least 0")


def test_a_wide_table_is_decomposed_with_the_defaults(page, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    table.assign(sick=(table.x0 > 0).astype(int)).to_csv(tmp_path / "patients.csv", index=False)
    open_tab(page, "decompose")
    drag(page, tmp_path / "patients.csv")
    expect(control(page, "target")).to_be_focused()
    submit(page, target="sick")
    expect_report(page, "Best rounds")


def test_a_job_outlives_a_reload_and_can_still_be_cancelled(page):
    card = page.locator("#decompose-job")
    submit(page, "decompose")
    expect_report(page, "Best degree")
    submit(page, family="random_forest", trials="2000")
    expect(card).to_contain_text("% done")
    page.keyboard.press("Enter")
    page.reload()
    expect(card).to_contain_text("% done")
    expect(control(page, "trials")).to_have_value("2000")
    card.get_by_text("Cancel", exact=True).click()
    expect(card).to_contain_text("cancelled")
    assert sum(address.endswith("/v1/decompose/jobs") for address in page.requested) == 2
    expect_last_report(page, "Best degree")


def test_a_job_and_a_diagnosis_both_stay(page):
    polls = []
    page.route("**/v1/decompose/jobs/*", lambda poll: polls.append(poll), times=1)
    submit(page, "decompose")
    expect(page.locator("#decompose-job")).to_be_visible()
    submit(page, "scores", train="0.24", validation="0.26", metric="error_rate", best_possible="0.03")
    expect_report(page, "Underfitting")
    control(page, "target").focus()
    polls[0].continue_()
    expect(page.get_by_role("button", name="Show the result")).to_be_visible()
    expect(control(page, "target")).to_be_focused()
    expect_report(page, "Underfitting")
    page.get_by_role("button", name="Show the result").click()
    expect_report(page, "Best degree")

    page.get_by_text("API reference").click()
    expect(page.get_by_text("/v1/diagnose/metrics").first).to_be_visible()
    page.go_back()
    expect_report(page, "Best degree")
    open_tab(page, "scores")
    expect_report(page, "Underfitting")


def test_a_floor_is_estimated_and_handed_to_scores(page, homes):
    table, noise = homes
    open_tab(page, "floor")
    drag(page, table)
    expect(control(page, "target")).to_be_focused()
    submit(page, target="cost")
    expect_message(page, control(page, "target"), 'No column is named "cost"')
    submit(page, target="price")
    expect_report(page, "homes.csv")
    page.locator("#estimate").get_by_text("Scores").click()
    floor = request_sent(page, lambda: submit(page, train="4", validation="4.1", metric="mse"))["best_possible"]
    assert floor["low"] < noise < floor["high"]
    expect_report(page, "Underfitting")


def test_a_floor_serves_the_next_log_in_any_of_its_metrics(page, homes):
    drag(page, KERAS)
    expect_report(page, "stop at epoch 21")
    open_tab(page, "floor")
    drag(page, homes[0])
    expect(control(page, "target")).to_be_focused()
    submit(page, target="price", metric="mae")
    expect_report(page, "Best possible mean absolute error")
    page.locator("#estimate").get_by_text("A log").click()
    expect_message(page, control(page, "best_possible"), "The estimate is in")
    rows = (f"{n},{4 + 2**-n},{4.1 + 2**-n},{1.6 + 2**-n},{1.65 + 2**-n}\n" for n in range(20))
    page.locator(".masthead").click()
    paste(page, "epoch,loss,val_loss,mae,val_mae\n" + "".join(rows))
    expect_report(page, "mae (lower is better)")
    assert shown_command_says(page)["best_possible"] == pytest.approx(0.8, abs=0.15)
    control(page, "metric").select_option("mse")
    expect_report(page, "mse (lower is better)")
    assert shown_command_says(page)["best_possible"] == pytest.approx(homes[1], rel=0.3)
