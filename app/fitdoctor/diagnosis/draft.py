"""A diagnosis while it is being put together."""

from dataclasses import dataclass, field
from typing import Any

from fitdoctor.diagnosis.remedies import action
from fitdoctor.diagnosis.task import Task
from fitdoctor.schemas.codes import ActionCode, Cell, Severity, Verdict, WarningCode
from fitdoctor.schemas.diagnosis import Action, Caution


@dataclass
class Draft:
    """No action is ever both advised and to be avoided: the later word stands."""

    task: Task
    verdict: Verdict
    facts: str
    """The summary's first sentence."""
    conclusion: str
    """The start of its second, which the first action ends."""
    cells: list[Cell] = field(default_factory=list)
    actions: dict[ActionCode, Action] = field(default_factory=dict)
    avoid: dict[ActionCode, Action] = field(default_factory=dict)
    warnings: dict[WarningCode, Caution] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    """The other fields of the Diagnosis."""

    def advise(self, code: ActionCode, reason: str, *, title: str | None = None, first: bool = False) -> None:
        """Add an action at the end, or reword it where it stands, or put it first."""
        step = action(code, self.task.family, reason, title)
        self.avoid.pop(code, None)
        if first:
            self.actions = {code: step} | self.actions
        self.actions[code] = step

    def discourage(self, code: ActionCode, reason: str, *, title: str | None = None) -> None:
        self.actions.pop(code, None)
        self.avoid[code] = action(code, self.task.family, reason, title)

    def withdraw(self, *codes: ActionCode) -> None:
        for code in codes:
            self.actions.pop(code, None)
            self.avoid.pop(code, None)

    def warn(self, code: WarningCode, severity: Severity, message: str) -> None:
        self.warnings[code] = Caution(code=code, severity=severity, message=message)
