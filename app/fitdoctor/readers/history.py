"""A table of one run to the series of a history. Steps stay as logged: the diagnosis deals with restarts."""

from typing import Any

import numpy as np

from fitdoctor.readers.alignment import NOWHERE, assign, averages
from fitdoctor.readers.ending import add_failed_ending, drop_repeats
from fitdoctor.readers.names import Counter, counter_kind, without_sides
from fitdoctor.readers.pairing import Pair
from fitdoctor.readers.series import Series, to_series
from fitdoctor.readers.table import Column, Numbers, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.steps import repeats_are_usual


def history_fields(table: Table, pair: Pair, counter: Column | None, secondary: Column | None) -> dict[str, Any]:
    validation = to_series(pair.validation, counter, table.repairs)
    if counter is not None:
        validation = _placed(table, validation, counter)
    kind = counter_kind(counter.known_as) if counter is not None else None
    fields: dict[str, Any] = {"train": [None] * len(validation), "step_name": _step_name(table, kind)}
    is_best_again = False
    if pair.train is not None:
        train = to_series(pair.train, counter, table.repairs)
        validation, is_best_again = drop_repeats(table, train, validation, pair.validation.meaning.metric)
        train, validation = add_failed_ending(table, train, validation, counter)
        targets = assign(train, validation, in_epochs=kind == "epoch")
        if len(np.unique(targets[targets != NOWHERE])) < (targets != NOWHERE).sum():
            table.repairs.append(f"Averaged {quoted(pair.train.name)} between one validation and the next.")
        fields["train"] = averages(train, targets, len(validation))
        if not pair.comparable:
            fields["train_metric"] = _other_metric(pair.train, pair.validation)
    fields["validation"] = validation.values.tolist()
    if counter is not None:
        fields["steps"] = _spread_repeats(table, validation.steps, counter).tolist()
    if secondary is not None and secondary.meaning.metric:
        beside = _beside(to_series(secondary.numeric(), counter, []), validation)
        fields["secondary"] = {"metric": secondary.meaning.metric.name, "validation": beside}
    if is_best_again or _keeps_best(table, pair.validation, validation):
        fields["context"] = {"restores_best": True}
    return fields


def _step_name(table: Table, kind: Counter | None) -> str:
    if table.family == "gradient_boosting":
        return "round"
    return "epoch" if kind == "epoch" or (kind != "step" and table.format == "keras") else "step"


def _other_metric(train: Column, validation: Column) -> str:
    """A name that sets it apart from the validation metric, and a known one if that is enough."""
    metric = train.meaning.metric
    if metric and metric != validation.meaning.metric:
        return metric.name
    return " ".join(without_sides(train.known_as)) or train.name


def _placed(table: Table, validation: Series, counter: Column) -> Series:
    known = ~np.isnan(validation.steps)
    if not known.any():
        raise InputError(f"x_column: {quoted(counter.name)} has no numbers where validation was taken. Name another.")
    if not known.all():
        table.repairs.append(
            f"Skipped {numerals.count(int((~known).sum()), 'row')} with no number in {quoted(counter.name)}."
        )
    return validation.take(known)


def _spread_repeats(table: Table, steps: Numbers, counter: Column) -> Numbers:
    """Several validations in every epoch are no restarts: give each its share of the epoch."""
    if not repeats_are_usual(steps):
        return steps
    starts = np.flatnonzero(np.diff(steps, prepend=np.nan) != 0)
    table.repairs.append(f"Spread the points that share a value of {quoted(counter.name)} evenly over it.")
    counts = np.diff(starts, append=len(steps))
    spread: Numbers = steps + (np.arange(len(steps)) - np.repeat(starts, counts)) / np.repeat(counts, counts)
    return spread


def _beside(secondary: Series, validation: Series) -> list[float | None]:
    """A second score from the same evaluations: in the same rows or, where each score has its own, at the same step."""
    shared = np.isin(secondary.rows, validation.rows)
    if shared.any():
        targets = np.where(shared, np.searchsorted(validation.rows, secondary.rows), NOWHERE)
    elif len(secondary) == len(validation):
        targets = np.arange(len(validation))
    else:
        targets = assign(secondary, validation, in_epochs=True)
    return averages(secondary, targets, len(validation))


def _keeps_best(table: Table, column: Column, validation: Series) -> bool:
    """Whether the kept checkpoint was chosen by this series or, if by another, comes before this one turns."""
    metric = column.meaning.metric
    if table.kept is None or metric is None or not np.isfinite(validation.values).any():
        return False
    errors = -validation.values if metric.higher_is_better else validation.values
    if table.kept.chosen_by == column.name or table.kept.step <= validation.steps[np.nanargmin(errors)]:
        return True
    table.repairs.append(
        f"The checkpoint kept as best, step {table.kept.step:,.0f}, is later than the best {quoted(column.name)}."
    )
    return False
