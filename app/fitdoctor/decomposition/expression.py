"""Arithmetic in x. It is parsed, and then walked against an allow-list: nothing in it is ever run as Python."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import MAX_DATUM

_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
FUNCTIONS: dict[str, np.ufunc] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{name: getattr(np, name) for name in ("exp", "log", "log2", "log10", "sqrt", "abs", "sign", "floor", "ceil")},
    "ln": np.log,
    "min": np.minimum,
    "max": np.maximum,
}
_CONSTANTS = {"pi": np.pi, "e": np.e}
_SHOWN = 60

Term = Callable[[Floats], Any]


class Expression:
    def __init__(self, text: str) -> None:
        # People write ^ for a power. As Python's own operator it would bind more loosely than +.
        self._text = " ".join(text.lower().replace("^", "**").split())
        try:
            tree = ast.parse(self._text, mode="eval")
            self._term = self._compile(tree.body)
        except InputError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            raise _refusal(
                "this cannot be read as arithmetic. Write it like sin(2*pi*x), with * for every product"
            ) from None
        self.size = sum(isinstance(node, ast.expr) for node in ast.walk(tree))

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            y: Floats = self._term(x) + np.zeros_like(x)
        if (wild := ~(np.abs(y) <= MAX_DATUM)).any():
            raise _refusal(
                f"at x = {x[wild][0]:g} it gives {y[wild][0]:g}, not a number within ±{MAX_DATUM:g}. "
                "Change it, or low and high"
            )
        return y

    def _compile(self, node: ast.expr) -> Term:
        match node:
            case ast.Name("x"):
                return lambda x: x
            case ast.Name(name) if name in _CONSTANTS:
                return lambda _: _CONSTANTS[name]
            case ast.Constant(int() | float() as value):
                constant = float(value)
                return lambda _: constant
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return self._apply(_OPERATORS[type(operator)], operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return self._apply(_OPERATORS[type(op)], left, right)
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                if len(arguments) != FUNCTIONS[name].nin:
                    raise _refusal(f"{name} takes {'one argument' if FUNCTIONS[name].nin == 1 else 'two arguments'}")
                return self._apply(FUNCTIONS[name], *arguments)
        raise _refusal(
            f"{(ast.get_source_segment(self._text, node) or '')[:_SHOWN]} is not allowed. Use x, numbers, pi, e, "
            f"+ - * / % ** < > and the functions {', '.join(FUNCTIONS)}"
        )

    def _apply(self, function: np.ufunc, *nodes: ast.expr) -> Term:
        terms = [self._compile(node) for node in nodes]
        return lambda x: np.asarray(function(*[term(x) for term in terms]), dtype=float)


def _refusal(cause: str) -> InputError:
    return InputError(f"source.expression: {cause}.")
