import re

from hypothesis import assume, given, settings
from markdown_it import MarkdownIt

from fitdoctor.reports import render
from fitdoctor.reports.wording import printable
from tests.reports.users_text import TEXTS, saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PLAIN = ("text", "code_inline")


def parse(text):
    blocks = PARSER.parse(render(saying(text), "markdown"))
    return blocks, [block.children for block in blocks if block.type == "inline"]


def structure(text):
    blocks, lines = parse(text)
    return [block.type for block in blocks], [span.type for line in lines for span in line if span.type not in PLAIN]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXTS)
def test_users_text_adds_no_markup_and_reads_as_it_was_written(text):
    assume(text.strip(" "))
    assert structure(text) == structure("plain")
    lines = ["".join(span.content for span in line) for line in parse(text)[1]]
    # The summary, two runs with their changes, and a repair.
    assert lines.count(printable(text).strip()) >= 6


def test_what_a_forge_would_link_stands_in_code_spans():
    _, lines = parse("@team a@example.org #12 !12 GH-12 ~bug %v1 $x$ https://example.org www.example.org :tada:")
    prose = " ".join(span.content for line in lines for span in line if span.type == "text")
    assert not re.search("team|example|#12|!12|GH|bug|v1|x\\$|tada", prose)


def test_ordinary_text_is_left_readable():
    sentence = "val_loss rose by 24% (0.7 to 1.3), at step 1,200: stop there."
    assert f"\n{sentence}\n" in render(saying(sentence), "markdown")


def test_no_line_is_a_gitlab_quick_action():
    assert not re.search("^/", render(saying("/close\n/close"), "markdown"), re.MULTILINE)
