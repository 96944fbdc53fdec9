import httpx
import pytest

from fitdoctor.api.uploads import find_upload
from fitdoctor.schemas.errors import InputError

EVERY_BYTE = bytes(range(256)) * 10_000


def split_upload(body, content_type):
    file, fields = find_upload(body, content_type, ["best_possible"])
    return file.data, fields


def form(**parts):
    request = httpx.Request("POST", "/", **parts)
    return request.read(), request.headers["content-type"]


def test_a_form_gives_back_its_file_and_fields():
    sent = form(files={"file": ("log", EVERY_BYTE)}, data={"allow": ["both", "é"]})
    assert split_upload(*sent) == (EVERY_BYTE, [("allow", "both"), ("allow", "é")])


def test_an_option_can_come_as_a_file():
    sent = form(files={"best_possible": ("floor.json", b"{}"), "log": ("log.csv", b"a,b")})
    assert split_upload(*sent) == (b"a,b", [("best_possible", "{}")])


def test_a_part_named_file_needs_no_file_name():
    assert split_upload(*form(files={"file": (None, b"a,b")})) == (b"a,b", [])


def test_any_other_body_is_the_file():
    assert split_upload(b"a=1&b=2", "application/x-www-form-urlencoded") == (b"a=1&b=2", [])


def test_a_form_that_is_cut_short_is_not_diagnosed_in_part():
    body, content_type = form(files={"file": ("log", EVERY_BYTE)})
    with pytest.raises(InputError, match="cut short"):
        split_upload(body[:-100], content_type)


@pytest.mark.parametrize(
    ("sent", "mentions"),
    [
        (form(files={"a": ("a", b"1"), "b": ("b", b"2")}), "2 files"),
        (form(files={"metric": (None, b"loss")}), "0 files"),
        (form(files=[("a", ("a", b""))] * 1001), "more than 1,000 parts"),
        ((b"epoch,loss", "multipart/form-data"), "malformed"),
        ((b"epoch,loss", "multipart/form-data; boundary=x"), "malformed|cut short"),
    ],
    ids=range(5),
)
def test_a_wrong_form_is_refused(sent, mentions):
    with pytest.raises(InputError, match=mentions):
        split_upload(*sent)
