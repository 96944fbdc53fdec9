import numpy as np
import pytest

from fitdoctor.decomposition.expression import Expression
from fitdoctor.schemas.errors import InputError

X = np.array([0.25, 2.0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin(2*pi*x)", [1, 0]),
        (" 1 + X^2\n", [1.0625, 5]),
        ("-x**2", [-0.0625, -4]),
        ("3", [3, 3]),
        ("(x > 1) - (x < 1)", [-1, 1]),
        ("max(x, 1) % 2 + ln(e)", [2, 1]),
    ],
)
def test_arithmetic(text, expected):
    assert Expression(text)(X) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        *("x.__class__", "open('f')", "[x]", "lambda: 1", "y", "'a'", "1j", "sin", "sin(x, x)", "sin(x=1)", "sin(*x)"),
        *("2x", "x\0", "1/0", "9**9**9**9", "log(x - 5)", "9" * 400, "(" * 400 + "x" + ")" * 400, "-" * 999 + "x"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match=r"^source\.expression: "):
        Expression(text)(X)
