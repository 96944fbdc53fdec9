"""The command line."""

import atexit
import gc
import sys

# More than loading the libraries allocates, and few enough that a large log's garbage is still collected.
_OBJECTS_BEFORE_COLLECTING = 500_000


def main() -> None:
    if sys.argv[1:2] == ["diagnose"]:
        # Searching freshly loaded modules for garbage, while starting and again at exit, takes a fifth of a short run.
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
        atexit.register(gc.freeze)
    from fitdoctor.cli.commands import build_app

    build_app(sys.argv[1:])(prog_name="fitdoctor")
