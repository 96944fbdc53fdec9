"""The page on a phone, in the dark and behind a key."""

import re

import numpy as np
from playwright.sync_api import expect

from fitdoctor.api.page_examples import EXAMPLES
from tests.api.page.steps import (
    KERAS,
    control,
    expect_last_report,
    expect_message,
    expect_report,
    open_tab,
    shown_command_says,
    submit,
)
from tests.browser import drag, scrolls_sideways


def test_every_example_fills_its_form_and_fits_a_phone(phone):
    for tab, examples in EXAMPLES.items():
        open_tab(phone, tab)
        for title, texts in examples.items():
            with phone.expect_response(re.compile("format=html")) as answered:
                phone.get_by_role("button", name=title, exact=True).tap()
            assert answered.value.ok
            expect(phone.locator("#answer")).to_be_focused()
            expect(phone.locator("#report h1")).to_be_in_viewport()
            expect_report(phone, "Gate")
            phone.locator("#report summary").tap()
            assert not scrolls_sideways(phone)
            assert phone.locator(".scroll").evaluate_all(
                "all => all.every(each => each.scrollWidth <= each.clientWidth)"
            )
            for name in texts.keys() & {"log", "curve", "train", "validation", "metric", "before"}:
                expect(control(phone, name)).to_have_value(texts[name])


def test_a_report_and_its_chart_are_dark_on_a_dark_screen(page):
    def brightness(selector, colour):
        rgb = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{colour}")
        return np.mean([int(part) for part in re.findall(r"\d+", rgb)[:3]])

    drag(page, KERAS)
    expect_report(page, "stop at epoch 21")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds = brightness(".report", "backgroundColor"), brightness(".wide svg > rect", "fill")
        inks = brightness(".report h1", "color"), brightness(".wide svg text", "fill")
        assert (max(grounds) < 60 and min(inks) > 160) if scheme == "dark" else (min(grounds) > 240 and max(inks) < 110)


def test_a_key_is_checked_as_soon_as_it_is_entered(phone_without_key):
    phone, key = phone_without_key, phone_without_key.locator("#key")
    key.fill("wrong")
    key.press("Enter")
    expect_message(phone, key, "refused this key")
    key.fill("the-key")
    key.press("Enter")
    expect(phone.locator("#key-status")).to_have_text("The service takes this key.")
    expect(phone.get_by_role("alert")).to_have_count(0)


def test_a_key_is_asked_for_and_kept_out_of_the_command(phone_without_key):
    phone, key = phone_without_key, phone_without_key.locator("#key")
    drag(phone, KERAS)
    expect_message(phone, key, "needs its API key")
    phone.keyboard.type("wrong\n")
    expect_message(phone, key, "refused this key")
    key.fill("the-key")
    phone.keyboard.press("Enter")
    expect_report(phone, "Overfitting")
    assert "the-key" not in phone.text_content("#curl")
    assert shown_command_says(phone, FITDOCTOR_API_KEY="the-key")["verdict"] == "overfitting"
    key.fill("wrong")
    submit(phone, target="0.5")
    expect_message(phone, key, "refused this key")
    expect_last_report(phone, "Overfitting")


def test_a_file_past_the_limit_is_refused_unread(phone_without_key, tmp_path):
    (large := tmp_path / "large.csv").write_bytes(bytes(4_000_000))
    drag(phone_without_key, large)
    expect_message(phone_without_key, phone_without_key.locator("#log .drop input"), "4 MB, and the service takes")
