import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from fitdoctor.api.bodies import INLINE_BYTES, LARGE_BYTES, Bodies
from fitdoctor.settings import Settings
from tests.api.checks import METRICS, RUN, detail_of, padded, unfinished_post
from tests.serving import wait_until

LIMIT = 3_000_000


@pytest.mark.parametrize("size", [INLINE_BYTES, INLINE_BYTES + 1, LARGE_BYTES + 1, LIMIT])
def test_the_answer_is_the_same_wherever_the_work_is_done(guarded, size):
    expected = guarded.post(METRICS, json=RUN).content
    body = padded(size)
    assert guarded.post(METRICS, content=body).content == expected
    assert guarded.post(METRICS, content=iter([body[:9], body[9:]])).content == expected


@pytest.mark.parametrize("headers", [{"Content-Encoding": "gzip"}, {}])
@pytest.mark.parametrize("size", [1000, LIMIT])
def test_a_gzipped_body_is_read_up_to_the_limit(guarded, headers, size):
    got = guarded.post(METRICS, content=gzip.compress(padded(size)), headers=headers)
    assert got.content == guarded.post(METRICS, json=RUN).content


@pytest.mark.parametrize(
    ("body", "encoding", "status", "mentions"),
    [
        (gzip.compress(padded(LIMIT + 1)), "gzip", 413, "unpacked body"),
        (gzip.compress(padded(1000))[:-9], "gzip", 422, "not whole gzip"),
        (padded(1000), "gzip", 422, "not whole gzip"),
        (padded(1000), "br", 415, "gzip"),
    ],
    ids=["too large", "cut short", "not packed", "another encoding"],
)
def test_a_body_that_cannot_be_unpacked_is_refused_and_gives_back_its_room(guarded, body, encoding, status, mentions):
    assert mentions in detail_of(guarded.post(METRICS, content=body, headers={"Content-Encoding": encoding}), status)
    assert guarded.post(METRICS, content=padded(LIMIT)).is_success


def test_a_declared_size_is_refused_before_any_of_it_is_sent(guarded):
    with unfinished_post(guarded, LIMIT + 1) as connection:
        assert connection.getresponse().status == 413


@pytest.mark.parametrize(("key", "status"), [("the-key", 413), ("another", 401)])
def test_a_refusal_reaches_a_caller_who_sends_everything_first_and_asks_to_close(guarded, key, status):
    """As urllib does, and nginx."""
    headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
    with closing(HTTPConnection("127.0.0.1", guarded.port, timeout=guarded.timeout.read)) as connection:
        connection.request("POST", METRICS, bytes(10 * LIMIT), headers)
        assert json.load(connection.getresponse())["status"] == status


def test_a_chunked_body_is_refused_once_it_passes_the_limit(guarded):
    assert "3,000,000 bytes" in detail_of(guarded.post(METRICS, content=iter([padded(LIMIT), b" "])), 413)


def test_waiting_uploads_are_bounded_and_give_back_their_room(guarded):
    def status():
        return guarded.post(METRICS, content=padded(LIMIT)).status_code

    with unfinished_post(guarded, LIMIT, padded(900_000)), unfinished_post(guarded, LIMIT, padded(900_000)):
        wait_until(lambda: status() == 429)
        assert guarded.post(METRICS, json=RUN).is_success
    wait_until(lambda: status() == 200)


def test_large_bodies_at_once_all_get_their_turn(api):
    with ThreadPoolExecutor(6) as threads:
        answers = threads.map(lambda _: api.post(METRICS, content=padded(2 * LARGE_BYTES)), range(6))
        assert [answer.json()["cell"] for answer in answers] == ["C1"] * 6


def test_slow_uploads_keep_nobody_waiting(api):
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(unfinished_post(api, 10 * LARGE_BYTES, padded(2 * LARGE_BYTES)))
        assert api.post(METRICS, content=padded(2 * LARGE_BYTES)).is_success


def test_an_upload_that_stalls_is_given_up():
    async def stall():
        messages = asyncio.Queue()
        messages.put_nowait({"type": "http.request", "body": b"{", "more_body": True})
        request = Request({"type": "http", "headers": []}, messages.get)
        await Bodies(Settings(request_time_limit=0.01), pool=None).process(request, len, (), quick=True)

    with pytest.raises(HTTPException, match="408"):
        asyncio.run(stall())
