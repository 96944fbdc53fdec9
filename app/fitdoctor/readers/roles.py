"""What the name of a column that is no score says: does it count time, give a size, or tell rows apart?"""

import re
from typing import Literal

from fitdoctor.readers.names import meaning_of, plain, vocabulary, without_sides

Counter = Literal["epoch", "step", "index"]

_COUNTERS: dict[Counter, re.Pattern[str]] = {
    "epoch": re.compile(r"ep|[eé]po(?:ch[se]?|cas?|que|ka)"),
    "step": re.compile(r"(?:step|iter|iteration|it|itr|round|boostinground|batch|batche|update|tokensseen|tick)s?"),
    "index": re.compile(r"index|idx|unnamed0"),
}
_AROUND_COUNTERS = vocabulary("global current cur num number no nr n trainer total id count")
_SIZE = re.compile(
    r"(?:n|num|numberof|noof)?(?:data|dataset|set|sample|subset)?"
    r"(?:sizes?(?:abs)?|samples|examples|rows|instances|images|points|fraction|frac|pct|percent|percentage)|n|m|num"
)
_PARAMETER = re.compile(
    r"param.*|hyperparam.*|.*(?:depth|neighbou?rs|estimators|alpha|lambda|degree|dropout|dropoutrate|weightdecay|leaves"
    r"|leaf|layers|units|neurons|width|complexity|components|features|batchsize|hiddensize|hiddendim|trees)"
    r"|k|kvalue|c|gamma|order|regulari[sz]ation|minsamplessplit|capacity|hidden"
)

LEARNING_RATE = ("lr", "learningrate")
MODEL = ("model", "modelname", "architecture", "arch", "algorithm", "method", "estimator", "classifier", "optimizer")
RUN = ("runname", "run", "runid", "runuuid", "experiment", "trial", "trialid", "version", "config", "name")
REPEAT = ("fold", "foldid", "kfold", "cvfold", "seed", "repeat", "rep", "split")
KEY = ("key", "metric", "metricname", "tag", "variable", "measure", "series", "name")
VALUE = ("value", "metricvalue", "scalar", "score")
CLOCK = ("timestamp", "walltime")


def counter_kind(name: str) -> Counter | None:
    core = "".join(word for word in without_sides(name.rpartition("/")[2]) if word not in _AROUND_COUNTERS)
    return next((kind for kind, spelling in _COUNTERS.items() if spelling.fullmatch(core)), None)


def is_size(name: str) -> bool:
    core = "".join(without_sides(name.rpartition("/")[2]))
    return meaning_of(name).side in (None, "train") and bool(_SIZE.fullmatch(core))


def is_parameter(name: str) -> bool:
    return not meaning_of(name).is_score and bool(_PARAMETER.fullmatch(plain(name)))


def is_log_name(name: str) -> bool:
    """Whether a log's header could hold this name."""
    known = plain(name) in KEY + VALUE + REPEAT + MODEL
    return known or meaning_of(name).is_score or bool(counter_kind(name)) or is_size(name) or is_parameter(name)
