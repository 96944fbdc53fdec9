"""What a forecast adds to a diagnosis, and how a history's time grows: python -m benchmarks.diagnosis"""

import time
import timeit
from functools import partial
from unittest.mock import patch

import numpy as np

from fitdoctor import History, LearningCurve, diagnose
from fitdoctor.api.sample_requests import REQUESTS


def seconds(observation, repeats):
    return min(timeit.repeat(partial(diagnose, observation), number=repeats, timer=time.process_time)) / repeats


def history(steps):
    loss = (1 + 0.01 * np.random.default_rng(0).normal(size=steps)) / np.log(np.arange(steps) + 2)
    return History(metric="loss", train=loss, validation=loss + 0.1, context={"model_family": "neural_network"})


def main():
    curve = LearningCurve(**REQUESTS["learning-curve"])
    with patch("fitdoctor.diagnosis.kinds.curve.CurveSubject._forecast"):
        plain = seconds(curve, 100)
    print(f"a learning curve with its forecast: {seconds(curve, 100) / plain:.1f} times one without")
    for steps in (10, 30, 1000, 10**4, 10**5, 10**6):
        run, repeats = history(steps), 50 if steps <= 1000 else 1
        with patch("fitdoctor.diagnosis.kinds.history.HistorySubject.prospects", None):
            plain = seconds(run, repeats)
        whole = seconds(run, repeats)
        print(f"a history of {steps:,} steps: {whole * 1e3:.1f} ms, {whole / plain:.1f} times one without its forecast")


if __name__ == "__main__":
    main()
