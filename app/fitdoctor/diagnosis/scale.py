"""Turns a request's scores into errors, once, and results back into its units."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fitdoctor.diagnosis.floats import tidy
from fitdoctor.schemas import numerals
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import Metric
from fitdoctor.schemas.scores import Counts, Share, read_phrase

Floats = NDArray[np.float64]
Values = TypeVar("Values", float, Floats)


class Scale:
    """An error is lower where the score is better, 0 at a perfect score, and a fraction for a rate."""

    def __init__(self, metric: Metric, unit: Unit | None) -> None:
        self.metric, self.unit = metric, unit
        self.name = "error rate" if metric.name == "error_rate" else metric.name
        self.factor = 100.0 if unit == "percent" else 1.0
        self.has_perfect = metric.perfect is not None

    def error(self, score: Values) -> Values:
        offset = score / self.factor - (self.metric.perfect or 0.0)
        return -offset if self.metric.higher_is_better else offset

    def score(self, error: float) -> float:
        offset = -error if self.metric.higher_is_better else error
        return tidy((offset + (self.metric.perfect or 0.0)) * self.factor)

    def distance(self, difference: float) -> float:
        return tidy(difference * self.factor)

    def say(self, error: float) -> str:
        return numerals.score(self.score(error), self.unit)

    def say_distance(self, difference: float) -> str:
        return numerals.distance(abs(difference) * self.factor, self.unit)

    def spelled_out(self, field: str, written: str | Counts) -> float:
        """A phrase or a pair of counts, as a number in the request's units."""
        share = read_phrase(written) if isinstance(written, str) else Share(written.correct / written.total, "right")
        if share.side is None:
            return tidy(share.fraction * self.factor)
        if not self.metric.counts_answers:
            raise InputError(
                f"{field}: right and wrong answers give an accuracy or an error_rate, not {self.metric.name}. "
                "Send a number, or change metric."
            )
        as_written = (share.side == "right") == self.metric.higher_is_better
        return tidy((share.fraction if as_written else 1 - share.fraction) * self.factor)
