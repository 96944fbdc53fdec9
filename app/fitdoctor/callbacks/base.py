"""What the callbacks share."""

from collections.abc import Mapping
from typing import Any

from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.watching.loop import Watch


class Watching:
    """Takes the arguments of `Watch`, which win over what the framework says."""

    watch_type = Watch

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._given = options
        # Made now, so that a wrong option is refused before training starts.
        self.watch = self.watch_type(**options)
        self.diagnosis: Diagnosis | None = None
        """Set when training ends."""

    def begin(self, format: str, settings: Mapping[str, Any], **options: Any) -> None:
        """One callback may serve several fits."""
        settings = {**settings, **(self._given.get("settings") or {})}
        options |= self._given | {"settings": settings}
        self.watch, self.diagnosis = self.watch_type(**options), None
        self.watch.format = format

    def finish(self) -> Diagnosis | None:
        self.diagnosis = self.watch.finish()
        return self.diagnosis
