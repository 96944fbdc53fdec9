"""The page for people, in a real browser."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fitdoctor.api.examples import REQUESTS
from tests.browser import PHONE, chromium, scrolls_sideways, watched_page
from tests.serving import Service

KERAS = Path(__file__).parents[2] / "examples/keras.csv"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, api):
    with watched_page(browser) as opened:
        opened.goto(api.url)
        yield opened
        assert all(address.startswith((api.url, "data:", "blob:")) for address in opened.requested)


def shown_command_says(page, **environment):
    command = page.inner_text("#curl")
    environment = {**os.environ, "NO_PROXY": "127.0.0.1", **environment}
    return json.loads(
        subprocess.run(command, shell=True, cwd=KERAS.parent, env=environment, capture_output=True).stdout
    )


def test_three_numbers_by_keyboard_alone(page):
    for typed in ("", "", "24%", "0,26", "0.03", "error rate"):
        page.keyboard.press("Tab")
        page.keyboard.type(typed)
    page.keyboard.press("Enter")
    expect(page.locator("#report")).to_contain_text("Underfitting")
    expect(page.locator("#report svg:visible")).to_have_count(1)
    expect(page.locator("#answer")).to_be_focused()
    assert shown_command_says(page)["bias"] == 0.21


def test_a_dropped_log(page):
    make = "text => { const it = new DataTransfer(); it.items.add(new File([text], 'keras.csv')); return it; }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(make, KERAS.read_text())})
    expect(page.locator("#report")).to_contain_text("Stop at epoch 3")
    assert shown_command_says(page)["verdict"] == "overfitting"


def test_a_refusal_is_shown_as_text(page):
    for name, text in {"train": "1", "validation": "2", "metric": "<img src=x>"}.items():
        page.fill(f"#scores [name={name}]", text)
    page.click("#scores button")
    expect(page.get_by_role("alert")).to_contain_text('"<img src=x>" is not known')


def test_a_decomposition_is_watched_cancelled_and_finished(page):
    page.get_by_text("Decompose", exact=True).click()
    page.select_option("#decompose [name=family]", "random_forest")
    page.click("#decompose button")
    expect(page.locator("#job-status")).to_contain_text("Running")
    page.click("#cancel")
    expect(page.locator("#job-status")).to_have_text("Cancelled.")
    page.select_option("#decompose [name=family]", "polynomial")
    page.click("#decompose button")
    expect(page.locator("#report")).to_contain_text("Best degree")


def test_every_example_fits_a_phone(browser, api):
    with watched_page(browser, PHONE) as page:
        page.goto(api.url)
        for kind in REQUESTS:
            page.click(f"[data-kind={kind}]")
            expect(page.locator("#curl")).to_contain_text(f"/v1/diagnose/{kind}")
            assert not scrolls_sideways(page)


def test_a_key_is_asked_for_and_kept_out_of_the_command(browser, tmp_path):
    with Service(tmp_path, "--no-worker", FITDOCTOR_API_KEY="sesame") as api, watched_page(browser) as page:
        page.goto(api.url)
        page.click("[data-kind=metrics]")
        expect(page.locator("#key")).to_be_focused()
        page.fill("#key", "sesame")
        page.click("[data-kind=metrics]")
        expect(page.locator("#report")).to_contain_text("Underfitting")
        assert "sesame" not in page.inner_text("#curl")
        assert shown_command_says(page, FITDOCTOR_API_KEY="sesame")["cell"] == "C1"


def test_the_reference_loads_from_the_service_alone(page, api):
    page.goto(f"{api.url}/docs")
    expect(page.get_by_text("/v1/diagnose/metrics").first).to_be_visible()
