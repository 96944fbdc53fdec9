import re

import pytest
from rich.cells import cell_len

from fitdoctor.reports.text import report
from tests.reports.users_text import COMPARISON, saying


@pytest.mark.parametrize("width", [24, 40, 60, 80, 100])
def test_any_width_holds_every_word_and_number_whole(width):
    def words(text):
        return set(re.findall(r"[A-Za-z]+|\d+(?:\.\d+)?", text))

    narrow = report(COMPARISON, width)
    assert max(map(cell_len, narrow.splitlines())) <= width
    assert words(narrow) == words(report(COMPARISON, 300))


@pytest.mark.parametrize("width", [40, 100])
def test_a_long_wide_name_is_folded_and_not_cut(width):
    text = report(saying("漢" * 90), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert text.count("漢") == 90 * report(saying("漢")).count("漢")


def test_wrapping_brings_no_workflow_command_to_the_start_of_a_line():
    for length in range(30, 45):
        assert not re.search(r"^\s*::", report(saying("a" * length + "::error::b"), 40), re.MULTILINE)


def test_users_text_is_not_read_as_a_style():
    assert "[red]:tada:[/red]" in report(saying("[red]:tada:[/red]"), colour=True)


def test_the_environment_does_not_change_the_report(monkeypatch):
    before = report(COMPARISON)
    for name, value in {"TERM": "dumb", "FORCE_COLOR": "1", "COLUMNS": "30"}.items():
        monkeypatch.setenv(name, value)
    assert report(COMPARISON) == before
