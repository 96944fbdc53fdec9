"""What real libraries printed, against what they had in memory."""

import pytest
from pytest import approx

from tests.readers.printed.support import EXPECTED, OUTPUTS, read

# Half a unit of the last digit that each prints.
PRINTED = {
    "keras-bars": 5e-5,
    "keras-lines": 5e-5,
    "lightning-bars": 5e-3,
    "trainer": 5e-4,
    "fastai": 5e-7,
    "skorch": 5e-5,
    "scikit-learn": 5e-7,
    "xgboost": 5e-6,
    "xgboost-cv": 5e-6,
    "lightgbm": 5e-6,
    "catboost": 1e-7,
    "mmengine-epochs": 5e-5,
    "mmengine-iterations": 5e-5,
}


def text(name):
    return (OUTPUTS / f"{name}.txt").read_bytes()


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("ending", [b"\r", b"\n"], ids=["as printed", "with each redraw on a line"])
def test_what_it_printed(name, ending):
    history = read(text(name).replace(b"\r", ending)).observation
    for side, series in EXPECTED[name].items():
        assert getattr(history, side)[-len(series) :] == approx(series, abs=PRINTED[name])
    assert history.steps is not None
    assert len(history.validation) == len(EXPECTED[name]["validation"])


def test_all_in_one_text():
    # fastai printed two runs, and MMEngine the same run twice.
    names = [name for name in PRINTED if name not in ("fastai", "mmengine-epochs")]
    runs = read(b"\n".join(map(text, names))).source.runs
    assert [run.points for run in runs] == [len(EXPECTED[name]["validation"]) for name in names]
    assert [run.last for run in runs] == approx([EXPECTED[name]["validation"][-1] for name in names], abs=5e-3)


@pytest.mark.parametrize("name", ["xgboost", "xgboost-cv", "lightgbm", "catboost"])
def test_boosting_is_known_as_such(name):
    history = read(text(name).expandtabs()).observation
    assert (history.context.model_family, history.step_name) == ("gradient_boosting", "round")


@pytest.mark.parametrize(("name", "first"), [("keras-bars", 1), ("keras-lines", 1), ("catboost", 0)])
def test_a_restored_checkpoint_is_noticed(name, first):
    losses = EXPECTED[name]["validation"]
    assert read(text(name)).observation.kept_step == first + losses.index(min(losses))


@pytest.mark.parametrize("name", ["lightgbm", "trainer"])
def test_a_kept_best_model_is_noticed(name):
    history = read(text(name)).observation
    assert history.kept_step is not None or history.context.restores_best


@pytest.mark.parametrize("name", ["trainer-card.md", "trainer-table.html"])
def test_the_trainers_table(name):
    history = read((OUTPUTS / name).read_bytes()).observation
    assert history.validation == approx(EXPECTED["trainer"]["validation"], abs=5e-5)
    assert history.secondary[0].metric == "accuracy"


def test_a_training_loss_that_the_table_only_repeats_is_no_point():
    rows = "".join(
        f"| {loss} | {n}.0 | {50 * n} | 0.{9 - n} |\n" for n, loss in enumerate(["No log", 0.8, 0.8, 0.6], 1)
    )
    card = f"| Training Loss | Epoch | Step | Validation Loss |\n|:-:|:-:|:-:|:-:|\n{rows}"
    pasted = card.replace("|:-:|:-:|:-:|:-:|\n", "").replace(" | ", "\t").replace("| ", "").replace(" |", "")
    assert read(card).observation.train == read(pasted).observation.train == [None, 0.8, None, 0.6]


def test_optuna_logs_a_search_and_shows_its_direction():
    for run, name in (("1", "gain"), ("2", "loss")):
        search = read(text("optuna-studies"), run=run).observation
        assert search.higher_is_better == (name == "gain")
        assert (max if name == "gain" else min)(search.validation) == EXPECTED["optuna-studies"][name]["value"]
        assert (len(search.validation), set(search.settings)) == (10, {"kind", "depth", "rate"})
