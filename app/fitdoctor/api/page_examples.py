"""The page's examples: for each form, a title and the texts that fill its controls."""

from collections.abc import Iterable

from fitdoctor.api.sample_requests import LOG, REQUESTS
from fitdoctor.schemas.codes import Kind


def _column(values: Iterable[object]) -> str:
    return "\n".join(map(str, values))


def _texts(kind: Kind, x: str = "") -> dict[str, str]:
    """The API's own example of this kind. `x` is its field that goes in the form's first column."""
    request = {"kind": kind, **REQUESTS[kind], **REQUESTS[kind].get("context", {})}
    for name in request.get("runs", [{}])[0]:
        request[name] = [run[name] for run in request["runs"]]
    return {
        "x" if name == x else name: _column(value) if isinstance(value, list) else str(value)
        for name, value in request.items()
        if name not in ("context", "runs")
    }


# Made up: a network that is still improving, with its training score close to its validation score.
_PRINTED = _column(
    f"Epoch {epoch}/12 - loss: {train:.3f} - val_loss: {validation:.3f} - val_accuracy: {accuracy:.3f}"
    for epoch, (train, validation, accuracy) in enumerate(
        [
            (2.012, 1.794, 0.362),
            (1.688, 1.571, 0.441),
            (1.502, 1.436, 0.489),
            (1.381, 1.342, 0.526),
            (1.290, 1.281, 0.547),
            (1.219, 1.208, 0.575),
            (1.158, 1.171, 0.589),
            (1.109, 1.119, 0.608),
            (1.064, 1.093, 0.615),
            (1.027, 1.052, 0.633),
            (0.992, 1.031, 0.639),
            (0.961, 1.002, 0.650),
        ],
        start=1,
    )
)

EXAMPLES = {
    "log": {"printed log": {"log": _PRINTED}, "CSV log": {"log": LOG}},
    "scores": {"three scores": _texts("metrics")},
    "curve": {
        "learning curve": _texts("learning-curve", "sizes"),
        "history": _texts("history"),
        "sweep": _texts("sweep", "values"),
        "runs": _texts("iterations", "name"),
    },
    "compare": {
        "three seeds a side": {"before": "0.974 0.978 0.976", "after": "0.959 0.952 0.949", "metric": "accuracy"}
    },
}
