"""What is asked of a file, and what is read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from fitdoctor.schemas.base import Name, Number
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.limits import MAX_FORECAST_SIZES
from fitdoctor.schemas.observations import Observation, Options, Request, Setting, Size
from fitdoctor.schemas.omissions import Note, Omission, omissions, sentences
from fitdoctor.schemas.source import Source

BEST_RUN = "best"
# These say what to read, and are no part of a request.
_CHOICES = {
    "run",
    *(
        f"{role}_column"
        for role in ("train", "validation", "x", "label", "prediction", "score", "split", "version", "id")
    ),
}


class FileOptions(Options):
    """Each field that is set wins over what the file says."""

    train_column: Name | None = None
    """The training series, where the headers do not tell or offer several."""
    validation_column: Name | None = None
    """The validation series, where the headers do not tell or offer several."""
    x_column: Name | None = None
    """The column of epochs, steps, training sizes or parameter values."""
    run: Name | None = None
    """Which run to judge in a file of several: its name, its number from 1, or best. Without it, the last is judged."""
    label_column: Name | None = None
    """For a table with one row per example: the true label."""
    prediction_column: Name | None = None
    """For a table with one row per example: what the model predicted."""
    score_column: Name | None = None
    """For a table with one row per example: each example's own score, such as whether it was right."""
    split_column: Name | None = None
    """For a table with one row per example: whether the row is for training, validation or testing."""
    version_column: Name | None = None
    """For a table with one row per example, or per seed: which model or prompt it is of."""
    id_column: Name | None = None
    """For a table with one row per example: what pairs an example across versions."""
    positive: Name | None = None
    """For a table with one row per example: the class that precision, recall and f1 are about."""
    current: Setting | None = None
    """For a file that holds a sweep: the value in use, which is then the one judged."""
    forecast_sizes: Annotated[list[Size], Field(max_length=MAX_FORECAST_SIZES, fail_fast=True)] | None = None
    """For a file that holds a learning curve: where to forecast the validation score."""
    forecast_steps: Annotated[list[Number], Field(max_length=MAX_FORECAST_SIZES, fail_fast=True)] | None = None
    """For a file that holds a history: where to forecast the best validation score."""
    planned_steps: Number | None = None
    """For a file that holds a history: the step at which training is meant to end."""

    def applied_to(self, model: type[Request], fields: dict[str, Any], repairs: list[Note]) -> Request:
        """The request of a file's fields and these options. An option that it cannot take is noted in `repairs`."""
        given = self.model_dump(exclude=_CHOICES, exclude_unset=True, exclude_none=True)
        for name in sorted(given.keys() - model.model_fields.keys()):
            del given[name]
            repairs.append(f"Left out the option {name}, which does not apply to a file of the kind {model.kind}.")
        if "context" in given and isinstance(fields.get("context"), dict):
            given["context"] = fields["context"] | given["context"]
        return validate(model, fields | {name: value for name, value in given.items() if value != []})


@dataclass(frozen=True)
class Reading:
    """A file that is a whole request already: the JSON of one, or a table of examples."""

    observation: Observation
    source: Source | None
    part: str = ""
    """The file of a folder, or the sheet, that it came from."""
    left_out: Sequence[Omission] = ()

    @classmethod
    def of(cls, observation: Observation, format: str, notes: Sequence[Note]) -> "Reading":
        return cls(observation, Source(format=format, repairs=sentences(notes)), left_out=omissions(notes))
