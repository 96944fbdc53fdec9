"""fitdoctor serve"""

from typing import Annotated

import typer

from fitdoctor.installation import require


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65_535, help="The port.", show_default="8000")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many processes answer HTTP.", show_default="1")
    ] = None,
    worker: Annotated[bool, typer.Option(help="Run a job worker beside the service.")] = True,
) -> None:
    """Run the service. Options win over their FITDOCTOR_* environment variables."""
    require("service")
    from fitdoctor.api.server import run
    from fitdoctor.settings import load_settings

    given = {"host": host, "port": port, "workers": workers}
    run(load_settings(**{name: value for name, value in given.items() if value}), with_worker=worker)
