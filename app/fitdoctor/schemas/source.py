"""What an answer says of the file that it came from."""

from fitdoctor.schemas.base import Frozen


class SourceRun(Frozen):
    """One of several runs in a file."""

    name: str
    """What the option `run` takes to pick it."""
    points: int
    """How many validation scores it has."""
    last: float | None = None
    """The last of them."""


class Source(Frozen):
    """What was read from a file."""

    format: str
    train_column: str | None = None
    validation_column: str | None = None
    x_column: str | None = None
    secondary_column: str | None = None
    """The first of the further metrics."""
    other_columns: list[str] = []
    """Every other column that was used: further metrics and sets, parts of the loss, and the learning rate."""
    line: str | None = None
    """One line of the file that holds a validation score, where the file has lines."""
    taken: dict[str, float | None] = {}
    """The numbers that were taken from that line, by column. Null stands for NaN or infinity."""
    metrics: list[str] = []
    """What the file's held-out series measure. The option `metric` takes any of them."""
    metric: str | None = None
    """The one of them that was judged."""
    runs: list[SourceRun] = []
    """The file's runs in order, where it has several."""
    run: str | None = None
    """The name of the one that was judged."""
    repairs: list[str] = []
    """Each thing that was skipped, joined or assumed while reading."""
