from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from fitdoctor.diagnosis import diagnose
from fitdoctor.reports import render
from fitdoctor.reports.wording import printable
from fitdoctor.schemas.observations import Metrics
from tests.reports.users_text import TEXTS, saying


def parse(result, name=""):
    return ElementTree.fromstring(render(result, "junit", name).encode())


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"validation": 0.04}, []),
        ({"validation": 0.2}, ["verdict"]),
        ({"validation": 0.2, "allow": ["overfitting"]}, []),
        ({"validation": 0.2, "target": 0.1}, ["verdict", "target_missed"]),
        ({"validation": 0.2, "target": 0.1, "allow": ["overfitting"]}, ["target_missed"]),
    ],
)
def test_the_tests_that_fail_are_the_reasons_of_the_gate(fields, failed):
    root = parse(diagnose(Metrics(metric="error_rate", train=0.03, best_possible=0.025, **fields)))
    assert [test.get("name") for test in root.findall("testsuite/testcase[failure]")] == failed
    assert all(failure.text and failure.get("message") for failure in root.iter("failure"))
    for counted in (root, root[0]):
        assert (counted.get("tests"), counted.get("failures")) == (str(len(root[0])), str(len(failed)))


def test_no_two_tests_share_a_class_and_a_name():
    once = saying("text")
    twice = once.model_copy(update={"warnings": once.warnings * 2})
    tests = [test for name in ("a.csv", "b.csv") for test in parse(twice, name).iter("testcase")]
    assert len({(test.get("classname"), test.get("name")) for test in tests}) == len(tests) == 4


@settings(derandomize=True, deadline=None, max_examples=40)
@given(TEXTS)
def test_users_text_stays_text(text):
    assert parse(saying(text), name=text).find(".//failure").get("message") == printable(text)
