"""The report as JUnit XML: one test for the verdict, and one for each warning. Those that fail the gate fail."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fitdoctor.reports import text
from fitdoctor.reports.topics import outline, topic
from fitdoctor.reports.wording import printable
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.diagnosis import Diagnosis


def report(result: Result, name: str = "") -> str:
    """GitLab keeps only the first of several tests with one class and name, so `name` tells runs apart."""
    page = outline(result)
    subject = name or (result.kind if isinstance(result, Diagnosis) else topic(result))
    reasons = page.gate.reasons if page.gate else []
    warnings: dict[str, list[str]] = {}
    for warning in page.warnings:
        warnings.setdefault(warning.code, []).append(warning.message)

    suite = Element("testsuite", name=printable(f"fitdoctor: {subject}"))
    verdict_failed = ", ".join(reason for reason in reasons if reason not in warnings)
    _add_test(suite, "verdict", verdict_failed, printable(page.summary), text.report(result, name=name, verbose=True))
    for code, messages in warnings.items():
        message = printable(" ".join(messages))
        _add_test(suite, code, code if code in reasons else "", message, message)

    counts = {"tests": str(len(suite)), "failures": str(len(suite.findall("*/failure"))), "errors": "0", "time": "0"}
    suite.attrib.update(counts, skipped="0")
    suites = Element("testsuites", counts, name="fitdoctor")
    suites.append(suite)
    indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, encoding="unicode")}\n'


def _add_test(suite: Element, name: str, failure: str, message: str, details: str) -> None:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time="0")
    # GitLab shows a failure's text and not its message, so the text says everything.
    outcome = SubElement(test, "failure", type=failure, message=message) if failure else SubElement(test, "system-out")
    outcome.text = details
