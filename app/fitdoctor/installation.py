"""What is installed: fitdoctor, or fitdoctor-slim, which is the same code with few of its dependencies."""

from importlib import metadata
from importlib.util import find_spec
from typing import Literal

Feature = Literal["service", "learners", "estimators", "workbooks", "parquet", "events", "zstandard"]

_IN_FULL = (
    "Install fitdoctor in full: run `pip uninstall fitdoctor-slim`, and then `pip install .` in a checkout, or install "
    "from the git URL without #subdirectory=slim."
)
# What each feature is called, a module that it needs, and the remedy.
_FEATURES: dict[Feature, tuple[str, str, str]] = {
    "service": ("Running a service or a worker", "dbos", _IN_FULL),
    "learners": ("Fitting models here", "numba", f"{_IN_FULL} Or ask a service, with --url or fitdoctor.Client."),
    "estimators": ("Refitting an estimator", "sklearn", "Run `pip install scikit-learn`."),
    "workbooks": ("Reading an Excel workbook", "openpyxl", "Run `pip install openpyxl`, or save it as CSV."),
    "parquet": ("Reading a Parquet file", "pyarrow", "Run `pip install pyarrow`, or save it as CSV."),
    "events": ("Reading TensorBoard's event files", "google.protobuf", "Run `pip install protobuf`."),
    "zstandard": ("Reading Inspect's .eval files", "zstandard", "Run `pip install zstandard`."),
}


class NotInstalledError(ImportError):
    """A feature needs a library that fitdoctor-slim leaves out. The message says what to install."""


def require(feature: Feature) -> None:
    name, module, remedy = _FEATURES[feature]
    # Looking for a submodule raises an error where its package is missing too.
    is_found = find_spec(module.partition(".")[0]) and find_spec(module)
    # An environment may have numba for its own sake, beside a numpy that is too old for the learners.
    if not is_found or (_IN_FULL in remedy and _is_slim()):
        raise NotInstalledError(f"{name} needs libraries that fitdoctor-slim leaves out. {remedy}")


def version() -> str:
    return metadata.version("fitdoctor-slim" if _is_slim() else "fitdoctor")


def _is_slim() -> bool:
    return any(metadata.distributions(name="fitdoctor-slim")) and not any(metadata.distributions(name="fitdoctor"))
