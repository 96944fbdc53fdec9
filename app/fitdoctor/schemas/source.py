"""What an answer says of the file that it came from."""

from fitdoctor.schemas.base import Frozen


class Source(Frozen):
    """What was read from a file."""

    format: str
    train_column: str | None = None
    validation_column: str | None = None
    x_column: str | None = None
    secondary_column: str | None = None
    repairs: list[str] = []
    """Each thing that was skipped, joined or assumed while reading."""
