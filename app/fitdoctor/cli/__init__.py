"""The command line."""

import atexit
import gc
import os
import sys

# More than loading the libraries allocates, and few enough that a large log's garbage is still collected.
_OBJECTS_BEFORE_COLLECTING = 500_000


def main() -> None:
    if sys.argv[1:2] in (["diagnose"], ["compare"]):
        # Searching freshly loaded modules for garbage, while starting and again at exit, takes a fifth of a short run.
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
        atexit.register(gc.freeze)
        # Nor does it need a pool of threads for its few small products, or a search of every package for plugins.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from fitdoctor.cli.commands import build_app

    build_app(sys.argv[1:])(prog_name="fitdoctor")
