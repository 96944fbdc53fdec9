"""Each callback against its real library. .ci/check-frameworks installs them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from fitdoctor import callbacks
from fitdoctor.schemas.diagnosis import Stop
from fitdoctor.watching import loop

# The libraries warn of their own deprecations.
pytestmark = pytest.mark.filterwarnings("ignore")
os.environ.setdefault("KERAS_BACKEND", "torch")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(128, 4)).astype("float32")
Y = (X[:, :1] + RANDOM.normal(size=(128, 1))).astype("float32")
TRAIN, HELD_OUT = (X[:64], Y[:64]), (X[64:], Y[64:])


@pytest.fixture(params=[False, True], ids=["reports", "stops"])
def stop(request, monkeypatch, capsys):
    """Every look past step 12 says to stop, so that these tests are of the adapters alone."""
    judge, looks = loop.judge, []

    def judge_harshly(*arguments):
        looks.append(found := judge(*arguments))
        said = Stop(reason="little_to_gain", message="Enough.") if found.progress.step > 12 else None
        return found.model_copy(update={"stop": said})

    monkeypatch.setattr(loop, "judge", judge_harshly)
    yield request.param
    told = capsys.readouterr().err
    assert told.count("Enough.") == bool(looks)
    assert "itself failed" not in told


def check(callback, stop, planned, rate):
    found = callback.diagnosis
    assert (found.progress.planned, found.progress.state) == (planned, "stopped_early" if stop else "finished")
    assert (found.progress.step < planned) == stop
    assert found.settings["learning_rate"] == pytest.approx(rate)
    assert None not in (found.train, found.validation)
    return found


def test_the_trainer(stop, tmp_path):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": ((super().forward(x) - labels) ** 2).mean()}

    every = {
        "eval_strategy": "steps",
        "eval_steps": 4,
        "logging_steps": 2,
        "save_steps": 4,
        "load_best_model_at_end": True,
    }
    args = transformers.TrainingArguments(tmp_path, max_steps=80, learning_rate=0.05, use_cpu=True, **every)
    train, held_out = ([{"x": x, "labels": y} for x, y in zip(*data, strict=True)] for data in (TRAIN, HELD_OUT))
    callback = callbacks.HuggingFaceCallback(stop=stop)
    trainer = transformers.Trainer(Model(4, 1), args, train_dataset=train, eval_dataset=held_out, callbacks=[callback])
    trainer.train()
    found = check(callback, stop, 80, 0.05)
    assert trainer.state.global_step == found.progress.step
    assert trainer.evaluate()["eval_loss"] == pytest.approx(found.best.validation)


def test_lightning(stop, tmp_path):
    lightning, torch = pytest.importorskip("lightning"), pytest.importorskip("torch")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch):
            self.log("train_loss", loss := ((self.layer(batch[0]) - batch[1]) ** 2).mean(), on_epoch=True)
            return loss

        def validation_step(self, batch):
            self.log("val_loss", ((self.layer(batch[0]) - batch[1]) ** 2).mean())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.05)

    callback, saver = (
        callbacks.LightningCallback(stop=stop),
        lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, monitor="val_loss"),
    )
    trainer = lightning.Trainer(max_epochs=20, logger=False, log_every_n_steps=2, callbacks=[callback, saver])
    trainer.fit(
        Model(), *(torch.utils.data.DataLoader(list(zip(*data, strict=True)), 16) for data in (TRAIN, HELD_OUT))
    )
    found = check(callback, stop, 80, 0.05)
    assert saver.best_model_score.item() == pytest.approx(found.best.validation)
    assert len(found.curve.x) == -(-trainer.global_step // 4)


def test_keras(stop):
    keras = pytest.importorskip("keras")
    model, callback = keras.Sequential([keras.layers.Dense(1)]), callbacks.KerasCallback(stop=stop)
    model.compile(keras.optimizers.SGD(0.05), "mse")
    history = model.fit(*TRAIN, validation_data=HELD_OUT, epochs=40, callbacks=[callback], verbose=0)
    assert len(history.epoch) == check(callback, stop, 40, 0.05).progress.step


def test_xgboost(stop):
    xgboost, callback = pytest.importorskip("xgboost"), callbacks.XGBoostCallback(stop=stop)
    model = xgboost.XGBRegressor(n_estimators=60, learning_rate=0.3, n_jobs=1, callbacks=[callback])
    model.fit(*TRAIN, eval_set=[TRAIN, HELD_OUT], verbose=False)
    check(callback, stop, 59, 0.3)
    assert not stop or model.best_iteration == np.argmin(model.evals_result()["validation_1"]["rmse"])


def test_xgboosts_cross_validation(stop):
    xgboost, callback = pytest.importorskip("xgboost"), callbacks.XGBoostCallback(stop=stop)
    xgboost.cv({"learning_rate": 0.3, "nthread": 1}, xgboost.DMatrix(X, Y), 60, callbacks=[callback])
    check(callback, stop, 59, 0.3)


def test_lightgbm(stop):
    lightgbm, callback = pytest.importorskip("lightgbm"), callbacks.LightGBMCallback(stop=stop)
    train, held_out, results = lightgbm.Dataset(X[:64], Y[:64, 0]), lightgbm.Dataset(X[64:], Y[64:, 0]), {}
    settings = {"learning_rate": 0.3, "num_threads": 1, "min_data_in_leaf": 2, "verbose": -1}
    model = lightgbm.train(
        settings, train, 60, [train, held_out], callbacks=[callback, lightgbm.record_evaluation(results)]
    )
    check(callback, stop, 60, 0.3)
    scores = results["valid_1"]["l2"]
    assert not stop or (model.best_iteration, model.best_score["valid_1"]["l2"]) == (np.argmin(scores) + 1, min(scores))


def test_two_processes_stop_together_and_one_reports(tmp_path):
    pytest.importorskip("torch")
    program = """
import sys, torch, fitdoctor
torch.distributed.init_process_group("gloo", init_method=sys.argv[1], rank=int(sys.argv[2]), world_size=2)
watch, weight = fitdoctor.Watch(stop=True), torch.ones((), requires_grad=True)
for epoch in range(1, 99):
    if watch.log(epoch=epoch, loss=weight / epoch, val_loss=weight / epoch if epoch < 6 else torch.nan):
        break
print(epoch)
"""
    command = [sys.executable, "-c", program, (tmp_path / "group").as_uri()]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [
        subprocess.Popen([*command, rank], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, **streams) for rank in "01"
    ]
    (first, told), (second, silent) = (each.communicate(timeout=120) for each in both)
    assert int(first) == int(second) < 98
    assert ("Stopping" in told, "fitdoctor" in silent) == (True, False)
