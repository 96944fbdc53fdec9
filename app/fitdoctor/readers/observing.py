"""A table to an observation: pair its columns, find its axis, and say what was read."""

from typing import Any

from fitdoctor.readers.axis import choose_axis
from fitdoctor.readers.curves import curve_fields
from fitdoctor.readers.history import history_fields
from fitdoctor.readers.pairing import pair_columns
from fitdoctor.readers.quantities import choose_secondary, describe_metric
from fitdoctor.readers.table import Table
from fitdoctor.schemas.observations import OBSERVATIONS
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.schemas.source import Source


def observe(table: Table, options: FileOptions) -> Reading:
    pair = pair_columns(table, options)
    axis = choose_axis(table, pair, options.x_column)
    if pair.validation.meaning.side == "test" and table.parameters is None and not options.validation_column:
        table.repairs.append(f"Took {quoted(pair.validation.name)} as the validation series.")
    secondary = None
    fields: dict[str, Any]
    if axis.kind == "history":
        secondary = choose_secondary(table, pair.validation)
        fields = history_fields(table, pair, next(iter(axis.columns), None), secondary)
    else:
        fields = curve_fields(table, pair, axis)
    if not options.metric:
        fields |= describe_metric(table, [pair.validation, *([pair.train] if pair.train and pair.comparable else [])])
    # Columns named as a network's say little about rows that are separate fits.
    if table.family and (axis.kind == "history" or table.parameters):
        fields["context"] = {"model_family": table.family, **fields.get("context", {})}
    observation = options.applied_to(OBSERVATIONS[axis.kind], fields, table.repairs)
    source = Source(
        format=table.format or "table",
        train_column=None if pair.train is None else pair.train.name,
        validation_column=pair.validation.name,
        x_column=", ".join(column.name for column in axis.columns) or None,
        secondary_column=None if secondary is None else secondary.name,
        repairs=table.repairs,
    )
    return Reading(observation, source)
