"""The page for people, in a real browser."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from fitdoctor.api.page_examples import EXAMPLES
from tests.browser import PHONE, chromium, drag, paste, scrolls_sideways, watched_page

LOGS = Path(__file__).parents[2] / "examples"
KERAS, HEALTHY, SEEDS = LOGS / "keras.csv", LOGS / "healthy.csv", LOGS / "seeds"
ON_A_PHONE = {"viewport": PHONE, "is_mobile": True, "has_touch": True}
API_WORDS = re.compile(r"higher_is_better|_column|set unit|model\.|Authorization")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def opened(browser, service, **options):
    with watched_page(browser, **options) as page:
        page.goto(service.url)
        yield page
        assert all(address.startswith((service.url, "data:", "blob:")) for address in page.requested)


@pytest.fixture
def page(browser, api):
    yield from opened(browser, api)


@pytest.fixture
def phone(browser, api):
    yield from opened(browser, api, **ON_A_PHONE)


@pytest.fixture
def phone_without_key(browser, guarded):
    yield from opened(browser, guarded, **ON_A_PHONE)


def control(page, name):
    return page.locator(f"#questions [name={name}]:visible")


def open_tab(page, tab):
    page.check(f"[name=tab][value={tab}]")


def submit(page, tab=None, **texts):
    if tab:
        open_tab(page, tab)
    for name, text in texts.items():
        if control(page, name).evaluate("control => control.matches('select')"):
            control(page, name).select_option(text)
        else:
            control(page, name).fill(text)
    page.click(".primary:visible")


def expect_report(page, text):
    expect(page.locator("#report")).to_contain_text(text)


def expect_message(page, field, text):
    """It is tied to its field, both are on screen, and it speaks of the page's controls."""
    message = page.get_by_role("alert")
    expect(message).to_contain_text(text)
    expect(message).not_to_contain_text(API_WORDS)
    expect(field).to_be_focused()
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field).to_have_accessible_description(message.inner_text())
    for shown in (field, message):
        expect(shown).to_be_in_viewport(ratio=0.99)


def shown_command_says(page, folder=LOGS, **environment):
    environment = {**os.environ, "NO_PROXY": "127.0.0.1", **environment}
    ran = subprocess.run(page.inner_text("#curl"), shell=True, cwd=folder, env=environment, capture_output=True)
    return json.loads(ran.stdout)


def request_sent(page, action):
    with page.expect_request(lambda request: request.method == "POST") as sent:
        action()
    return sent.value.post_data_json


# Logs


def test_a_target_says_which_metric_it_is_in(page):
    drag(page, KERAS)
    expect_report(page, "stop at epoch 21")
    assert shown_command_says(page)["verdict"] == "overfitting"
    expect(control(page, "target")).to_have_accessible_name("Target in loss")
    expect(control(page, "metric").locator("option")).to_have_text(["automatic: loss", "accuracy", "loss"])
    submit(page, target="95%")
    expect(control(page, "target")).to_have_accessible_name("Target in accuracy")
    expect_report(page, "target_missed")
    submit(page, metric="loss", target="0,9")
    expect_report(page, "loss (lower is better)")
    expect(control(page, "target")).to_have_accessible_name("Target in loss")


def test_a_run_is_picked_from_a_list(page):
    paste(page, KERAS.read_text() + HEALTHY.read_text())
    expect(control(page, "run").locator("option")).to_have_count(3)
    expect(page.locator("#report")).not_to_contain_text("stop at epoch 21,")
    submit(page, run="1")
    expect_report(page, "stop at epoch 21,")


def test_a_folder_of_several_logs_asks_for_one(phone):
    drag(phone, SEEDS)
    expect_message(phone, control(phone, "run"), "Name one in “Run”")
    submit(phone, run="seeds/main/seed1.csv")
    expect_report(phone, "training history")


def test_another_log_clears_the_options(page):
    control(page, "target").fill("0.99")
    page.get_by_text("More options").first.click()
    control(page, "validation_column").fill("val_loss")
    drag(page, KERAS)
    expect(page.locator("#curl")).to_contain_text("target=0.99&validation_column=val_loss")
    drag(page, LOGS / "trainer_state.json")
    expect_report(page, "stop at step 40")
    assert "?" not in page.inner_text("#curl")
    expect(control(page, "target")).to_be_empty()
    for replace in (control(page, "log").fill, lambda text: paste(page, text[:-9])):
        control(page, "target").fill("0.99")
        control(page, "log").select_text()
        replace(KERAS.read_text())
        expect(control(page, "target")).to_be_empty()


def test_a_log_that_has_grown_gets_a_new_answer_and_keeps_its_options(page, tmp_path):
    log, lines = tmp_path / "run; 1.csv", KERAS.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:4]))
    page.set_input_files("#log [type=file]", log)
    expect_report(page, log.name)
    log.write_text("".join(lines))
    submit(page, best_possible="0.01")
    expect(page.locator("#curl")).to_contain_text("best_possible")
    page.set_input_files("#log [type=file]", log)
    expect_report(page, "stop at epoch 21")
    expect(control(page, "best_possible")).to_have_value("0.01")
    assert shown_command_says(page, tmp_path)["verdict"] == "overfitting"


def test_a_printed_log_is_pasted_from_any_tab_and_says_what_each_change_gives(page):
    open_tab(page, "scores")
    paste(page, EXAMPLES["log"]["printed log"]["log"])
    expect(page.locator("#report table").first).to_contain_text("A larger model")
    for drawn in ("Forecast", "accuracy"):
        expect(page.locator("#report svg:visible")).to_contain_text(drawn)


def test_a_saved_report_has_the_name_and_the_date_and_says_what_the_gate_checked(page):
    drag(page, HEALTHY)
    page.locator("#report summary").click()
    expect(page.get_by_text("The gate checked for")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_text("Save the report").click()
    today = datetime.now(UTC).date().isoformat()
    assert saved.value.suggested_filename == f"fitdoctor-healthy-csv-{today}.html"
    page.set_content(saved.value.path().read_text())
    expect(page.locator(".subject")).to_have_text(re.compile(rf"^healthy\.csv · [^·]+ · {today}$"))


def test_what_a_user_wrote_stays_text(page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    (log := tmp_path / f"{markup}.csv").write_bytes(KERAS.read_bytes())
    drag(page, log)
    expect_report(page, markup)
    submit(page, "scores", train="1", validation="2", metric=markup)
    expect_message(page, control(page, "metric"), f'"{markup}" is not known')
    expect(page.locator("main img")).to_have_count(0)


# Scores and curves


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


def test_numbers_are_read_as_people_type_them(page):
    readings = {
        "0,95": 0.95,
        ".91 .93": [0.91, 0.93],
        "0.91,0.93": [0.91, 0.93],
        "0,91; 0,93": [0.91, 0.93],
        "95, 94": [95, 94],
        "[0, .95]": [0, 0.95],
        "0.9 nan": [0.9, None],
        "39 / 40": "39 / 40",
        **dict.fromkeys(("0 .95", "0. 95", "0, 95", "0 ,95", "0 95", "1 234", "1,234", "1,2, 3"), "refused"),
    }
    read = """async texts => {
      const { score } = await import("./static/numbers.js");
      return texts.map((text) => { try { return score(text); } catch { return "refused"; } });
    }"""
    assert dict(zip(readings, page.evaluate(read, list(readings)), strict=True)) == readings


def test_columns_are_pasted_in_any_shape(page):
    open_tab(page, "curve")
    control(page, "x").focus()
    paste(page, "rows\tval_acc\ttrain_acc\n500\t0,7\t0,99\n1,000\t0,8\t0,98\n2,000\t0,85\t0,97\n")
    assert request_sent(page, lambda: submit(page, metric="accuracy")) == {
        "metric": "accuracy",
        "sizes": [500, 1000, 2000],
        "train": [0.99, 0.98, 0.97],
        "validation": [0.7, 0.8, 0.85],
    }
    expect_report(page, "learning curve")
    seeds = np.array([[0.7, 0.72], [0.8, 0.81], [0.85, 0.83]])
    sent = request_sent(page, lambda: submit(page, kind="history", x="", train="0.8\n\n0.9", validation=repr(seeds)))
    assert sent == {"metric": "accuracy", "train": [0.8, None, 0.9], "validation": seeds.tolist()}
    expect(page.locator("#report svg:visible")).to_contain_text(re.compile("seed", re.IGNORECASE))
    submit(page, train="0.8 0.9")
    expect_message(page, control(page, "train"), "“Training” has 2, “Validation” has 3")
    submit(page, train="0    0.8\n1    0.85\n2    0.9")
    expect_message(page, control(page, "train"), "its step or index")


def test_every_example_fills_its_form_and_fits_a_phone(phone):
    for tab, examples in EXAMPLES.items():
        open_tab(phone, tab)
        for title, texts in examples.items():
            with phone.expect_response(re.compile("format=html")) as answered:
                phone.get_by_role("button", name=title, exact=True).tap()
            assert answered.value.ok
            expect(phone.locator("#answer")).to_be_focused()
            expect(phone.locator("#report h1")).to_be_in_viewport()
            assert not scrolls_sideways(phone)
            for name in texts.keys() & {"log", "x", "train", "validation", "metric", "parameter", "before"}:
                expect(control(phone, name)).to_have_value(texts[name])


# Messages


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
    expect(control(phone, "unit")).to_have_value("percent")


def test_an_unknown_metric_asks_which_way_is_better(phone):
    submit(phone, log="epoch,train_quality,val_quality\n1,2,1\n2,3,2\n3,4,3\n")
    expect_message(phone, control(phone, "metric"), "Set “Higher is better”")
    submit(phone, higher_is_better="true")
    expect_report(phone, "quality (higher is better)")


def test_the_faults_of_a_decomposition_are_beside_their_fields(phone):
    for values, message in {"1-8": "is not a number", "1,2, 3": "could be a decimal point"}.items():
        submit(phone, "decompose", values=values)
        expect_message(phone, control(phone, "values"), message)
    submit(phone, values="1,2,3", noise_sd="-1")
    expect_message(phone, control(phone, "noise_sd"), "at least 0")


def test_a_key_is_asked_for_and_kept_out_of_the_command(phone_without_key):
    phone, key = phone_without_key, phone_without_key.locator("#key")
    drag(phone, KERAS)
    expect_message(phone, key, "needs its API key")
    phone.keyboard.type("wrong\n")
    expect_message(phone, key, "refused this key")
    key.fill("the-key")
    phone.keyboard.press("Enter")
    expect_report(phone, "Overfitting")
    assert "the-key" not in phone.inner_text("#curl")
    assert shown_command_says(phone, FITDOCTOR_API_KEY="the-key")["verdict"] == "overfitting"


def test_a_file_past_the_limit_is_refused_unread(phone_without_key, tmp_path):
    (large := tmp_path / "large.csv").write_bytes(bytes(4_000_000))
    drag(phone_without_key, large)
    expect_message(phone_without_key, phone_without_key.locator("#log [type=file]"), "4 MB, and the service takes")


# Comparisons and jobs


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


def test_a_job_outlives_a_reload_and_can_still_be_cancelled(page):
    card = page.locator("#decompose-job")
    submit(page, "decompose", family="random_forest", trials="2000")
    expect(card).to_contain_text("% done")
    page.keyboard.press("Enter")
    page.reload()
    expect(card).to_contain_text("% done")
    expect(control(page, "trials")).to_have_value("2000")
    card.get_by_text("Cancel", exact=True).click()
    expect(card).to_contain_text("cancelled")
    assert sum(address.endswith("/v1/decompose/jobs") for address in page.requested) == 1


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


def test_a_floor_is_estimated_and_handed_to_a_diagnosis(page, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    np.savetxt(table := tmp_path / "homes.csv", np.c_[x, 3 * x + noise], delimiter=",", header="x,price", comments="")
    open_tab(page, "floor")
    drag(page, table)
    expect(control(page, "target")).to_be_focused()
    submit(page, target="cost")
    expect_message(page, control(page, "target"), 'No column is named "cost"')
    submit(page, target="price")
    expect_report(page, "homes.csv")
    page.locator("#estimate").get_by_text("Scores").click()
    floor = request_sent(page, lambda: submit(page, train="4", validation="4.1", metric="mse"))["best_possible"]
    assert floor["low"] < np.var(noise) < floor["high"]
    expect_report(page, "Underfitting")
    open_tab(page, "floor")
    page.locator("#estimate").get_by_text("A log").click()
    paste(page, "epoch,mse,val_mse\n" + "".join(f"{epoch},{4 + 2**-epoch},{4.1 + 2**-epoch}\n" for epoch in range(20)))
    expect(page.locator("#curl")).to_contain_text("best_possible=")
    expect_report(page, f"{floor['best_possible']:.4g}")
