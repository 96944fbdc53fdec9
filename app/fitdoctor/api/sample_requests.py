"""A working request for each diagnosis route, shown in the OpenAPI document."""

from typing import Any

from fitdoctor.schemas.codes import Kind

_TRAIN = [1.31, 0.86, 0.62, 0.47, 0.36, 0.28, 0.21, 0.16, 0.12, 0.09]
_VALIDATION = [1.24, 0.91, 0.74, 0.66, 0.64, 0.67, 0.72, 0.79, 0.87, 0.96]

REQUESTS: dict[Kind, dict[str, Any]] = {
    "metrics": {"metric": "error_rate", "train": 0.24, "validation": 0.26, "best_possible": 0.03},
    "iterations": {
        "metric": "error_rate",
        "best_possible": 0.02,
        "runs": [
            {"name": "first", "train": 0.15, "validation": 0.18},
            {"name": "wider", "train": 0.04, "validation": 0.12},
            {"name": "wider, with dropout", "train": 0.03, "validation": 0.04},
        ],
    },
    "learning-curve": {
        "metric": "accuracy",
        "sizes": [100, 200, 400, 800, 1600],
        "train": [0.99, 0.985, 0.98, 0.975, 0.97],
        "validation": [0.71, 0.77, 0.82, 0.855, 0.88],
        "target": 0.91,
    },
    "history": {"metric": "loss", "train": _TRAIN, "validation": _VALIDATION},
    "sweep": {
        "metric": "accuracy",
        "parameter": "max_depth",
        "values": [2, 4, 6, 10, 20],
        "train": [0.74, 0.85, 0.91, 0.98, 1.0],
        "validation": [0.73, 0.83, 0.87, 0.84, 0.8],
        "current": 20,
        "context": {"model_family": "decision_tree"},
    },
    "examples": {
        "label": ["cat", "dog", "cat", "dog", "cat", "dog", "cat", "dog"],
        "prediction": ["cat", "dog", "cat", "dog", "cat", "cat", "dog", "dog"],
        "columns": {"light": ["day", "day", "day", "day", "night", "night", "night", "night"]},
    },
}

BATCH = {"items": [{"id": f"my {kind}", "kind": kind, **REQUESTS[kind]} for kind in ("metrics", "history")]}

LOG = "epoch,loss,val_loss\n" + "".join(
    f"{epoch},{train},{validation}\n" for epoch, (train, validation) in enumerate(zip(_TRAIN, _VALIDATION, strict=True))
)
