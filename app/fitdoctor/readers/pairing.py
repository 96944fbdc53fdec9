"""Which column is the training series, which the validation series, and whether they measure the same thing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from fitdoctor.readers.quantities import contradicts, preference, same_quantity
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions

# A series with under this share of the points that another has was logged for only part of the run.
_ENOUGH_POINTS = 0.5
_WORDS = {"train": "training", "validation": "validation"}


@dataclass(frozen=True)
class Pair:
    train: Column | None
    """A history can be judged by its trend alone."""
    validation: Column
    comparable: bool


def pair_columns(table: Table, options: FileOptions) -> Pair:
    """A column that the options name is taken as it is; the other is the one that matches it."""
    train = table.require(options.train_column, "train_column") if options.train_column else None
    validation = table.require(options.validation_column, "validation_column") if options.validation_column else None
    if train is not None and validation is not None:
        if train is validation:
            raise InputError("train_column and validation_column name the same column. Name two different ones.")
        return Pair(train, validation, same_quantity(train.meaning, validation.meaning))
    scores = [column for column in table.scores() if not column.meaning.is_fold and column not in (train, validation)]
    trains = [train] if train is not None else [column for column in scores if column.meaning.side in ("train", None)]
    if validation is None:
        validation = _choose_validation(table, scores, trains, options)
    if train is None:
        train = _choose_train(trains, validation)
    if train is None:
        return Pair(None, validation, comparable=False)
    comparable = train.meaning.quantity == validation.meaning.quantity
    # A name that says nothing, such as "y2", is the user's word that the two match.
    is_vouched = bool(options.train_column or options.validation_column) and not (
        train.meaning.is_score and validation.meaning.is_score
    )
    return Pair(train, validation, comparable or is_vouched)


def _choose_validation(table: Table, scores: list[Column], trains: list[Column], options: FileOptions) -> Column:
    longest_train = max(map(len, trains), default=0)
    held_out = [column for column in scores if _is_validation_series(column, longest_train)]
    if not held_out:
        raise no_series(table, "validation")
    if options.metric:
        held_out = _measuring(options.metric, held_out)
    if options.train_column:
        held_out = [column for column in held_out if column.run == trains[0].run] or held_out
    trained = {(column.run, column.meaning.quantity) for column in trains}
    points = {column: len(column.numeric()) for column in held_out}
    most: dict[str, int] = {}
    for column, count in points.items():
        most[column.run] = max(most.get(column.run, 0), count)

    def rank(column: Column) -> tuple[Any, ...]:
        meaning = column.meaning
        is_sparse = points[column] < _ENOUGH_POINTS * most[column.run]
        is_unpaired = (column.run, meaning.quantity) not in trained
        return is_unpaired, is_sparse, meaning.side == "test", preference(meaning), meaning.second_choice

    # Each run's own best, so that one run is never preferred for what it happened to log.
    by_run: dict[str, list[Column]] = {}
    for column in held_out:
        by_run.setdefault(column.run, []).append(column)
    finalists = [best for columns in by_run.values() for best in _best(columns, rank)]
    return _only(_best(finalists, lambda column: rank(column)[:1]), "validation")


def _is_validation_series(column: Column, longest_train: int) -> bool:
    meaning = column.meaning
    # One test score after a whole curve is a final check.
    is_final_test = meaning.side == "test" and len(column) == 1 and longest_train > 1
    # Loggers write zeros for a loss that was never taken.
    is_placeholder = meaning.quantity.endswith("loss") and not column.numeric().numbers.any()
    return meaning.side in ("validation", "test") and not is_final_test and not is_placeholder


def _measuring(name: str, held_out: list[Column]) -> list[Column]:
    """The columns of the metric that the options ask for, or else those that it could be a closer name for."""
    metric = find_metric(name)
    named = [c for c in held_out if (c.meaning.metric == metric if metric else name.lower() in c.name.lower())]
    fitting = named or [column for column in held_out if not contradicts(column.meaning, name)]
    if not fitting:
        raise InputError(
            f"metric: no validation column measures {quoted(name)}. Leave metric out, or set it and validation_column "
            f"to one of {listed(column.name for column in held_out)}."
        )
    return fitting


def _choose_train(trains: list[Column], validation: Column) -> Column | None:
    trains = [column for column in trains if column.run == validation.run] or [c for c in trains if not c.run]
    matching = [column for column in trains if column.meaning.quantity == validation.meaning.quantity]
    # Beside another quantity, only a column that says "train", or the loss, is known to come from training.
    candidates = matching or [column for column in trains if column.meaning.side or "loss" in column.meaning.quantity]
    if not candidates:
        return None

    def rank(column: Column) -> tuple[Any, ...]:
        meaning = column.meaning
        return preference(meaning), len(column) == 1, meaning.second_choice, meaning.side is None

    best = _best(candidates, rank)
    # Nothing is compared with a column of another quantity, so any of them shows that training went on.
    return _only(best, "train") if matching else best[0]


def _best(columns: Iterable[Column], rank: Callable[[Column], tuple[Any, ...]]) -> list[Column]:
    ranks = {column: rank(column) for column in columns}
    first = min(ranks.values())
    return [column for column in ranks if ranks[column] == first]


def _only(columns: list[Column], side: str) -> Column:
    if any(column.numbers.tobytes() != columns[0].numbers.tobytes() for column in columns[1:]):
        raise InputError(
            f"Several columns could be the {_WORDS[side]} series: {listed(column.name for column in columns)}. "
            f"Name one in {side}_column."
        )
    return columns[0]


def no_series(table: Table, side: str) -> InputError:
    found = f"The columns are {listed(table.columns)}." if table.columns else "It holds no columns of numbers."
    mend = table.fix or "Log the same metric on training and on held-out data, as in loss and val_loss."
    return InputError(
        f"The file has no {_WORDS[side]} series. {found} {mend} If a column is that series, name it in {side}_column."
    )
