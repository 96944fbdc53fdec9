"""Training in several processes: the first one looks, and all stop together."""

import os
import sys
from typing import Any


def _torch_group() -> Any:
    group = sys.modules.get("torch.distributed")
    return group if group and group.is_available() and group.is_initialized() else None


def is_first() -> bool:
    return bool(group.get_rank() == 0 if (group := _torch_group()) else os.environ.get("RANK", "0") == "0")


def can_agree() -> bool:
    """With no way to tell the others, one that stopped alone would leave them waiting for ever."""
    return bool(_torch_group()) or (os.environ.get("WORLD_SIZE", "1") == "1" and "TF_CONFIG" not in os.environ)


def agreed(stop: bool) -> bool:
    """The first process's decision. Every process must ask equally often."""
    decision = [stop]
    if group := _torch_group():
        group.broadcast_object_list(decision, src=0)
    return decision[0]
