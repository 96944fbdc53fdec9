"""The page's examples: for each form, a title and the texts that fill its controls. All of them are made up."""

from fitdoctor.api.sample_requests import LOG

# A network that is still improving, with its training score close to its validation score.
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
_LEARNING_CURVE = """\
rows  train  validation
100   0.990  0.710
200   0.985  0.770
400   0.980  0.820
800   0.975  0.855
1600  0.970  0.880"""
_SWEEP = """\
max_depth = [2, 4, 6, 10, 20]
train = [0.74, 0.85, 0.91, 0.98, 1.0]
validation = [0.73, 0.83, 0.87, 0.84, 0.8]"""
_MODELS = """\
model,train,validation
first,85%,82%
wider,96%,88%
with dropout,97%,96%"""

EXAMPLES = {
    "log": {
        "printed log": {"log": _PRINTED},
        "unfinished log": {"log": _PRINTED.replace("/12", "/30")},
        "CSV log": {"log": LOG},
    },
    "scores": {
        "three scores": {"train": "0.24", "validation": "0.26", "metric": "error_rate", "best_possible": "0.03"}
    },
    "curve": {
        "learning curve": {"curve": _LEARNING_CURVE, "metric": "accuracy", "target": "0.91"},
        "sweep": {"curve": _SWEEP, "metric": "accuracy"},
        "models": {"curve": _MODELS, "metric": "accuracy"},
    },
    "compare": {
        "three seeds a side": {"before": "0.974 0.978 0.976", "after": "0.959 0.952 0.949", "metric": "accuracy"}
    },
}
