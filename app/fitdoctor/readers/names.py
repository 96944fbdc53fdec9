"""What a column's name says: which rows were scored, and with what. Every format is paired through this."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from fitdoctor.schemas.log import Meaning, Side
from fitdoctor.schemas.metric import Metric, find_metric
from fitdoctor.schemas.seed_names import names_seeds, without_seed


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SIDE_WORDS: dict[Side, str] = {
    "train": "train training trn tr learn",
    "validation": "val valid validation validate validating vali va vld dev devel development holdout heldout cv oob "
    "oof eval evaluation evaluating",
    "test": "test testing tst te",
}
_SIDES = {word: side for side, spellings in _SIDE_WORDS.items() for word in spellings.split()}
# These yield to another side in the same name: eval_train_loss is a training score.
_WEAK_SIDES = vocabulary("eval evaluation evaluating cv")
_DEV = vocabulary("dev devel development")
_FILLER = vocabulary(
    "mean avg average epoch per metric metrics main set history hist list curve values final pct percent"
)
# Where the same quantity is also logged without one of these, that series is the score.
_PER_BATCH = vocabulary("step batch iter running smooth smoothed total")
_STATISTICS = vocabulary("std stdv stdev sd ci lower upper min max best")
_BOOKKEEPING = _STATISTICS | vocabulary(
    "time times timestamp runtime duration elapsed seconds second sec secs ms date lr norm flos memory mem throughput "
    "speed size sizes samples examples count num n sem se var rank scale steps epochs tokens support"
)
_COUNTING = vocabulary("epoch step iter iteration batch rate")
_SYNONYMS = {"losses": "loss", "acc": "accuracy", "accs": "accuracy", "accuracies": "accuracy", "err": "error"}
_SYNONYMS |= {"errors": "error", "scores": "score"}
# Every spelling of these is one quantity. Other metrics have kinds that must not be paired, like macro and micro F1.
_OF_ONE_KIND = vocabulary("accuracy log_loss mse rmse mae mape perplexity r2")

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_GLUED = re.compile(r"(training|train|trn|validation|valid|val|eval|test|dev)(loss|losses|acc|accuracy|err|error|auc)")
# XGBoost's dtrain and dvalid, and trainset.
_SET = re.compile(r"d?(train|valid|validation|val|eval|test)(?:set|data)?")
_PHRASES = re.compile(r"(?:cross|(?<=held)|(?<=hold))[\W_]?(?=valid|out)", re.IGNORECASE)
_BEFORE_DIGITS = re.compile(r"(?<=[a-z])_(?=\d)")
# This "mean" is no part of the metric's name: mean_test_average_precision is not mAP.
_MEAN_OF_FOLDS = re.compile(r"^mean\W?_?(?=train|test|val|cv)", re.IGNORECASE)
# Longer names hold a run's title, and what they measure stands at the end.
_LONGEST_NAME, _MOST_WORDS, _LONGEST_METRIC = 200, 12, 6
# Every reader asks about every column. With room for fewer names than a file may have, each would be read each time.
_REMEMBERED = 2**15


def words(name: str) -> list[str]:
    return _spaced(name[-_LONGEST_NAME:]).split()


@lru_cache(_REMEMBERED)
def _spaced(name: str) -> str:
    found: list[str] = []
    for word in map(str.lower, _WORD.findall(_PHRASES.sub("", name).replace("²", "2"))):
        glued = _GLUED.fullmatch(word) or _SET.fullmatch(word)
        found += glued.groups() if glued else [word]
    return " ".join(found)


def plain(name: str) -> str:
    """A name without its letter case and punctuation."""
    return _plain(name[-_LONGEST_NAME:])


@lru_cache(_REMEMBERED)
def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def without_sides(name: str) -> list[str]:
    return [word for word in words(name) if word not in _SIDES]


def shared_start(sequences: Iterable[Sequence[str]]) -> int:
    """How many letters, or parts of a path, these begin with in common."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


def names_dev(name: str) -> bool:
    """A dev set is a validation set, but another than the one that is called so."""
    return not _DEV.isdisjoint(words(name))


def has_both_sets(names: Iterable[str]) -> bool:
    return len({names_dev(name) for name in names if meaning_of(name).side == "validation"}) > 1


def is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(words(name))


def meaning_of(name: str) -> Meaning:
    return _meaning_of(name[-_LONGEST_NAME:])


@lru_cache(_REMEMBERED)
def _meaning_of(name: str) -> Meaning:
    bare = without_seed(name, " ")
    side = _side_of(bare)
    every = [_SYNONYMS.get(word, word) for word in without_sides(_MEAN_OF_FOLDS.sub("", bare))][-_MOST_WORDS:]
    metric, own, others = _find_metric(every)
    rest = [word for word in others if word not in _FILLER | _PER_BATCH]
    if metric and rest[-1:] == ["score"]:
        rest.pop()
    core = metric.name if metric and metric.name in _OF_ONE_KIND else "".join(own)
    return Meaning(
        side=side,
        quantity=" ".join([*rest, core]).strip(),
        metric=metric,
        qualifier=" ".join(rest),
        label=_BEFORE_DIGITS.sub("", "_".join(word for word in every if word in own or word in rest)),
        is_score=bool(side or metric or "score" in rest) and _measures(metric, every, others),
        is_fold=bare != name,
        is_per_batch=not _PER_BATCH.isdisjoint(others),
        in_percent="%" in name or not {"percent", "pct"}.isdisjoint(others),
    )


def _measures(metric: Metric | None, every: list[str], others: list[str]) -> bool:
    # A loss may be named after anything, as size_loss is.
    if every[-1:] == ["loss"]:
        return _STATISTICS.isdisjoint(others)
    return _BOOKKEEPING.isdisjoint(others) and (metric is not None or _COUNTING.isdisjoint(others[-1:]))


def _side_of(name: str) -> Side | None:
    """The innermost part of a path decides: train/val_loss is a validation score filed under train."""
    for part in reversed(name.split("/")):
        if found := [word for word in words(part) if word in _SIDES]:
            return _SIDES[([word for word in found if word not in _WEAK_SIDES] or found)[-1]]
    return None


def _find_metric(every: list[str]) -> tuple[Metric | None, list[str], list[str]]:
    """The metric that the longest run of words names, those words, and the others."""
    for length in range(min(len(every), _LONGEST_METRIC), 0, -1):
        for start in range(len(every) - length, -1, -1):
            own, others = every[start : start + length], every[:start] + every[start + length :]
            # dice_loss is a loss, though Dice is a score.
            if "loss" not in others and (metric := find_metric("".join(own))):
                return metric, own, others
    return None, [], every


# Columns that hold no score: they count time, give a size, or tell rows apart.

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
    r"|(?:fraction|share|percent|percentage|pct)?of(?:the)?(?:data|dataset|rows|samples|examples)"
)
_PARAMETER = re.compile(
    r"param.*|hyperparam.*|.*(?:depth|neighbou?rs|estimators|alpha|lambda|degree|dropout|dropoutrate|weightdecay|leaves"
    r"|leaf|layers|units|neurons|width|complexity|components|features|batchsize|hiddensize|hiddendim|trees)"
    r"|k|kvalue|c|gamma|order|regulari[sz]ation|minsamplessplit|capacity|hidden"
)

_LEARNING_RATE = re.compile(r"(?:^|_)(?:lr|learning_?rate)(?:_|$)")
_ABOUT_THE_RATE = vocabulary("momentum decay min max base initial warmup scheduler schedule factor gamma")
_VERSIONS = vocabulary("version variant prompt name config configuration")
MODEL = ("model", "modelname", "architecture", "arch", "algorithm", "method", "estimator", "classifier", "optimizer")
RUN = ("runname", "run", "runid", "runuuid", "experiment", "trial", "trialid", "version", "config", "name")
KEY = ("key", "metric", "metricname", "tag", "variable", "measure", "series", "name")
VALUE = ("value", "metricvalue", "scalar", "score")
CLOCK = ("timestamp", "walltime")


def counter_kind(name: str) -> Counter | None:
    return _counter_kind(name.rpartition("/")[2][-_LONGEST_NAME:])


@lru_cache(_REMEMBERED)
def _counter_kind(name: str) -> Counter | None:
    core = "".join(word for word in without_sides(name) if word not in _AROUND_COUNTERS)
    return next((kind for kind, spelling in _COUNTERS.items() if spelling.fullmatch(core)), None)


def is_size(name: str) -> bool:
    core = "".join(without_sides(name.rpartition("/")[2]))
    return meaning_of(name).side in (None, "train") and bool(_SIZE.fullmatch(core))


def is_parameter(name: str) -> bool:
    return not meaning_of(name).is_score and bool(_PARAMETER.fullmatch(plain(name)))


def is_learning_rate(name: str) -> bool:
    found = words(name)
    return bool(_LEARNING_RATE.search("_".join(found))) and _ABOUT_THE_RATE.isdisjoint(found)


def names_versions(name: str) -> bool:
    return plain(name) in RUN or not _VERSIONS.isdisjoint(words(name)[-1:])


def is_log_name(name: str) -> bool:
    """Whether a log's header could hold this name."""
    is_known = meaning_of(name).is_score or plain(name) in KEY + VALUE + MODEL
    return is_known or names_seeds(name) or bool(counter_kind(name)) or is_size(name) or is_parameter(name)
