import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from fitdoctor import FileOptions, compare_runs, render
from fitdoctor.reports.charts import NARROW, WIDE, draw
from tests.browser import chromium, watched_page
from tests.reports.charts.cases import MARKUP, NAMES, result

# Each text that leaves the picture, or lies over another.
CLASHES = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect();
  const texts = [...document.querySelectorAll("text")].map((it) => [it.textContent, it.getBoundingClientRect()]);
  const cross = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
  return texts.filter(([, box], at) => box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom
    || texts.slice(0, at).some(([, other]) => cross(box, other))).map(([text]) => text);
}"""


@pytest.fixture(scope="module")
def page():
    with chromium() as browser, watched_page(browser) as opened:
        yield opened


def texts(chart):
    return [element.text for element in ElementTree.fromstring(chart).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("name", NAMES)
def test_all_text_is_inside_the_picture_and_apart(page, name):
    for width in (WIDE, NARROW):
        page.set_content(draw(result(name), width))
        assert page.evaluate(CLASHES) == []


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("metrics", {"Noise floor 0.03", "Bias 0.21", "Variance 0.02"}),
        ("history", {"Training", "Validation", "Best 0.64 at 4"}),
        ("learning-curve", {"Forecast", "90% interval", "Target 0.91"}),
        ("sweep", {"Sweep of max_depth", "Judged at 20"}),
        ("odd names", {MARKUP}),
        ("function", {"Noise", "Bias²", "Variance", "Mean fit", "Truth"}),
    ],
)
def test_what_is_shown(name, labels):
    assert labels <= set(texts(draw(result(name))))


def test_runs_without_a_pair_of_scores_are_still_drawn():
    runs = [("first", result("diverged")), ("second", result("no training"))]
    assert {"first", "second"} <= set(texts(draw(compare_runs(runs, FileOptions()))))


def test_the_two_widths_of_a_report_share_no_id():
    wide, narrow = (set(re.findall(r' id="(\w+)"', draw(result("metrics"), width))) for width in (WIDE, NARROW))
    assert wide
    assert not wide & narrow


def test_threads_draw_the_same_chart():
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(draw, [result("history")] * 8))) == 1


def test_the_html_report_needs_nothing_else_and_keeps_text_as_text(page):
    page.set_content(render(result("odd names"), "html"))
    assert page.requested == []
    assert page.locator("script").count() == 0
    assert MARKUP in page.inner_text("table")
