import json
import re

import pytest
from hypothesis import given, settings

from fitdoctor.reports import render
from tests.reports.users_text import TEXTS, saying


@pytest.mark.parametrize("format", ["text", "markdown", "junit", "json"])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(TEXTS)
def test_no_report_can_command_a_terminal_or_a_ci_runner(format, text):
    report = render(saying(text), format)
    assert not re.search(r"^\s*::|##\w*\[|[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]", report, re.MULTILINE)


@settings(derandomize=True, deadline=None)
@given(TEXTS)
def test_json_keeps_every_character(text):
    assert json.loads(render(saying(text), "json"))["summary"] == text
