import re
from xml.etree import ElementTree

import pytest

from fitdoctor import FileOptions, compare_runs, render
from fitdoctor.reports.charts import NARROW, WIDE, draw
from fitdoctor.reports.charts.scales import AxisScale, linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.style import LineStyle
from tests.browser import chromium, watched_page
from tests.reports.charts.cases import MARKUP, NAMES, result

SVG = "{http://www.w3.org/2000/svg}"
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
    return [element.text for element in ElementTree.fromstring(chart).iter(f"{SVG}text")]


@pytest.mark.slow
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
        ("forecast", {"Forecast of the best score", "90% interval", "Target 0.2"}),
        ("seeds and a second metric", {"Each seed or fold", "accuracy", "Beyond the tested range"}),
        ("validation alone", {"Validation", "Always guessing 0.5"}),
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
    wide, narrow = (set(re.findall(r' id="([\w-]+)"', draw(result("metrics"), width))) for width in (WIDE, NARROW))
    assert wide
    assert not wide & narrow


def test_a_point_is_drawn_where_its_ticks_say():
    sheet = Sheet(WIDE)
    sheet.plot(linear([0, 10]), linear([0, 1])).line([(2, 0.2), (8, 1)], LineStyle("red"))
    chart = ElementTree.fromstring(sheet.to_svg("title", ""))
    ticks = {each.text + each.get("text-anchor"): each for each in chart.iter(f"{SVG}text")}
    (line,) = [each.get("d") for each in chart.iter(f"{SVG}path") if each.get("stroke") == "red"]
    # A label's baseline lies a third of its height below its tick.
    expected = [
        place
        for x, y in (("2", "0.2"), ("8", "1"))
        for place in (float(ticks[f"{x}middle"].get("x")), float(ticks[f"{y}end"].get("y")) - 4)
    ]
    assert [float(each) for each in re.findall(r"[\d.]+", line)] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("scale", [AxisScale(3, 9), AxisScale(3, 9, reverse=True), AxisScale(-5, 900, log_from=0.1)])
def test_a_scale_can_be_read_backwards(scale):
    assert scale.value_at(scale(4.5)) == pytest.approx(4.5)


@pytest.mark.slow
def test_a_notebook_shows_the_report_and_keeps_its_own_styles(page):
    page.set_content("<h1>Notebook</h1><table><td>cell</td></table>" + result("odd names")._repr_html_())
    collapse = "(table) => getComputedStyle(table).borderCollapse"
    assert [table.evaluate(collapse) for table in page.locator("table").all()[:2]] == ["separate", "collapse"]
    assert (page.locator("svg").count(), page.locator("script").count()) == (1, 0)


@pytest.mark.slow
def test_the_html_report_needs_nothing_else_and_keeps_text_as_text(page):
    page.set_content(render(result("odd names"), "html", verbose=True))
    assert page.requested == []
    assert page.locator("script").count() == 0
    assert MARKUP in page.inner_text("table")
