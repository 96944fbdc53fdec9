"""A text that gives one training and one held-out score, as a script that fits an estimator prints them."""

import re

import numpy as np

from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.printed.evaluations import Timing, is_held_out
from fitdoctor.readers.table import Column, Rows, Table
from fitdoctor.schemas.estimator_names import family_named

_CLASS = re.compile(rb"\b[A-Za-z]{0,30}(?:Classifier|Regressor|Regression|SV[CR]|Lasso|Ridge|ElasticNet)\b")


def read_pair(timing: Timing) -> tuple[Rows, Table] | None:
    """A name that comes twice belongs to several models, and a sentence may speak of any."""
    scores = [series for series in timing.scores if meaning_of(series.label.name).side]
    names = {series.label.name: meaning_of(series.label.name) for series in scores}
    if sum(map(len, scores)) > len(names) or any(s.label.is_sentence or s.label.counters for s in scores):
        return None
    trained = {meaning.quantity for meaning in names.values() if meaning.side == "train" and meaning.metric}
    if not (held_out := [s for s in scores if is_held_out(s) and names[s.label.name].quantity in trained]):
        return None
    table = Table(1, lines={0: timing.printout.line(held_out[0].lines[0]).strip()})
    for series in scores:
        table.add(Column(series.label.name, np.arange(1), series.values))
    families = {family_named(name.decode()) for name in set(_CLASS.findall(timing.printout.text))} - {None}
    table.family = families.pop() if len(families) == 1 else None
    return held_out[0].lines, table
