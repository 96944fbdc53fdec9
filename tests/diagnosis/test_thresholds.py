"""Every threshold of the diagnosis has a name, so that it has one place for its reason and can be mutated."""

import ast
from pathlib import Path

import pytest

from fitdoctor import diagnosis

PACKAGE = Path(diagnosis.__file__).parent
# None, the half that makes a majority, one, and a pair are facts rather than choices.
PLAIN = (0, 0.5, 1, 2)


def is_number(node):
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def is_comparison(node):
    called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None
    return isinstance(node, ast.Compare) or called in ("exceeds", "beyond")


def rescales_a_threshold(node):
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, (ast.Mult, ast.Div)):
        return False
    sides = node.left, node.right
    is_named = any(isinstance(side, ast.Name) and side.id.isupper() for side in sides)
    return is_named and any(is_number(side) and side.value != 1 for side in sides)


def unnamed_thresholds(source):
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return {
        f"line {node.lineno}: {ast.unparse(node)}"
        for function in functions
        for node in ast.walk(function)
        if rescales_a_threshold(node)
        or (is_comparison(node) and any(is_number(part) and part.value not in PLAIN for part in ast.walk(node)))
    }


@pytest.mark.parametrize("path", sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py")))
def test_every_threshold_is_named(path):
    assert unnamed_thresholds((PACKAGE / path).read_text()) == set()


@pytest.mark.parametrize("rule", ["gain > 0.1", "exceeds(gain, 3 * noise)", "fall.beyond(0.1)", "_LEAST / 2"])
def test_an_unnamed_threshold_is_found(rule):
    assert unnamed_thresholds(f"def rule(): return {rule}") == {f"line 1: {rule}"}
