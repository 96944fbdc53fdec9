import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import fitdoctor
from scripts.write_codes import page


def test_every_export_loads_and_nothing_else_does():
    assert [getattr(fitdoctor, name).__name__.rpartition(".")[2] for name in fitdoctor.__all__] == fitdoctor.__all__
    assert not hasattr(fitdoctor, "Path")


def test_a_diagnosis_with_a_forecast_needs_only_numpy_and_pydantic():
    program = """
import sys, fitdoctor
curve = fitdoctor.LearningCurve(metric="mse", sizes=[1, 2, 4], train=[1, 2, 3], validation=[9, 7, 6])
assert fitdoctor.diagnose(curve).forecast
print(*{"fastapi", "dbos", "sqlalchemy", "httpx", "sklearn", "scipy", "numba", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_no_import_goes_in_a_circle():
    """Those inside functions and under TYPE_CHECKING count too, and so do modules that are loaded by their name."""
    graph = grimp.build_graph("fitdoctor", cache_dir=None)
    imports = {module: set(graph.find_modules_directly_imported_by(module)) for module in graph.modules}
    topics = ("diagnosis", "comparison", "decomposition", "floor")
    for module, loaded in {
        "api.pool": ["api.answers"],
        "cli.commands": [
            f"cli.{name}" for name in ("diagnose", "watch", "compare", "floor", "decompose", "serve", "worker")
        ],
        "reports.topics": [f"{package}.{topic}" for package in ("reports", "reports.charts") for topic in topics],
    }.items():
        imports[f"fitdoctor.{module}"] |= {f"fitdoctor.{name}" for name in loaded}
    TopologicalSorter(imports).prepare()


def test_a_result_shows_its_report_though_nothing_has_loaded_the_reports():
    program = """
import types, fitdoctor
diagnosis = fitdoctor.diagnose(fitdoctor.Metrics(metric="mse", train=1, validation=9))
diagnosis._repr_pretty_(types.SimpleNamespace(text=lambda text: print(diagnosis.headline in text)), False)
print(diagnosis._repr_html_().startswith('<div class="fitdoctor">'))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\nTrue\n"


def test_the_page_of_codes_is_current():
    assert (Path(__file__).parents[1] / "docs/codes.md").read_text(encoding="utf-8") == page(), "run `make generate`"
