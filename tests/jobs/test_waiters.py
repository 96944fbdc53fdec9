import asyncio
import threading

from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.waiters import Waiters
from tests.serving import DEADLINE

FOR_EVER = 10 * DEADLINE


def run(open_ids, scenario):
    async def main():
        waiters = Waiters(open_ids)
        watching = asyncio.create_task(waiters.watch())
        await asyncio.wait_for(scenario(waiters), DEADLINE)
        watching.cancel()

    asyncio.run(main())


def test_a_thousand_waits_share_each_poll_and_take_no_thread():
    threads_at_each_poll = []

    async def open_ids():
        threads_at_each_poll.append(threading.active_count())
        return {"job"} if len(threads_at_each_poll) < 3 else set()

    async def scenario(waiters):
        await asyncio.gather(*(waiters.wait("job", FOR_EVER) for _ in range(1000)))

    before = threading.active_count()
    run(open_ids, scenario)
    assert len(threads_at_each_poll) == 3
    assert max(threads_at_each_poll) <= before


def test_a_wait_outlasts_an_outage():
    answers = [set(), {"job"}, None]

    async def open_ids():
        if (answer := answers.pop()) is None:
            raise JobsUnavailableError
        return answer

    run(open_ids, lambda waiters: waiters.wait("job", FOR_EVER))
    assert answers == []


def test_a_release_ends_present_and_later_waits():
    async def open_ids():
        return {"job"}

    async def scenario(waiters):
        waiting = asyncio.create_task(waiters.wait("job", FOR_EVER))
        await waiters.wait("job", 0.02)
        assert not waiting.done()
        waiters.release()
        await asyncio.gather(waiting, waiters.wait("job", FOR_EVER))

    run(open_ids, scenario)
