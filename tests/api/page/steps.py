"""What a user does on the page, and what they then expect to see."""

import json
import os
import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

LOGS = Path(__file__).parents[3] / "examples"
KERAS, HEALTHY, SEEDS, TRAINER = (LOGS / name for name in ("keras.csv", "healthy.csv", "seeds", "trainer_state.json"))
API_WORDS = re.compile(
    r"higher_is_better|_column|best_possible|max_drop|seed_spread|model_family|n_validation|zero_one|_missed|got_worse"
    r"|[sS]et (unit|metric|run|loss)|model\.values|Authorization|--\w|fitdoctor \w+ [A-Z]|pasted-\w+\.txt: "
)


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


def more_options(page):
    page.locator("#questions summary:visible").click()


def expect_report(page, text):
    """It answers what the form holds, and speaks of the page's controls, in its folded part too."""
    expect(page.locator("#report")).to_contain_text(text)
    expect(page.locator("#outdated")).to_be_hidden()
    expect(page.locator("#report")).not_to_contain_text(API_WORDS)


def expect_last_report(page, text):
    expect(page.locator("#outdated")).to_be_visible()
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
    ran = subprocess.run(page.text_content("#curl"), shell=True, cwd=folder, env=environment, capture_output=True)
    return json.loads(ran.stdout)


def request_sent(page, action):
    with page.expect_request(lambda request: request.method == "POST") as sent:
        action()
    return sent.value.post_data_json
