"""The CSV exports of Weights & Biases and MLflow."""

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table

_BAND = ("__MIN", "__MAX")
_FIX = "Export a chart that shows both the training and the validation series of one run."


def adapt(table: Table) -> bool:
    if any(name.upper().endswith(_BAND) for name in table.columns):
        table.recognise("wandb", fix=_FIX)
        _name_runs(table)
    elif "_step" in table.columns or "_runtime" in table.columns:
        table.recognise("wandb")
    elif table.named("key", "metric") and table.named("value") and table.named("timestamp"):
        table.recognise("mlflow", fix=_FIX)
    else:
        return False
    return True


def _name_runs(table: Table) -> None:
    """A chart's columns are "run - key", each with two more for the band that is drawn around it."""
    for column in table:
        if column.name.upper().endswith(_BAND):
            del table.columns[column.name]
        else:
            column.run, _, column.alias = column.name.rpartition(" - ")


FRAMEWORK = Framework(FrameworkOrder.EXPORT, adapt)
