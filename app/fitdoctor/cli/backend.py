"""Where the work is done: in this process, or by a service. Each loads only what it needs."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import cast

import fitdoctor


def open_backend(url: str | None) -> AbstractContextManager[fitdoctor.Client]:
    """A client has the package's own functions as its methods, so the package stands in for one."""
    return fitdoctor.Client(url) if url else nullcontext(cast("fitdoctor.Client", fitdoctor))
