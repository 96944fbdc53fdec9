"""Exit codes. A pipeline reads 1 as "the model failed the gate", so no error may end with it."""

import os
import sys
import traceback
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from fitdoctor.installation import NotInstalledError
from fitdoctor.reports.wording import printable
from fitdoctor.schemas.diagnosis import Gate
from fitdoctor.schemas.errors import InputError

GATE_FAILED = 1
ERROR = 2


def tell(message: str) -> None:
    """One line on stderr, which keeps stdout for the report."""
    print(f"fitdoctor: {printable(message)}", file=sys.stderr)


def exit_by(gate: Gate) -> None:
    if not gate.passed:
        raise typer.Exit(GATE_FAILED)


def _fail(message: str) -> NoReturn:
    if os.environ.get("FITDOCTOR_TRACEBACK"):
        traceback.print_exc()
    tell(f"error: {message}")
    raise typer.Exit(ERROR)


class GuardedGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Exit:
            raise
        except typer.TyperException as error:
            error.exit_code = ERROR
            raise
        except (InputError, NotInstalledError) as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except Exception as error:
            _fail(f"fitdoctor itself failed ({error!r}). Set FITDOCTOR_TRACEBACK=1 to see where, and report it.")
