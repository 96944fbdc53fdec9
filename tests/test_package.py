import subprocess
import sys
from pathlib import Path

import fitdoctor
from scripts.write_codes import page


def test_every_export_loads_and_nothing_else_does():
    assert [getattr(fitdoctor, name).__name__ for name in fitdoctor.__all__] == fitdoctor.__all__
    assert not hasattr(fitdoctor, "Path")


def test_a_diagnosis_with_a_forecast_needs_only_numpy_and_pydantic():
    program = """
import sys, fitdoctor
curve = fitdoctor.LearningCurve(metric="mse", sizes=[1, 2, 4], train=[1, 2, 3], validation=[9, 7, 6])
assert fitdoctor.diagnose(curve).forecast
print(*{"fastapi", "dbos", "sqlalchemy", "httpx", "sklearn", "scipy", "numba", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_the_page_of_codes_is_current():
    assert (Path(__file__).parents[1] / "docs/codes.md").read_text(encoding="utf-8") == page(), "run `make generate`"
