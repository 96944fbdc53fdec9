"""What one printed line says: which of its numbers count time, which are scores, and on which rows they were taken.

No program has a pattern of its own. A number is named by the words before it, and a score that names no side takes the
last one named on its line, as the accuracy does in "val loss: 0.5, accuracy: 0.8".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from fitdoctor.readers.names import (
    counter_kind,
    is_learning_rate,
    is_parameter,
    is_size,
    meaning_of,
    names_dev,
    plain,
    vocabulary,
    without_sides,
)
from fitdoctor.readers.printed.tables import header_of
from fitdoctor.schemas.log import Side
from fitdoctor.schemas.signals import signal_of

Role = Literal["score", "epoch", "step", "fold", "progress", "learning rate", "setting", "signal", "best", "kept"]
Span = tuple[int, int]
Set = Side | Literal["dev"]

_NUMBER = re.compile(
    r"(?:\d+(?:,\d+)*(?:\.\d+|\.(?=[,)\]]))?|(?<![\w.])\.\d+)(?:[eE][-+]?\d+)?"
    r"|(?:(?<![\w-])-?|(?<=\w-))(?i:nan|inf(?:inity)?)\b"
)
# Clocks, dates, versions, paths and file names hold digits and words such as "train" that mean nothing.
_NOISE = re.compile(
    r"(?<![\w.])(?:\d+([-/.])\d+\1\d+T?|\d+[-/]\d+ +(?=\d+:\d))(?:\d+:\d[\d:.,]*)?"
    r"|(?<![\w.])\d+:\d+(?::\d+[.,]?\d*)?(?![.\d])"
    r"|(?<![\w./\\~=-])(?:[\w./\\~=-]+\.(?:py|pth?|ckpt|h5|hdf5|keras|log|txt|json|yaml|bin|pkl|tar)\b(?::\d+)?"
    r"|[.~]*/[\w.-]+/[\w./-]*)"
)
# "45%|", "45% 9/20 [" and "5.3it/s]", and then the bars of Keras and others.
_TQDM = re.compile(r"\d%\||\d% +\d+/\d+ \[|\d/\d+ \[(?: *<|[ <,?]*[\d.?]+ ?(?:it/s|s/it))|(?:it/s|s/it)[,\]]")
_BAR = re.compile(r"\d/\d+ +(?:\[[=>.]{5}|━)|━{5}|[█▏▎▍▌▋▊▉]{3}")
# What makes digits part of a name: "top" in top5, and "mAP50-" in mAP50-95.
_NAME_BEFORE = re.compile(r"(?:[^\W\d_]+[_-]?|\w@)$")
_RANGE_BEFORE = re.compile(r"[a-zA-Z@]\d+-$")
# Words, then what ties them to the number, then what opens it, as in "loss': tensor(-".
_CONNECTOR = re.compile(
    r"""(?P<words>.*?)['"*`]*(?P<joint>\s*[:=：]|\s*[-=]+>|\s*→|\s+(?:is|was|of|-|–)(?=\s)|\.{2,}|)"""  # noqa: RUF001
    r"""[\s:=#'"*`]*(?:(?:tf\.|np\.)?(?:[tT]ensor|[aA]rray|float\d*)\()?(?P<bracket>[\[(]*)\s*(?P<sign>[-+−]?)""",  # noqa: RUF001
    re.DOTALL,
)
_SEPARATOR = re.compile(r"[,;|\t│┃:={}<>!*，：]|\s[-–—/]+\s|\s\s|\.\.+|\]\s|→")  # noqa: RUF001
_TOKEN = re.compile(r"[^\W_](?:[\w@/-]|\.(?=\w))*")
_WORD = re.compile(r"(?!(?:nan|inf)\b)(?<![^\W\d_])[^\W\d_]{2,}")
_UNIT = re.compile(
    r" ?(?:[mun\N{MICRO SIGN}]?s|secs?|seconds?|mins?|minutes?|hours?|[KMG]i?B|it)(?:/\w+)?(?![\w:=@-])|[mhdkKMGx]\b"
)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_MULTIPLE = re.compile(rf"[{''.join(_MULTIPLES)}]\b")
_TOTAL = re.compile(r"\s*(?:/|of|out of)\s*")
# The word in "3 epochs", unless it names the next number.
_COUNTED = re.compile(r"(?:st|nd|rd|th)?[ -]?([a-zA-Z]+)\b(?![\s:=\[#]*\d|_| +[a-zA-Z]+ *[:=]\s*\d+[smh])")
_NO_COUNT = re.compile(r"\b(?:per|every|each|max|total|num)\W+\w+\W*$", re.IGNORECASE)
_KEEPS_BEST = re.compile(r"best iteration|(?:loading|restoring) (?:the )?best (?:model|weights)", re.IGNORECASE)
_KEPT = re.compile(r"restor\w+ .{0,40}best epoch|bestiteration", re.IGNORECASE)

# Words that stand near a name without being part of it.
_GRAMMAR = vocabulary(
    "a an the of on in at by to for from with and or is was are were be been it its this that we our i my as but than "
    "after over about then so which while when"
)
_FILLER = _GRAMMAR | vocabulary(
    "info debug warning root s set data dataset images split phase mode result results stats summary done end finished "
    "complete completed current curr cur now model network whole all overall value br batches"
)
# These mark a line that repeats a score, or speaks of another moment than the present one.
_ASIDE = vocabulary(
    "best better record lowest highest saving saved save improved improvement improve decreased increased final "
    "restoring restored loaded loading resuming resumed stopping stopped previous prev"
)
_FOLDS = vocabulary("fold kfold cv seed trial run model experiment exp config")
# Many public logs are labelled in Chinese, which puts no spaces between words.
_CHINESE = {"训练": "train", "验证": "val", "测试": "test", "损失": "loss", "准确率": "accuracy", "平均": "mean"}
_CHINESE |= {"最佳": "best", "最好": "best", "最优": "best", "保存": "saving", "轮次": "epoch", "学习率": "lr"}
_CHINESE_WORD = re.compile(f"(?:{'|'.join(_CHINESE)})集?")
_SIDE_NAMES: dict[Set, str] = {"train": "train", "validation": "val", "dev": "dev", "test": "test"}
# A line with this many words of grammar is a sentence, and counts only if the same sentence comes again.
_SENTENCE = 3
# A heading, such as "Running validation...", is short.
_LONGEST_HEADING = 6
# A line with more is data.
_MOST_NUMBERS = 300
_LONGEST_PHRASE, _LONGEST_NAME = 120, 5


class Label(NamedTuple):
    """What makes numbers on different lines one series."""

    role: Role
    name: str
    context: str = ""
    """The other words that tell one kind of line from another."""
    counters: frozenset[Role] = frozenset()
    """Those that stand on the same line."""
    is_bar: bool = False
    is_running: bool = False
    """An average of the batches so far."""
    with_other_side: bool = False
    """Whether training and held-out scores share the line."""
    is_sentence: bool = False


class Field(NamedTuple):
    label: Label
    span: Span
    divisor: Span | None = None
    scale: float = 1.0


@dataclass(frozen=True)
class Line:
    fields: tuple[Field, ...] = ()
    side: Set | Literal["unknown"] | None = None
    """The side that it leaves the next lines on. None changes nothing."""
    is_aside: bool = False
    announces_aside: bool = False
    keeps_best: bool = False
    is_header: bool = False
    """Whether it names the columns of a table."""
    wording: frozenset[str] = frozenset()
    """Its words, which are the same each time that a program prints it."""


class _Phrase(NamedTuple):
    """The words between two numbers."""

    name: str
    last_word: str
    """The last that names no side."""
    side: Set | None
    """Named before the name, as in "Validation | Loss"."""
    metric: str
    """Likewise, as in "Loss: train"."""
    context: str
    is_joined: bool
    """Whether a colon, an equals sign or an arrow ties the name to the number."""
    is_aside: bool
    in_brackets: bool
    sign: int


def with_side(side: Set, name: str) -> str:
    return f"{_SIDE_NAMES[side]} {name}"


def _side_word(token: str) -> Side | None:
    return None if without_sides(token) else meaning_of(token).side


def _last_side(tokens: list[str]) -> Set | None:
    side = next(filter(None, map(_side_word, reversed(tokens))), None)
    return "dev" if side == "validation" and any(map(names_dev, tokens)) else side


@lru_cache(maxsize=2**14)
def _read_phrase(text: str) -> _Phrase:
    found = _CONNECTOR.fullmatch(_CHINESE_WORD.sub(lambda word: f"{_CHINESE[word[0].removesuffix('集')]} ", text))
    assert found is not None
    *earlier, last = _SEPARATOR.split(found["words"])
    before, own = _TOKEN.findall(" ".join(earlier)), _TOKEN.findall(last)
    name = [token for token in own if token.lower() not in _FILLER][-_LONGEST_NAME:]
    context: list[str] = []
    first_side = next((place for place, token in enumerate(name) if _side_word(token)), 0)
    if first_side and meaning_of(" ".join(name[first_side:])).metric and not _side_word(name[first_side - 1]):
        context, name = name[:first_side], name[first_side:]
    headings = (token for token in reversed(before + own) if meaning_of(token).metric and not meaning_of(token).side)
    # A dash that touches both the name and the number only ties them, as in "loss-0.52".
    is_tied = text.endswith("-") and (text[-2:-1].isalnum() or text[-2:-1] in (")", "]"))
    return _Phrase(
        name=" ".join(name),
        last_word=next((token for token in reversed(own) if not _side_word(token)), ""),
        side=_last_side(before + [token for token in own if token not in name]),
        metric=next(headings, ""),
        context=" ".join(context),
        is_joined=any(mark in found["joint"] for mark in ":=：>→"),  # noqa: RUF001
        is_aside=not _ASIDE.isdisjoint(map(str.lower, before + own)),
        in_brackets="[" in found["bracket"] or (bool(found["bracket"]) and not own),
        sign=-1 if found["sign"] in ("-", "\N{MINUS SIGN}") and not is_tied else 1,
    )


@lru_cache(maxsize=2**12)
def _counter(word: str) -> Role | None:
    if word.lower() in _FOLDS:
        return "fold"
    folder, _, _ = word.rpartition("/")
    # "ms/batch" is a speed, and "train/epoch" a counter.
    kind = counter_kind(word) if not folder or _side_word(folder) or folder == "trainer" else None
    return None if kind == "index" or word.lower() == "it" else kind


class _Number(NamedTuple):
    span: Span
    before: str
    after: str
    """Up to the next number."""
    is_whole: bool
    multiple: float
    """A thousand in "1.25k"."""
    has_point: bool


def _numbers(text: str) -> list[_Number]:
    """Those that are no part of a name, as the digits of top5, Acc@1, np.float32 and validation_0 are."""
    spans = []
    for found in _NUMBER.finditer(text):
        name = _NAME_BEFORE.search(text, max(found.start() - 20, 0), found.start())
        if name and (name[0].endswith("@") or (found[0].isdigit() and not _counter(name[0].rstrip("_-")))):
            continue
        if not (found[0].isdigit() and _RANGE_BEFORE.search(text, max(found.start() - 6, 0), found.start())):
            spans.append(found.span())
    numbers, last = [], 0
    for (start, end), (following, _) in pairwise([*spans, (len(text), 0)]):
        suffix = _MULTIPLE.match(text, end)
        before, last = text[last:start], end + bool(suffix)
        multiple = _MULTIPLES[suffix[0]] if suffix else 1
        digits = text[start:end]
        numbers.append(_Number((start, end), before, text[last:following], digits.isdigit(), multiple, "." in digits))
    return numbers


@dataclass
class _Reader:
    """Takes a line's numbers from left to right."""

    numbers: list[_Number]
    bar_end: int
    """Scores before this place stand in a progress bar."""
    scores: dict[str, Field] = field(default_factory=dict)
    others: dict[Role, Field] = field(default_factory=dict)
    settings: list[Field] = field(default_factory=list)
    unnamed: Field | None = None
    """A count that no word names, such as "[12]"."""
    side: Set | None = None
    metric: str = ""
    is_aside: bool = False
    is_past_aside: bool = False
    counts_batches: bool = False
    counts_twice: bool = False

    def read(self) -> None:
        place = 0
        while place < len(self.numbers):
            number = self.numbers[place]
            following = self.numbers[place + 1] if place + 1 < len(self.numbers) else None
            unit = _UNIT.match(number.before) if place else None
            phrase = _read_phrase(number.before[unit.end() if unit else 0 :][-_LONGEST_PHRASE:])
            self.side, self.metric = phrase.side or self.side, phrase.metric or self.metric
            if phrase.is_aside:
                self.is_past_aside = bool(self.scores)
                self.is_aside |= not self.scores and plain(phrase.name) != "best"
            place += self._take(phrase, number, following, is_first=not place)

    def _take(self, phrase: _Phrase, number: _Number, following: _Number | None, is_first: bool) -> int:
        """How many numbers were used."""
        total = following if following and _TOTAL.fullmatch(number.after) else None
        if _UNIT.match(number.after) or number.after.startswith("%|") or (following and number.after == ":"):
            self.side = _last_side([phrase.name]) or self.side
            return 1
        if number.multiple > 1 and not meaning_of(phrase.name).metric:
            # Of all else that is written so, such as tokens and memory, only steps are wanted.
            self._take_count(phrase, number._replace(has_point=False), total)
            return 2 if total else 1
        if total and not (number.is_whole and total.is_whole) and self._take_pair(phrase, number, total):
            return 2
        if self._take_score(phrase, number, following, total):
            pass
        elif phrase.is_joined and signal_of(phrase.name) not in (None, "epoch"):
            self.settings.append(Field(Label("signal", phrase.name), number.span, scale=phrase.sign))
        elif not self._take_count(phrase, number, total):
            self._take_other(phrase, number, total, is_first)
        return 2 if total else 1

    def _take_pair(self, phrase: _Phrase, first: _Number, second: _Number) -> bool:
        """As in "train/val loss: 0.4/0.5" or "val loss/acc 0.5/0.8"."""
        pair = re.fullmatch(r"(.*?)(\w+)/(\w+)([^/]*)", phrase.name)
        if pair is None or _TOTAL.match(second.after):
            return False
        names = [f"{pair[1]}{word}{pair[4]}" for word in (pair[2], pair[3])]
        are_sides = _side_word(pair[2]) and _side_word(pair[3])
        if not are_sides and not (meaning_of(pair[2]).metric and meaning_of(pair[3]).metric):
            return False
        return all(
            self._take_score(phrase._replace(name=n), x, None, None)
            for n, x in zip(names, (first, second), strict=True)
        )

    def _take_score(self, phrase: _Phrase, number: _Number, following: _Number | None, total: _Number | None) -> bool:
        name = self._score_name(phrase, number, is_fraction=total is not None)
        # A list of numbers is no single score.
        if name is None or (phrase.in_brackets and following and not number.after.strip(", ")):
            return False
        is_bar = number.span[0] < self.bar_end
        # "0.52 (0.61)" on a batch's line gives the average so far in brackets.
        is_bracketed = following and number.after.strip(" %") == "(" and following.after.lstrip("%").startswith(")")
        average = following if is_bracketed and self.counts_batches else None
        label = Label("score", name, phrase.context, is_bar=is_bar, is_running=average is not None)
        scale = phrase.sign * number.multiple / (100 if number.after.lstrip(" ").startswith("%") else 1)
        divisor = total.span if total and meaning_of(name).metric and total.is_whole else None
        earlier = self.scores.get(name)
        # Where line breaks were lost, the first of many epochs must not pass for the whole run.
        self.is_aside |= earlier is not None and self.counts_twice and not earlier.label.is_bar
        if earlier is None or earlier.label.is_bar:
            self.scores[name] = Field(label, (average or number).span, divisor, scale)
        return True

    def _score_name(self, phrase: _Phrase, number: _Number, is_fraction: bool) -> str | None:
        name, meaning = phrase.name, meaning_of(phrase.name)
        is_side_alone = bool(meaning.side) and not without_sides(name)
        is_percent = number.after.lstrip(" ").startswith("%") and not self.bar_end
        if not name or (phrase.is_aside and self.scores):
            return None
        # Transformers prints 0.0 as '0'.
        is_measured = meaning.metric or (is_percent and self.metric) or number.before.endswith(("': '", "': '-"))
        if number.is_whole and not (phrase.is_joined and is_measured):
            return None
        if is_fraction and number.is_whole and not (meaning.metric and meaning.metric.is_rate):
            return None
        if is_side_alone:
            if number.before.rstrip().endswith(")") and not phrase.metric:
                return None
            name = f"{name} {self.metric}".strip()
        elif (
            not meaning.side and self.side and not self.is_past_aside and with_side(self.side, name) not in self.scores
        ):
            name = with_side(self.side, name)
        elif not meaning.side and self.is_past_aside:
            return None
        if not meaning_of(name).is_score or not (meaning.metric or meaning.side or phrase.is_joined):
            return None
        if meaning.side:
            # "val loss" speaks for what follows it, and "val_loss" only for itself.
            spoken = _last_side(phrase.name.split())
            self.side = spoken or (self.side if self.side == ("dev" if names_dev(name) else meaning.side) else None)
            # "loss train 0.4 valid 0.5" names its metric once.
            self.metric = self.metric if _side_word(phrase.name.split()[-1]) else ""
        return name

    def _take_count(self, phrase: _Phrase, number: _Number, total: _Number | None) -> bool:
        word = "fold" if phrase.name == "CV" else phrase.last_word
        role = _counter(word)
        counted = _COUNTED.match((total or number).after)
        if counted and not number.has_point and not role and not phrase.is_joined:
            word, role = counted[1], _counter(counted[1])
        if role is None and number.is_whole and _side_word(phrase.name) and number.after.startswith(" ["):
            word, role = "epoch", "epoch"  # As in "Train: 3 [50/200]".
        if role is None or phrase.sign < 0 or _NO_COUNT.search(number.before[-_LONGEST_PHRASE:]):
            return False
        self.side = _last_side(phrase.name.split()) or self.side
        is_batch = role == "step" and "batch" in word.lower()
        self.counts_batches |= is_batch or (role == "step" and total is not None and "epoch" in self.others)
        known = self.others.get(role)
        self.counts_twice |= known is not None and not self.is_past_aside
        # "epochs: 10" may be a setting, and a global step says more than a batch.
        is_better = known is not None and (known.label.name.endswith("s") or "batch" in known.label.name)
        if not self.is_past_aside and (known is None or is_better or number.span[0] < self.bar_end):
            self.others[role] = Field(
                Label(role, word.lower(), "of" if total else ""), number.span, scale=number.multiple
            )
        return True

    def _take_other(self, phrase: _Phrase, number: _Number, total: _Number | None, is_first: bool) -> None:
        name = phrase.name
        starts_line = is_first and not number.before.strip(" \t|>#*-") and not number.after[:1].isalpha()
        if is_learning_rate(name):
            self.others.setdefault("learning rate", Field(Label("learning rate", "lr"), number.span))
        elif plain(name) == "best" and not number.is_whole:
            self.others.setdefault("best", Field(Label("best", "best"), number.span))
        elif name and (is_parameter(name) or is_size(name)) and not total:
            self.settings.append(Field(Label("setting", name), number.span))
        elif number.is_whole and (total or starts_line or (phrase.in_brackets and number.after[:1] in "],")):
            self.side = _last_side(name.split()) or self.side
            if total and self.bar_end:
                self.others["progress"] = Field(Label("progress", ""), number.span, total.span)
            if not self.scores or self.bar_end:
                self.counts_batches |= total is not None and (self.side is not None or "epoch" in self.others)
                self.unnamed = self.unnamed or Field(Label("step", "", "of" if total else ""), number.span)


def _names_follow(numbers: list[_Number]) -> list[_Number]:
    """Put the names first in a line such as "0.4 train loss, 0.5 val loss"."""
    decimals = [number for number in numbers if not number.is_whole]
    if len(decimals) < 2 or meaning_of(_read_phrase(decimals[0].before[-_LONGEST_PHRASE:]).name).is_score:
        return numbers
    if any(mark in decimals[-1].after for mark in ":=") or any(number.before.endswith("=") for number in decimals):
        return numbers
    names = {number: _SEPARATOR.split(number.after.lstrip("% "))[0] for number in decimals}
    if not all(meaning_of(names[number]).metric for number in (decimals[0], decimals[-1])):
        return numbers
    return [number._replace(before=f"{names[number]}: ") if number in names else number for number in numbers]


def _bar_end(text: str) -> int:
    """A program's own print may follow a bar on its line."""
    if bars := list(_TQDM.finditer(text)):
        return text.find("]", bars[-1].end() - 1) + 1 or len(text)
    return len(text) if _BAR.search(text) else 0


def read_line(text: str) -> Line:
    line = _read_numbers(_NOISE.sub(lambda noise: " " * len(noise[0]), text))
    has_scores = any(field.label.role == "score" for field in line.fields)
    wording = frozenset(_WORD.findall(text.lower()))
    return replace(line, is_header=not has_scores and bool(header_of(text)), wording=wording)


def _read_numbers(text: str) -> Line:
    numbers = _numbers(text)
    if len(numbers) > _MOST_NUMBERS:
        # Scores may stand beside a list of predictions.
        numbers = [number for number in numbers if _WORD.search(number.before + number.after)]
    if len(numbers) > _MOST_NUMBERS:
        return Line()
    reader = _Reader(_names_follow(numbers), _bar_end(text))
    reader.read()
    tokens = _TOKEN.findall(_NUMBER.sub(" ", text).lower())
    if numbers and numbers[-1].is_whole and _KEPT.search(text):
        return Line((Field(Label("kept", ""), numbers[-1].span),))
    if not reader.scores:
        return _without_scores(reader, text, tokens)
    if reader.unnamed:
        reader.others.setdefault("step", reader.unnamed)
    sides = {meaning_of(name).side or "train" for name in reader.scores}
    fields = (*_labelled(reader, tokens, sides), *reader.others.values(), *reader.settings)
    side = reader.side if len(sides) == 1 and reader.side else "unknown"
    is_silent = not reader.others.keys() & {"epoch", "step"} and not any(meaning_of(n).side for n in reader.scores)
    return Line(fields, None if is_silent else side, reader.is_aside)


def _labelled(reader: _Reader, tokens: list[str], sides: set[Side]) -> Iterator[Field]:
    sentence = " ".join(tokens) if sum(token in _GRAMMAR for token in tokens) >= _SENTENCE else ""
    for score in reader.scores.values():
        counters: set[Role] = {role for role in ("epoch", "step") if role in reader.others}
        if "step" in counters and reader.others["step"] is reader.unnamed and reader.bar_end and not score.label.is_bar:
            counters.remove("step")
        if reader.counts_batches:
            counters.add("progress")
        context = "" if reader.is_aside else score.label.context
        label = score.label._replace(
            context=sentence or context,
            is_sentence=bool(sentence),
            counters=frozenset(counters),
            with_other_side="train" in sides and len(sides) > 1,
        )
        yield score._replace(label=label)


def _without_scores(reader: _Reader, text: str, tokens: list[str]) -> Line:
    line = Line()
    if not _ASIDE.isdisjoint(tokens):
        keeps_best = bool(_KEEPS_BEST.search(text))
        return Line(is_aside=True, announces_aside=text.rstrip().endswith(":"), keeps_best=keeps_best)
    if reader.unnamed and reader.bar_end:
        reader.others.setdefault("step", reader.unnamed)
    counts = [count for count in reader.others.values() if not count.label.name.endswith("s")]
    sides = set(filter(None, map(_side_word, tokens)))
    line = replace(line, fields=(*counts, *reader.settings))
    if len(sides) == 1 and (len(tokens) <= _LONGEST_HEADING or reader.bar_end):
        return replace(line, side=_last_side(tokens))
    return replace(line, side="unknown") if any(count.label.role == "epoch" for count in counts) else line
