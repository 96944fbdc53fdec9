"""What a forecast adds to a diagnosis, and how a history's time grows: python -m benchmarks.diagnosis"""

import timeit
from functools import partial
from unittest.mock import patch

import numpy as np

from fitdoctor import History, LearningCurve, diagnose
from fitdoctor.api.examples import REQUESTS


def seconds(observation, repeats):
    return min(timeit.repeat(partial(diagnose, observation), number=repeats)) / repeats


def main():
    curve = LearningCurve(**REQUESTS["learning-curve"])
    with patch("fitdoctor.diagnosis.learning_curve.add_forecast"):
        plain = seconds(curve, 200)
    print(f"a learning curve with its forecast: {seconds(curve, 200) / plain:.1f} times one without")
    for steps in (10**4, 10**5, 10**6):
        loss = 1 / np.log(np.arange(steps) + 2)
        history = History(metric="loss", train=loss, validation=loss + 0.1)
        print(f"a history of {steps:,} steps: {seconds(history, 1) / steps * 1e6:.2f} us a step")


if __name__ == "__main__":
    main()
