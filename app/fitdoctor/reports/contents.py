"""The one way from a result to its outline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fitdoctor.reports.diagnosis import outline_diagnosis
from fitdoctor.reports.outline import Outline
from fitdoctor.schemas.diagnosis import Diagnosis

if TYPE_CHECKING:
    from fitdoctor.schemas.decomposition import Decomposition


def outline(result: Diagnosis | Decomposition) -> Outline:
    if isinstance(result, Diagnosis):
        return outline_diagnosis(result)
    # A diagnosis does not pay for loading the types of a decomposition.
    from fitdoctor.reports.decomposition import outline_decomposition

    return outline_decomposition(result)
