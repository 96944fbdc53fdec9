import asyncio
import os
import signal
import time
from contextlib import closing

import pytest
from starlette.exceptions import HTTPException

from fitdoctor.api.pool import Pool

pytestmark = pytest.mark.slow


def test_the_pool_outlives_work_that_crashes_overruns_or_fails(capfd):
    async def exercise(pool):
        with pytest.raises(HTTPException, match=r"503: .*killed"):
            await pool.run(os._exit, 1)
        with pytest.raises(HTTPException, match=r"422: .*limit of 1 seconds"):
            await pool.run(time.sleep, 600)
        with pytest.raises(HTTPException, match="500: This is a fault in fitdoctor"):
            await pool.run(int, "a private value")
        return await pool.run(os.getpid)

    with closing(Pool(1, time_limit=1, log_level="info")) as pool:
        assert asyncio.run(exercise(pool)) != os.getpid()
    logged = capfd.readouterr().err
    assert "ValueError" in logged
    assert "private" not in logged


def test_idle_processes_that_are_killed_cost_no_request():
    async def exercise(pool):
        killed = set()
        for _ in range(2):
            alive = set(await asyncio.gather(*(pool.run(os.getpid) for _ in range(4))))
            assert alive.isdisjoint(killed)
            for pid in alive:
                os.kill(pid, signal.SIGKILL)
            killed |= alive

    with closing(Pool(2, time_limit=60, log_level="info")) as pool:
        asyncio.run(exercise(pool))
