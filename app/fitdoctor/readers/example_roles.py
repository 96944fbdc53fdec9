"""A table with one row per example: which column is the label, the prediction, the split, and so on."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED, is_whole_number
from fitdoctor.readers.dates import read_dates
from fitdoctor.readers.example_names import (
    FROM_THE_OUTCOME,
    GRADE,
    ID,
    LABEL,
    MAYBE_ID,
    MAYBE_VERSION,
    OF_A_CLASS,
    PASS,
    PREDICTION,
    PREDICTS,
    PROBABILITY,
    QUALITIES,
    ROW_NUMBER,
    SCORES,
    SPLIT,
    SURELY_A_PROBABILITY,
    VERSION,
    chosen_columns,
    holds_names,
    names_a_prediction,
)
from fitdoctor.readers.names import counter_kind, has_both_sets, meaning_of, plain, words
from fitdoctor.readers.table import Column
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import (
    Categories,
    Cells,
    Examples,
    Numbers,
    align_classes,
    are_iso_dates,
    as_categories,
    as_grades,
    categories_of,
    class_key,
    stacked,
)
from fitdoctor.schemas.limits import MAX_SERIES
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.stats.outcomes import assumed_class
from fitdoctor.stats.two_classes import customary

_TOTALS = frozenset({"total", "mean", "average", "avg", "sum", "overall"})

# A shorter table of scores with no label is a summary of runs.
_FEWEST_GRADED = 10
_MOST_VERSIONS = 1_000
# Every day of a century, which takes a fraction of a second to read.
_MOST_DATES = 40_000
# Probabilities that were rounded to two decimals still add up to 1 within this.
_ROUNDED_SUM = 0.05


def cells_of(column: Column, length: int) -> Cells:
    texts = set() if column.texts is None else {text.lower() for text in set(column.texts) - {None}}
    if texts <= NOT_LOGGED and not column.is_text.all():
        return column.at(np.arange(length))
    cells: list[object] = [None] * length
    for row, cell in column.cells():
        cells[row] = cell
    return categories_of(cells)


@dataclass
class _Roles:
    """Hands each column to at most one role."""

    free: dict[str, Cells]
    options: FileOptions
    repairs: list[Note]
    taken: dict[str, list[str]] = field(default_factory=dict)

    def named(self, spellings: Iterable[str]) -> Iterator[str]:
        by_spelling = {plain(name): name for name in reversed(self.free)}
        return (by_spelling[spelling] for spelling in spellings if spelling in by_spelling)

    def chosen(self, role: str) -> str | None:
        if (asked := chosen_columns(self.options).get(role)) is None or asked in self.free:
            return asked
        if name := next(self.named([plain(asked)]), None):
            return name
        raise InputError(f"{role}_column: no column is named {quoted(asked)}. Choose one of {listed(self.free)}.")

    def find(self, role: str, spellings: Iterable[str]) -> str | None:
        reserved = {plain(name) for other, name in chosen_columns(self.options).items() if other != role}
        return self.chosen(role) or next((name for name in self.named(spellings) if plain(name) not in reserved), None)

    def family(self, role_words: frozenset[str]) -> dict[str, str]:
        """Columns such as correct_v1 and correct_v2, by what tells them apart."""
        families: dict[str, dict[str, str]] = {}
        for name in self.free:
            parts = name.replace("-", "_").replace(" ", "_").removeprefix("y_").split("_")
            for word, rest in ((parts[0], parts[1:]), (parts[-1], parts[:-1])):
                if word.lower() in role_words and rest:
                    families.setdefault(word.lower(), {})["_".join(rest)] = name
        return max(families.values(), key=len, default={})

    def take(self, role: str, *names: str) -> list[Cells]:
        self.taken[role] = list(names)
        return [self.free.pop(name) for name in names]


def read_columns(columns: dict[str, Cells], options: FileOptions, repairs: list[Note]) -> Reading | None:
    """None where the cells show that the rows are no examples after all."""
    repairs = list(repairs)
    roles = _Roles(_without_other_rows(columns, repairs), options, repairs)
    found = _outcome(roles)
    if found is None:
        if chosen_columns(options) or (names_a_prediction(columns) and not options.validation_column):
            raise InputError(
                "A table of examples needs a label and a prediction, or a score. "
                "Name label_column with prediction_column, or else score_column. "
                f"The table has the columns {listed(columns)}."
            )
        return None
    fields, versions = found
    if split := _split(roles):
        fields["split"] = roles.take("split", split)[0]
        _require_one_validation_set(split, fields["split"])
    if example_id := _example_id(roles):
        fields["example_id"] = _as_names(roles.take("id", example_id)[0])
    if not versions and (version := _version(roles, fields.get("example_id"))):
        cells = roles.take("version", version)[0]
        # Epochs are amounts: 1.25 comes before 1.5.
        is_amount = counter_kind(version) and not isinstance(cells, Categories)
        fields["version"] = replace(as_categories(cells), is_ordered=True) if is_amount else cells
    if "score" in fields and not versions and (others := [n for n in roles.free if _is_quality(n, roles.free[n])]):
        others = others[:MAX_SERIES]
        fields["other_scores"] = dict(zip(others, roles.take("further scores", *others), strict=True))
    fields["columns"] = {
        name: _with_iso_dates(name, cells, repairs)
        for name, cells in roles.free.items()
        if _describes_the_example(name)
    }
    if versions:
        fields = _one_below_the_other(fields, versions)
    read_as = "; ".join(f"{listed(names)} as the {role}" for role, names in roles.taken.items())
    repairs.insert(0, f"Took one row per example, with {read_as}.")
    examples = options.applied_to(Examples, fields, repairs)
    if assumed := assumed_class(examples):
        repairs.append(assumed)
    return Reading.of(examples, "examples", repairs)


def _without_other_rows(columns: dict[str, Cells], repairs: list[Note]) -> dict[str, Cells]:
    """Leaves out a closing row of totals, and headers that are repeated where files were joined."""
    texts = {name: cells for name, cells in columns.items() if isinstance(cells, Categories) and cells.names}
    if not texts:
        return dict(columns)
    is_other = np.zeros(len(next(iter(texts.values()))), bool)
    if len(texts) == len(columns) and all(name in cells.names for name, cells in texts.items()):
        is_other |= np.all([cells.codes == cells.names.index(name) for name, cells in texts.items()], axis=0)
    first = columns[next(iter(columns))]
    if isinstance(first, Categories) and (code := first.codes[-1]) >= 0 and plain(first.names[code]) in _TOTALS:
        is_other[-1] |= (first.codes == code).sum() == 1
    if not is_other.any():
        return dict(columns)
    skipped = int(is_other.sum())
    repairs.append(Omission("rows", skipped, f"Skipped {numerals.count(skipped, 'row')} of totals or of column names."))
    return {name: _compacted(name, cells[~is_other]) for name, cells in columns.items()}


def _as_names(ids: Cells) -> Cells:
    """The id 7.0 is the 7 of another file, where all ids are whole, and NA is no id."""
    if not isinstance(ids, Categories) or not all(is_whole_number(n) or n.lower() in NOT_LOGGED for n in ids.names):
        return ids
    return np.array([*(float(name) if is_whole_number(name) else math.nan for name in ids.names), math.nan])[ids.codes]


def _compacted(name: str, cells: Cells) -> Cells:
    if not isinstance(cells, Categories):
        return cells
    kept = categories_of(cells.tolist())
    if holds_names(name):
        return kept
    try:
        return np.array([*map(float, kept.names), math.nan])[kept.codes]
    except ValueError:
        return kept


Found = tuple[dict[str, Any], list[str]]
"""The fields that say how each example went. With the names of versions, one of them holds a column for each."""


def _outcome(roles: _Roles) -> Found | None:
    if score := roles.chosen("score"):
        return _graded(roles, score)
    if named := roles.options.validation_column:
        marks = next(roles.named([plain(named)]), None)
        if marks and len(roles.free[marks]) >= _FEWEST_GRADED and _is_pass_or_fail(roles.free[marks]):
            return _graded(roles, marks)
        if not chosen_columns(roles.options):
            return None
    label = roles.find("label", LABEL)
    prediction = roles.find("prediction", PREDICTION) if label else None
    if label and prediction and (score := _judged_by(roles, label, prediction)):
        return _graded(roles, score)
    if label and (found := _predicted(roles, label, prediction)):
        return found
    if roles.options.label_column or roles.options.prediction_column:
        return None
    if score := _score(roles):
        return _graded(roles, score)
    family = roles.family(SCORES)
    if family and all(_is_pass_or_fail(roles.free[name]) or _has_ids(roles) for name in family.values()):
        return _graded(roles, *family.values(), versions=list(family) if len(family) > 1 else [])
    return None


def _judged_by(roles: _Roles, label: str, prediction: str) -> str | None:
    """The column of a judge's marks, where an answer need not match its label letter for letter to be right."""
    score, metric = _score(roles, is_certain=True), find_metric(roles.options.metric or "accuracy")
    if not score or roles.options.prediction_column or not isinstance(labels := roles.free[label], Categories):
        return None
    if 2 * len(labels.names) > len(labels):
        return score
    if plain(score) not in PASS or not (metric and metric.counts_answers):
        return None
    truth, predicted = align_classes(labels, roles.free[prediction])
    return score if ((truth.codes == predicted.codes) != as_grades(roles.free[score])).any() else None


def _predicted(roles: _Roles, label: str, prediction: str | None) -> Found | None:
    fields: dict[str, Any] = {}
    versions: list[str] = []
    by_class = roles.family(OF_A_CLASS)
    if (probabilities := _class_probabilities(roles, by_class.values())) is not None:
        roles.take("probabilities", *by_class.values())
        fields |= {"probability": probabilities, "classes": [name.removeprefix("class_") for name in by_class]}
    elif _has_two_values(roles.free[label]):
        fields |= _lone_probability(roles, label, prediction)
    if prediction:
        fields["prediction"] = roles.take("prediction", prediction)[0]
    elif family := roles.family(PREDICTS):
        predictions = roles.take("prediction", *family.values())
        versions = list(family) if len(family) > 1 else []
        fields = {"prediction": predictions} if versions else fields | {"prediction": predictions[0]}
    return (fields | {"label": roles.take("label", label)[0]}, versions) if fields else None


def _lone_probability(roles: _Roles, label: str, prediction: str | None) -> dict[str, Any]:
    """The probability of one of two classes. A name such as prob_fraud says of which."""
    numeric = {n: cells for n, cells in roles.free.items() if not isinstance(cells, Categories)}
    numeric = {n: cells for n, cells in numeric.items() if n not in (label, prediction)}
    classes = align_classes(roles.free[label])[0].names
    named = {name: own for name in numeric for own in classes if _is_of_class(name, own)}
    vague = [name for name in numeric if not prediction and not SURELY_A_PROBABILITY.isdisjoint(words(name))]
    usual = [name for name in roles.named(PROBABILITY) if name in numeric]
    if not (name := next(iter([*usual, *named, *(vague if len(vague) == 1 else [])]), None)):
        return {}
    roles.take("probability", name)
    if name not in named:
        return {"probability": numeric[name]}
    custom = customary(classes) if len(classes) == 2 else None
    positive = roles.options.positive or (named[name] if custom is None else classes[custom])
    is_own = class_key(positive) == class_key(named[name])
    return {"probability": numeric[name] if is_own else 1 - numeric[name], "positive": positive}


def _is_of_class(name: str, own: str) -> bool:
    # score_1 and p1 are as likely to be a first model's, or a feature.
    marks = SURELY_A_PROBABILITY if own.isdigit() else OF_A_CLASS - PREDICTS
    rest = [word for word in words(name) if word not in (*marks, *PREDICTS, "y", "class", "of", "is")]
    return not marks.isdisjoint(words(name)) and bool(rest) and "".join(rest) == plain(own)


def _has_two_values(cells: Cells) -> bool:
    values = cells.codes[cells.codes >= 0] if isinstance(cells, Categories) else cells[np.isfinite(cells)]
    return bool(len(values)) and bool(((values == values.min()) | (values == values.max())).all())


def _class_probabilities(roles: _Roles, names: Iterable[str]) -> Numbers | None:
    columns = [cells for name in names if not isinstance(cells := roles.free[name], Categories)]
    if len(columns) < 2:
        return None
    table = np.column_stack(columns)
    adds_up = np.abs(table.sum(axis=1) - 1) <= _ROUNDED_SUM
    return table if adds_up.any() and (adds_up | np.isnan(table).any(axis=1)).all() else None


def _is_pass_or_fail(cells: Cells) -> bool:
    grades = as_grades(cells)
    return grades is not None and bool(((grades == 0) | (grades == 1) | np.isnan(grades)).all() and (grades >= 0).any())


def _has_ids(roles: _Roles) -> bool:
    return bool(roles.find("id", ID + MAYBE_ID[-3:]))


def _score(roles: _Roles, is_certain: bool = False) -> str | None:
    """The column of each example's own score. Unless the table `is_certain` to hold examples, it must show that."""
    metrics = [name for name in roles.free if find_metric(name)]
    asked = [name for name in metrics if find_metric(name) == find_metric(roles.options.metric or "")]
    is_long = len(next(iter(roles.free.values()))) >= _FEWEST_GRADED
    has_ids = is_certain or _has_ids(roles)
    is_grouped = is_long and (any(roles.named(MAYBE_ID)) or bool(_split(roles)))
    has_other_scores = any(plain(name) not in PASS + GRADE and meaning_of(name).is_score for name in roles.free)
    for name in (*asked, *roles.named(PASS + GRADE), *metrics, *(n for n in roles.free if _subject(n) in QUALITIES)):
        cells = roles.free[name]
        if _is_pass_or_fail(cells):
            # A search also notes whether each trial succeeded, beside its real score.
            is_plain = plain(name) in PASS[:4] or not has_other_scores
            if has_ids or (is_plain and (is_long or plain(name) in PASS)):
                return name
        elif as_grades(cells) is not None and (has_ids or (is_grouped and plain(name) in GRADE)):
            return name
        elif plain(name) in PASS[:4] and isinstance(cells, Categories):
            # Read as the score, so that the refusal names the cell.
            return name
    return None


def _subject(name: str) -> str:
    return next((word for word in reversed(words(name)) if word != "score"), "score")


def _is_quality(name: str, cells: Cells) -> bool:
    """Whether this is plainly a score of the answer. A rating, a grade or a cost may as well describe the example."""
    metric = find_metric(name) or find_metric(_subject(name))
    is_known = _subject(name) in (*QUALITIES, "score", "reward") or (
        metric and metric.is_rate and metric.name != "error_rate"
    )
    if not is_known and not (plain(name) in PASS and _is_pass_or_fail(cells)):
        return False
    return (grades := as_grades(cells)) is not None and not np.isnan(grades).all()


def _graded(roles: _Roles, *names: str, versions: list[str] | None = None) -> Found:
    scores = roles.take("score", *names)
    fields: dict[str, Any] = {"score": scores if versions else scores[0]}
    if plain(names[0]) not in PASS and (metric := find_metric(names[0])):
        if metric.name != "error_rate":
            fields["metric"] = metric.name
        elif not versions and (mistakes := as_grades(scores[0])) is not None:
            # A column named error marks mistakes, or else holds their size.
            passes = _is_pass_or_fail(mistakes)
            fields = {"score": 1 - mistakes} if passes else {"score": np.abs(mistakes), "metric": "mae"}
    return fields, versions or []


def _require_one_validation_set(name: str, cells: Cells) -> None:
    if isinstance(cells, Categories) and has_both_sets(cells.names[:_MOST_VERSIONS]):
        raise InputError(
            f"{quoted(name)} names both a dev and a validation set, whose scores must not be averaged. "
            "Send the rows of one at a time, or call one of them test."
        )


def _split(roles: _Roles) -> str | None:
    def names_sides(cells: Cells) -> bool:
        return isinstance(cells, Categories) and any(meaning_of(name).side for name in cells.names[:_MOST_VERSIONS])

    named = roles.named(SPLIT)
    return roles.chosen("split") or next(
        (name for name in named if plain(name) == "split" or names_sides(roles.free[name])), None
    )


def _example_id(roles: _Roles) -> str | None:
    name = roles.find("id", ID + MAYBE_ID)
    if not name or roles.options.id_column or plain(name) in ID:
        return name
    return name if len(as_categories(roles.free[name][: 100 * _MOST_VERSIONS]).names) >= _FEWEST_GRADED else None


def _version(roles: _Roles, ids: Cells | None) -> str | None:
    if name := roles.find("version", VERSION):
        return name
    for name in roles.named(MAYBE_VERSION):
        cells = as_categories(roles.free[name])
        sizes = np.bincount(cells.codes + 1)[1:]
        if not 1 < len(sizes) <= _MOST_VERSIONS or sizes.min() < _FEWEST_GRADED:
            continue
        if ids is None:
            scores_the_same = sizes.min() == sizes.max()
        else:
            codes = as_categories(ids).codes
            scores_the_same = 2 * np.isin(codes[cells.codes == 0], codes[cells.codes == 1]).sum() > sizes[0]
        if scores_the_same:
            return name
    return None


def _describes_the_example(name: str) -> bool:
    from_outcome = plain(name) in (*PREDICTION, *PROBABILITY, *PASS, *FROM_THE_OUTCOME) or find_metric(name)
    return not (from_outcome or plain(name) in ROW_NUMBER or not PREDICTS.isdisjoint(words(name)))


def _with_iso_dates(name: str, cells: Cells, repairs: list[Note]) -> Cells:
    """Dates are searched for ranges only where they are written year first."""
    if not isinstance(cells, Categories) or len(cells.names) > _MOST_DATES or are_iso_dates(cells):
        return cells
    try:
        moments = read_dates(name, cells.names)
    except InputError:
        repairs.append(f"Took {quoted(name)} as categories: its dates can be read in more than one way.")
        return cells
    spelled = (
        moments[text].isoformat(" ").removesuffix(" 00:00:00") if text in moments else "" for text in cells.names
    )
    return cells.renamed(list(spelled)) if moments else cells


def _one_below_the_other(fields: dict[str, Any], versions: list[str]) -> dict[str, Any]:
    """From one column for each version to one row for each version of each example."""
    role = "score" if "score" in fields else "prediction"
    parts: list[Cells] = fields.pop(role)
    rows = np.tile(np.arange(len(parts[0])), len(parts))
    shared = {
        name: cells[rows] if name in ("label", "split", "example_id") else cells for name, cells in fields.items()
    }
    shared["columns"] = {name: cells[rows] for name, cells in fields["columns"].items()}
    version = Categories(np.repeat(np.arange(len(parts)), len(parts[0])), versions)
    return {"example_id": rows.astype(float)} | shared | {"version": version, role: stacked(parts)}
