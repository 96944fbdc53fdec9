import pytest

from fitdoctor.decomposition import decompose
from fitdoctor.diagnosis import diagnose
from fitdoctor.reports.tables import MAX_ROWS
from fitdoctor.reports.topics import outline
from fitdoctor.schemas.experiment import DecompositionRequest
from fitdoctor.schemas.observations import LearningCurve, Metrics, Sweep

X = [n / 60 for n in range(60)]


def facts(result):
    return {fact.label: fact.value for fact in outline(result).facts}


def test_figures_are_in_the_units_of_the_request():
    got = facts(diagnose(Metrics(metric="error_rate", train=24, validation=26, best_possible=3)))
    assert [got[label] for label in ("Training", "Bias", "Variance")] == ["24%", "21 points", "2 points"]


def test_an_unknown_bias_is_shown_as_a_bound():
    got = facts(diagnose(Metrics(metric="error_rate", train=0.06, validation=0.08)))
    assert (got["Bias at most"], "Bias" in got) == ("0.06", False)


def test_a_learning_curve_has_its_points_and_its_forecast():
    curve = LearningCurve(metric="mse", sizes=[100, 200, 400], train=[1, 2, 3], validation=[9, 7, 6])
    points, forecast = outline(diagnose(curve)).tables
    assert [row[:4] for row in points.rows] == [["100", "1", "9", "8"], ["200", "2", "7", "5"], ["400", "3", "6", "3"]]
    assert [row[0].rstrip("*") for row in forecast.rows] == ["800", "1,600", "4,000"]


@pytest.mark.parametrize("label", [int, "candidate {}".format])
def test_a_long_sweep_is_cut_to_a_screenful_that_keeps_the_best_and_the_judged(label):
    steps = range(1, 301)
    series = {"train": [1 / n for n in steps], "validation": [1 + abs(n - 77) / 50 for n in steps]}
    sweep = Sweep(metric="mse", parameter="depth", values=[label(n) for n in steps], current=label(251), **series)
    (table,) = outline(diagnose(sweep)).tables
    assert len(table.rows) <= MAX_ROWS
    assert {row[-1]: row[0] for row in table.rows if row[-1]} == {"best": str(label(77)), "judged": str(label(251))}
    assert "of 300 points" in table.note


@pytest.mark.parametrize(
    ("source", "loss", "terms"),
    [
        ({"kind": "function", "expression": "x**3", "noise_sd": 0.1, "n_train": 20}, "squared", "Bias²,Variance,Noise"),
        ({"kind": "dataset", "x": X, "y": [x * x for x in X]}, "squared", "Bias² + noise,Variance"),
        ({"kind": "dataset", "x": X, "y": [str(n % 3 == 0) for n in range(60)]}, "zero_one", "Bias,Net variance"),
    ],
)
def test_the_terms_of_a_decomposition_add_up_to_its_total(source, loss, terms):
    model = {"family": "nearest_neighbors", "values": [1, 5, 9]}
    result = decompose(DecompositionRequest(source=source, model=model, loss=loss))
    got = facts(result)
    total, *parts = (float(got[label].split()[0]) for label in ("Expected error", *terms.split(",")))
    assert sum(parts) == pytest.approx(total, rel=2e-3) == result.best.total
    assert [row[0] for row in outline(result).tables[0].rows if row[-1] == "best"] == [str(result.best.value)]
