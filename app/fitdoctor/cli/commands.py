"""The commands, and the options that come before one."""

from importlib import import_module
from typing import Annotated

import typer

from fitdoctor.cli.exits import GuardedGroup
from fitdoctor.cli.flags import DescribedCommand
from fitdoctor.installation import version as installed_version

# Each is a function of that name in a module of that name.
_COMMANDS = ("diagnose", "watch", "compare", "floor", "decompose", "serve", "worker")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fitdoctor {installed_version()}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Tell why a model fails and what to do next.

    Exits with 0 when the gate passes, 1 when it fails and 2 on an error.
    """


def build_app(arguments: list[str]) -> typer.Typer:
    """Only the command that the arguments name is loaded, so that none slows the start of another."""
    app = typer.Typer(
        cls=GuardedGroup,
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        # Boxed help cuts long option names short in an 80-column terminal.
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        app.command(name, cls=DescribedCommand)(getattr(import_module(f"{__package__}.{name}"), name))
    return app
