"""What is diagnosed, and the values that the rules return about it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.forecast.capacity import CorrectedSplit
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.codes import ActionCode, Cell, Severity, Verdict, WarningCode
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import Omission, of_several
from fitdoctor.schemas.scores import Score
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.estimates import Estimate
from fitdoctor.stats.scale import Scale

Side = Literal["bias", "variance"]
Basis = Literal[
    "broken",
    "chance",
    "beats_best",
    "maybe_swapped",
    "meets_target",
    "small",
    "best_possible",
    "target",
    "target_beats_best",
    "wide_gap",
    "gap_is_normal",
    "noise",
    "no_reference",
    "no_gap",
    "curve",
]


class Judgement(NamedTuple):
    """Where the numbers stand."""

    verdict: Verdict
    basis: Basis
    """What decided the verdict."""
    lead: Side | None = None
    """Which to work on first."""
    plain: Verdict | None = None
    """What bias and variance say by themselves, where noise or evidence may have changed the verdict."""
    split: CorrectedSplit | None = None
    """Bias and variance corrected for the model family, which then set the lead."""

    @property
    def is_sound(self) -> bool:
        """Whether the scores mean anything, so that bias and variance can be spoken of."""
        return self.basis != "broken"

    @property
    def lacks_reference(self) -> bool:
        """Whether only a best possible score or a target could give a verdict."""
        return self.basis in ("no_reference", "gap_is_normal", "no_gap")


class Priority(IntEnum):
    """How strong the case for an action is, the strongest first."""

    FIX = auto()
    """Until this is done, the scores mean nothing."""
    DOUBT = auto()
    """The scores may be wrong in a way that would change the answer."""
    SHOWN = auto()
    """The caller's own numbers show what it gives."""
    SUGGESTED = auto()
    """The shape of the caller's numbers points to it."""
    MEASURED = auto()
    """It was tried on real models like this one."""
    ASK = auto()
    """Nothing can be said until the caller supplies more."""
    USUAL = auto()
    """The usual cure for this verdict."""
    LATER = auto()
    """A cure for the lesser of two faults, or for one that is not proven."""
    FOLLOW_UP = auto()


class Suggestion(NamedTuple):
    """The case for an action or, with `against`, the case against it."""

    code: ActionCode
    priority: Priority
    reason: str
    title: str | None = None
    """In place of the title that the model family has for this action."""
    gain: float | None = None
    """The share of the error that it is expected to save, where that was measured."""
    outcome: str | None = None
    """That expectation as a clause, for the headline."""
    against: bool = False
    values: Mapping[str, int | float] | None = None
    """The settings that it changes, with their new values."""
    threshold: float | None = None
    rest: str = ""
    """The end of its title, for a part of the change that no setting holds."""
    is_prospect: bool = False
    """Its reason only quotes a row of the prospects."""
    is_aside: bool = False
    """It is one of many variants of a change, and is not worth telling if it is advised against."""
    is_same_run: bool = False
    """It is to let this run go on, and not to make another."""
    expected: Mapping[str, float] | None = None
    """The score to expect, the ends of its interval, and p_helps."""
    start_from: str | None = None
    """The earlier version to go back to."""


class Finding(NamedTuple):
    """What a check found. It becomes a warning."""

    severity: Severity
    message: str
    candidates: Sequence[Suggestion] = ()
    blocks_shipping: bool = False
    """The validation score may be too optimistic, so that it cannot show a model to be good."""


class Explanation(NamedTuple):
    facts: str
    """The first sentence of the summary."""
    conclusion: str
    """The start of its second sentence, which the first action ends."""
    label: str
    """The same in a few words, for the headline."""


class Fault(NamedTuple):
    """Why a run cannot be judged in the usual way."""

    judgement: Judgement
    explanation: Explanation
    candidates: Sequence[Suggestion]
    message: str = ""
    warning: WarningCode | None = None
    is_certain: bool = False
    """More steps cannot mend it."""

    @property
    def finding(self) -> Finding:
        return Finding("critical", self.message)


class Failures(NamedTuple):
    failed: int
    total: int
    noun: Literal["point", "fold", "example"]

    @property
    def omission(self) -> Omission:
        failed, total, noun = self
        why = f"A score is missing or not finite at {failed:,} of {count(total, noun)}, and was left out."
        if noun != "point":
            return Omission("folds" if noun == "fold" else "examples", failed, why, total)
        # A curve keeps its shape unless most of it is gone, and a search may well try candidates that cannot be fitted.
        return Omission("points", failed, why, total if 2 * failed > total else 0)


class EarlierRuns(Protocol):
    """What the runs before the judged one add to its answer."""

    left_out: Sequence[Omission]

    def finding(self) -> Finding | None: ...
    def explanation(self, own: Explanation) -> Explanation: ...
    def rows(self, last: Judgement, scale: Scale) -> list[RunDiagnosis]: ...


class Observed(ABC):
    """One request, read. The checks see every kind of request through these attributes."""

    criteria: Criteria
    experiment: Experiment
    sequence: EarlierRuns | None = None
    first_action: Suggestion | None = None
    """Set once the advice is ranked, so that the words can agree with it."""
    pair: ErrorPair | None = None
    """The errors of the model that is judged; None where it has no finite score."""
    other_metrics: Sequence[ErrorPair] = ()
    test: Estimate | None = None
    """Its error on an untouched set."""
    other_sets: Mapping[str, Estimate] = MappingProxyType({})
    """Its errors on further evaluation sets."""
    unseen: Estimate | None = None
    """Without validation: its error on batches that it had not been trained on yet."""
    run: TrainingRun | None = None
    left_out: Sequence[Omission] = ()
    """What only this kind of request sets aside."""
    failures: Failures | None = None
    written: Iterable[Score | None] = ()
    """The scores that may have come as counts or in words."""
    cells: Sequence[Cell] = ()
    """The cells that describe this way of asking."""

    @cached_property
    def omissions(self) -> list[Omission]:
        """Everything that was seen and not judged."""
        read = of_several({run.name: run.left_out for run in self.experiment.compared[-1].runs})
        failed = [self.failures.omission] if self.failures and self.failures.failed else []
        if self.run and (self.run.ends_failed or not self.pair):
            # Those points are the divergence itself, and no gap in the record.
            failed = [each._replace(out_of=0) for each in failed]
        return [*read, *self.left_out, *failed, *(self.sequence.left_out if self.sequence else ())]

    @abstractmethod
    def judgement(self) -> Judgement: ...

    @abstractmethod
    def candidates(self, judgement: Judgement) -> Iterable[Suggestion]: ...

    @abstractmethod
    def explanation(self, judgement: Judgement) -> Explanation: ...

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        """The fields of the answer that only this kind of request has."""
        return {}

    def second_descent(self) -> Sequence[tuple[str, float]] | None:
        """The place and error of a valley, the peak after it and the recovery, where validation has that shape."""
        return None

    def untested_reach(self) -> float | None:
        """How many times the measured data or steps a forecast reaches, where that is further than any tested."""
        return None
