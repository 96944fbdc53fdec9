"""The run to make next, from one run or from several."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitdoctor import History, InputError, Iterations, Metrics, Sweep, diagnose, diagnose_log
from fitdoctor.diagnosis.tuning.values import in_range
from fitdoctor.schemas.setting_names import settings_in

EPOCHS = np.arange(1, 21)
NETWORK = {"model_family": "neural_network"}
LOGS = sorted(path for path in (Path(__file__).parents[1] / "readers/logs").glob("*") if path.is_file())
LOGS += sorted((Path(__file__).parents[1] / "readers/logs/trl").iterdir())


def curves(end):
    fall = np.exp(-EPOCHS / 4)
    return {"train": 0.9 * end + 2 * fall, "validation": end + 2 * fall, "steps": EPOCHS, "step_name": "epoch"}


def after(*runs, metric="mse"):
    """Each run is its settings and its validation score."""
    sent = [
        {"name": f"r{n}", "settings": own, "train": 0.95 * score, "validation": score}
        for n, (own, score) in enumerate(runs)
    ]
    return diagnose(Iterations(metric=metric, runs=sent))


def test_one_run_gets_its_own_settings_back_with_the_new_values():
    settings = {"lr": 1e-5, "epochs": 20, "note": "first try"}
    creeping = 2.3 - EPOCHS / 500
    got = diagnose(History(metric="loss", train=creeping, validation=creeping, settings=settings, context=NETWORK))
    assert got.next_run.settings == settings | {"lr": got.next_run.settings["lr"]}
    assert got.next_run.settings["lr"] >= 1e-4
    assert got.next_run.change == got.actions[0].title
    assert "lr from 1e-05" in got.headline


def test_a_setting_that_only_the_log_shows_is_named_in_words():
    got = diagnose(History(metric="loss", train=[2, float("nan")], validation=[2, float("nan")], learning_rate=0.5))
    assert (got.next_run.settings, got.next_run.change) == ({}, "Lower the learning rate from 0.5 to 0.05")


@pytest.mark.parametrize(
    "request_",
    [
        Metrics(metric="accuracy", train=0.97, validation=0.96, target=0.95, settings={"max_depth": 3}),
        History(metric="loss", **curves(0.5), planned_steps=100, settings={"lr": 0.01}),
        History(metric="loss", train=[0.0] * 9, settings={"lr": 0.01}),
    ],
    ids=["good enough", "still running", "broken set-up"],
)
def test_no_run_is_worth_making(request_):
    assert diagnose(request_).next_run is None


def test_a_winning_edge_is_passed_from_the_best_run():
    got = after(({"width": 16}, 1.0), ({"width": 64}, 0.7), ({"width": 32}, 0.8))
    assert (got.next_run.start_from, got.next_run.settings) == ("r1", {"width": 128})
    assert got.actions[0].title == "Go back to r1, and raise width from 64 to 128"
    assert [(each.change, each.is_best) for each in got.experiment.runs] == [
        (None, False),
        ("width 16 to 64", True),
        ("width 64 to 32", False),
    ]
    assert got.experiment.runs[1].difference == approx(-0.3)


def test_a_value_with_worse_ones_on_both_sides_is_refined_and_then_left():
    def loss(alpha):
        return 1 + np.log(alpha / 0.3) ** 2 / 10

    runs = [({"alpha": alpha}, loss(alpha)) for alpha in (0.01, 1.0, 100.0)]
    while proposal := after(*runs).next_run:
        runs.append((proposal.settings, loss(proposal.settings["alpha"])))
        assert len({settings["alpha"] for settings, _ in runs}) == len(runs) < 10
    assert min(score for _, score in runs) < 1.02


def test_a_change_that_lost_is_not_advised_again():
    def runs(high):
        slow = {name: 2.3 - EPOCHS / 100 if name in ("train", "validation") else own for name, own in curves(0).items()}
        sent = [{"settings": {"lr": 0.003}, "history": curves(high)}, {"settings": {"lr": 0.001}, "history": slow}]
        return diagnose(Iterations(metric="loss", runs=sent, context=NETWORK))

    lost = runs(high=3)
    assert lost.next_run is None or lost.next_run.settings["lr"] < 0.003
    assert "It was tried" in str(lost.avoid) or "did no better" in str(lost.avoid)
    assert runs(high=0.5).next_run.start_from == "run 1"


def test_what_helped_another_run_is_brought_to_the_best():
    got = after(({"width": 8, "layers": 1}, 1.0), ({"width": 8, "layers": 3}, 0.8), ({"width": 9, "layers": 1}, 0.79))
    assert got.next_run.settings in ({"width": 9, "layers": 3}, {"width": 17, "layers": 1})


@pytest.mark.parametrize(
    ("name", "old", "wanted", "new"),
    [
        ("min_samples_leaf", 1, 0.5, None),
        ("min_samples_split", 3, 1, 2),
        ("subsample", 0.8, 1.6, 1.0),
        ("subsample", 1, 2, None),
        ("dropout", 0.6, 0.8, 0.7),
        ("max_depth", 3.0, 6, 6),
        ("alpha", 1.0, 1 / 3, 0.33),
        ("learning_rate", 2e-5, 6e-5, 6e-5),
    ],
)
def test_values_stay_in_their_range(name, old, wanted, new):
    assert in_range(name, old, wanted) == new


def test_a_search_is_not_sent_past_the_end_of_a_range():
    got = diagnose(Sweep(metric="mse", parameter="min_samples_leaf", values=[1, 4, 16], validation=[1, 2, 3]))
    assert (got.next_run, "best_at_edge" in [each.code for each in got.warnings]) == (None, False)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lr0.01_bs32.csv", {"lr": 0.01, "bs": 32}),
        ("cnn_lr_3e-4/gamma=2", {"lr": 3e-4, "gamma": 2}),
        ("cnn_lr3/seed=1", {}),
    ],
)
def test_settings_in_a_name(name, settings):
    assert settings_in(name) == settings


def test_a_folder_of_different_settings_is_judged_by_its_best(tmp_path):
    for rate, end in ((0.001, 0.9), (0.01, 0.4), (0.1, 0.7)):
        own = curves(end)
        pd.DataFrame({"epoch": EPOCHS, "loss": own["train"], "val_loss": own["validation"]}).to_csv(
            tmp_path / f"lr{rate}.csv"
        )
    got = diagnose_log(tmp_path, target=0.5)
    assert (got.gate.passed, got.settings, got.experiment.varied) == (True, {"lr": 0.01}, ["lr"])
    assert [len(each.curve) for each in got.experiment.runs] == [20] * 3
    (tmp_path / "lr1.0.csv").write_text("")
    assert diagnose_log(tmp_path, target=0.5).gate.reasons == ["incomplete"]


def tuned(steps, **fields):
    loss = [1.6, 1.58, 1.565, 1.56]
    settings = {"learning_rate": 2e-5, "epochs": 2, "base_model": "whisper-small"}
    return diagnose(
        History(metric="loss", train=loss, validation=loss, steps=np.arange(1, 5) * steps, settings=settings, **fields)
    )


def test_a_fine_tune_gets_odds_only_where_the_evidence_reaches():
    short, long = tuned(20), tuned(5_000)
    assert (short.next_run.action, long.next_run.action) == ("raise_learning_rate",) * 2
    assert short.next_run.low < short.next_run.validation < short.next_run.high
    assert (long.next_run.p_helps, long.prospects, long.evidence.familiar) == (None, None, False)
    assert long.next_run.settings["learning_rate"] == 6e-5
    assert "Start from the next model size" in [each.title for each in short.actions]


def test_a_language_model_is_forecast_to_its_plan_and_keeps_its_rate():
    steps = np.arange(0, 5_001, 250)
    loss = np.append(10.8, 2.9 + 25 / np.sqrt(steps[1:]))
    running, done = (
        diagnose(History(metric="loss", validation=loss, steps=steps, planned_steps=end)) for end in (10_000, 5_000)
    )
    assert running.forecast[0].low < 2.9 + 25 / 100 < running.forecast[0].high < loss[-1]
    assert [each.p_helps < 0.05 for each in done.prospects if each.action == "raise_learning_rate"] == [True]
    assert done.next_run.action == "train_longer"


@pytest.mark.parametrize("log", LOGS, ids=lambda path: path.name)
def test_the_parts_of_an_answer_agree(log):
    with suppress(InputError):
        plain = diagnose_log(log)
        strict = [diagnose_log(log, target=plain.validation / 2)] if plain.validation and plain.metric == "loss" else []
        for got in (plain, *strict):
            advised = [each.code for each in got.actions]
            assert got.verdict != "overfitting" or advised[0] not in ("increase_capacity", "reduce_regularization")
            assert not ("under" in got.headline.partition(":")[0].lower() and advised[0] == "stop_early")
            assert not set(advised) & {each.code for each in got.avoid}
            assert got.model_dump_json().count("fitdoctor floor") <= (
                got.model_family not in ("fine_tune", "neural_network")
            )
            assert got.next_run is None or got.next_run.action in advised
            assert (
                got.next_run is None or got.next_run.settings.keys() == (got.settings or got.next_run.settings).keys()
            )
            assert got.next_run is None or "ship" not in advised
