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
_PRINTED = """\
Epoch 1/12 - loss: 2.012 - val_loss: 1.794 - val_accuracy: 0.362
Epoch 2/12 - loss: 1.688 - val_loss: 1.571 - val_accuracy: 0.441
Epoch 3/12 - loss: 1.502 - val_loss: 1.436 - val_accuracy: 0.489
Epoch 4/12 - loss: 1.381 - val_loss: 1.342 - val_accuracy: 0.526
Epoch 5/12 - loss: 1.290 - val_loss: 1.281 - val_accuracy: 0.547
Epoch 6/12 - loss: 1.219 - val_loss: 1.208 - val_accuracy: 0.575
Epoch 7/12 - loss: 1.158 - val_loss: 1.171 - val_accuracy: 0.589
Epoch 8/12 - loss: 1.109 - val_loss: 1.119 - val_accuracy: 0.608
Epoch 9/12 - loss: 1.064 - val_loss: 1.093 - val_accuracy: 0.615
Epoch 10/12 - loss: 1.027 - val_loss: 1.052 - val_accuracy: 0.633
Epoch 11/12 - loss: 0.992 - val_loss: 1.031 - val_accuracy: 0.639
Epoch 12/12 - loss: 0.961 - val_loss: 1.002 - val_accuracy: 0.650"""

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
