"""Halve and double each named threshold of some modules, and list the changes that no test notices.

python -m scripts.mutate_thresholds fitdoctor.diagnosis.turns --tests tests/diagnosis/test_turns.py

A threshold is a number that the module assigns to a name in capitals. It is changed in memory, in every module that
imported it, so a value that was computed from it on import stays as it was.
"""

import argparse
import ast
import inspect
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from importlib import import_module
from types import ModuleType
from unittest.mock import patch

import pytest


def thresholds(module: ModuleType) -> Iterator[tuple[str, float]]:
    assignments = (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.Assign))
    for node in (node for each in assignments for node in ast.walk(each.targets[0])):
        if isinstance(node, ast.Name) and node.id.isupper() and type(value := getattr(module, node.id)) in (int, float):
            yield node.id, value


def passes(tests: list[str]) -> bool:
    with redirect_stdout(io.StringIO()):
        return pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", *tests]) == pytest.ExitCode.OK


def survives(name: str, value: float, mutant: float, tests: list[str]) -> bool:
    with ExitStack() as patches:
        for module_name, module in list(sys.modules.items()):
            if module_name.startswith("fitdoctor.") and vars(module).get(name) is value:
                patches.enter_context(patch.object(module, name, mutant))
        return passes(tests)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="+")
    parser.add_argument("--tests", nargs="+", default=["tests/diagnosis"])
    arguments = parser.parse_args()
    if not passes(arguments.tests):
        parser.error("the tests fail before any threshold is changed")
    tried = survivors = 0
    for module in map(import_module, arguments.modules):
        for name, value in thresholds(module):
            for mutant in (type(value)(value / 2), value * 2):
                tried += 1
                if survives(name, value, mutant, arguments.tests):
                    survivors += 1
                    print(f"{module.__name__}.{name}: {value:g} can be {mutant:g}", flush=True)
    print(f"{survivors} of {tried} changes went unnoticed.")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
