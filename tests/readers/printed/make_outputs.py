"""Trains small real models, and saves in outputs/ what each library printed or stored.

    pip install torch keras lightning transformers accelerate xgboost lightgbm catboost fastai skorch \
        mmengine-lite mlflow optuna scikit-learn pandas ipython
    python tests/readers/printed/make_outputs.py [NAME ...]

expected.json holds each series as the library had it in memory, so that no test trusts a parser of ours.
"""

import gzip
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

OUTPUTS = Path(__file__).resolve().parent / "outputs"
NOISY = make_classification(600, 20, n_informative=6, flip_y=0.15, random_state=0)
X, X_HELD, Y, Y_HELD = train_test_split(NOISY[0].astype("float32"), NOISY[1], train_size=256, random_state=0)
EPOCHS = 6
QUIET = {"KERAS_BACKEND": "torch", "MLFLOW_DISABLE_TELEMETRY": "true"}


def network():
    import torch

    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(20, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2))


def rows(x, y):
    import torch

    return list(zip(torch.tensor(x), torch.tensor(y), strict=True))


def keras_fit(verbose):
    import keras

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.layers.Dense(64, activation="relu"), keras.layers.Dense(2, activation="softmax")])
    model.compile(keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy", metrics=["accuracy"])
    callbacks = [keras.callbacks.ModelCheckpoint("m.keras", save_best_only=True, verbose=1)]
    callbacks += [keras.callbacks.EarlyStopping(patience=4, restore_best_weights=True, verbose=1)]
    fit = model.fit(X, Y, validation_data=(X_HELD, Y_HELD), epochs=12, verbose=verbose, callbacks=callbacks)
    model.evaluate(X_HELD, Y_HELD, verbose=verbose)
    return {"train": fit.history["loss"], "validation": fit.history["val_loss"]}


def keras_bars():
    return keras_fit(1)


def keras_lines():
    return keras_fit(2)


def lightning_bars():
    import lightning
    import torch
    from lightning.pytorch.callbacks import TQDMProgressBar

    seen = {"train": [], "validation": []}

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = network()

        def step(self, batch, name):
            loss = torch.nn.functional.cross_entropy(self.layers(batch[0]), batch[1])
            self.log(name, loss, prog_bar=True, on_epoch=True)
            return loss

        def training_step(self, batch, _):
            return self.step(batch, "train_loss")

        def validation_step(self, batch, _):
            return self.step(batch, "val_loss")

        def on_train_epoch_end(self):
            seen["train"].append(self.trainer.callback_metrics["train_loss_epoch"].item())
            seen["validation"].append(self.trainer.callback_metrics["val_loss"].item())

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.02)

    loaders = (torch.utils.data.DataLoader(rows(*pair), 128) for pair in ((X, Y), (X_HELD, Y_HELD)))
    lightning.Trainer(max_epochs=EPOCHS, callbacks=[TQDMProgressBar()]).fit(Model(), *loaders)
    return seen


def trainer():
    import torch
    from transformers import Trainer, TrainingArguments
    from transformers.modelcard import TrainingSummary, parse_log_history
    from transformers.utils.notebook import text_to_html_table

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = network()

        def forward(self, x, labels):
            logits = self.layers(x)
            return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}

    def accuracy(found):
        return {"accuracy": float((found.predictions.argmax(1) == found.label_ids).mean())}

    train, held = ([{"x": x, "labels": y} for x, y in rows(*pair)] for pair in ((X, Y), (X_HELD, Y_HELD)))
    arguments = TrainingArguments(
        "model", num_train_epochs=EPOCHS, learning_rate=0.02, per_device_train_batch_size=32, logging_steps=4,
        per_device_eval_batch_size=256, eval_strategy="epoch", save_strategy="epoch", load_best_model_at_end=True,
    )  # fmt: skip
    run = Trainer(Model(), arguments, train_dataset=train, eval_dataset=held, compute_metrics=accuracy)
    run.log_metrics("train", run.train().metrics)
    history = list(run.state.log_history)
    _, lines, results = parse_log_history(history)
    card = TrainingSummary("model", eval_lines=lines, eval_results=results, hyperparameters={"learning_rate": 0.02})
    (OUTPUTS / "trainer-card.md").write_text(card.to_model_card())
    (OUTPUTS / "trainer-table.html").write_text(
        text_to_html_table([list(lines[0]), *(list(r.values()) for r in lines)])
    )
    run.log_metrics("eval", run.evaluate())
    losses = [row["loss"] for row in history if "loss" in row]
    held_out = [row["eval_loss"] for row in history if "eval_loss" in row]
    return {"train": np.reshape(losses, (-1, 2)).mean(axis=1).tolist(), "validation": held_out}


def fastai():
    import torch
    from fastai.basics import CrossEntropyLossFlat, DataLoader, DataLoaders, Learner, accuracy
    from fastai.callback import progress, schedule  # noqa: F401
    from fastai.callback.tracker import SaveModelCallback

    loaders = DataLoaders(DataLoader(rows(X, Y), bs=64), DataLoader(rows(X_HELD, Y_HELD), bs=128))
    learner = Learner(loaders, network(), CrossEntropyLossFlat(), metrics=accuracy)
    learner.fit(2, 0.001)
    with torch.enable_grad():
        learner.fit_one_cycle(EPOCHS, 0.05, cbs=SaveModelCallback())
    train, held_out, _ = zip(*learner.recorder.values, strict=True)
    return {"train": train, "validation": held_out}


def skorch():
    import torch
    from skorch import NeuralNetClassifier

    net = NeuralNetClassifier(network(), criterion=torch.nn.CrossEntropyLoss, max_epochs=EPOCHS, lr=0.5).fit(X, Y)
    return {"train": net.history[:, "train_loss"], "validation": net.history[:, "valid_loss"]}


def scikit_learn():
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(early_stopping=True, learning_rate_init=0.01, verbose=True, random_state=0).fit(*NOISY)
    return {"train": model.loss_curve_, "validation": model.validation_scores_}


def xgboost():
    from xgboost import XGBClassifier

    model = XGBClassifier(n_estimators=40, eval_metric=["auc", "logloss"], early_stopping_rounds=8)
    found = model.fit(X, Y, eval_set=[(X, Y), (X_HELD, Y_HELD)]).evals_result()
    return {"train": found["validation_0"]["logloss"], "validation": found["validation_1"]["logloss"]}


def xgboost_cv():
    from xgboost import DMatrix, cv

    found = cv({"objective": "binary:logistic"}, DMatrix(X, Y), 12, verbose_eval=True)
    return {"train": list(found["train-logloss-mean"]), "validation": list(found["test-logloss-mean"])}


def lightgbm():
    import lightgbm as lgb

    found, data = {}, lgb.Dataset(X, Y)
    callbacks = [lgb.log_evaluation(2), lgb.early_stopping(10), lgb.record_evaluation(found)]
    settings = {"objective": "binary", "metric": ["binary_logloss"], "verbose": 0}
    lgb.train(settings, data, 200, [data, data.create_valid(X_HELD, Y_HELD)], callbacks=callbacks)
    return {"train": found["training"]["binary_logloss"][1::2], "validation": found["valid_1"]["binary_logloss"][1::2]}


def catboost():
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(20, 0.4, thread_count=1).fit(X, Y, eval_set=(X_HELD, Y_HELD))
    return {
        "train": model.evals_result_["learn"]["Logloss"],
        "validation": model.evals_result_["validation"]["Logloss"],
    }


def mmengine_fit(name, by_epoch):
    import torch
    from mmengine.evaluator import BaseMetric
    from mmengine.model import BaseModel
    from mmengine.runner import Runner

    seen = []

    class Model(BaseModel):
        def __init__(self):
            super().__init__()
            self.layers = network()

        def forward(self, x, y, mode):
            logits = self.layers(x)
            return {"loss": torch.nn.functional.cross_entropy(logits, y)} if mode == "loss" else (logits, y)

    class Accuracy(BaseMetric):
        def process(self, _, found):
            self.results += (found[0].argmax(1) == found[1]).tolist()

        def compute_metrics(self, results):
            seen.append(100 * float(np.mean(results)))
            return {"top1": seen[-1], "top5": 100.0}

    loop = {"max_epochs": EPOCHS} if by_epoch else {"max_iters": 8 * EPOCHS, "val_interval": 8}
    train, held = (torch.utils.data.DataLoader(rows(*pair), 32) for pair in ((X, Y), (X_HELD, Y_HELD)))
    logger = {"type": "LoggerHook", "interval": 4, "log_metric_by_epoch": by_epoch}
    Runner(
        Model(), "work", train, held, train_cfg={"by_epoch": by_epoch, **loop}, val_cfg={},
        val_evaluator=[Accuracy(prefix="accuracy")], optim_wrapper={"optimizer": {"type": "Adam", "lr": 0.02}},
        default_hooks={"logger": logger, "checkpoint": None}, log_processor={"by_epoch": by_epoch},
        visualizer={"type": "Visualizer", "vis_backends": [{"type": "LocalVisBackend"}]},
    ).train()  # fmt: skip
    shutil.copy(next(Path("work").rglob("scalars.json")), OUTPUTS / f"{name}.json")
    return {"validation": seen}


def mmengine_epochs():
    return mmengine_fit("mmengine-epochs", True)


def mmengine_iterations():
    return mmengine_fit("mmengine-iterations", False)


def boosted(depth, rate, rounds=8):
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.metrics import log_loss

    model = GradientBoostingClassifier(n_estimators=rounds, max_depth=depth, learning_rate=rate, random_state=0).fit(
        X, Y
    )
    sides = {"train": (X, Y), "validation": (X_HELD, Y_HELD)}
    return {side: [log_loss(y, p) for p in model.staged_predict_proba(x)] for side, (x, y) in sides.items()}


def save_database(name):
    """As SQL, which can be read and compared, and from which the tests make the file again."""
    with sqlite3.connect(f"{name}.db") as database:
        (OUTPUTS / f"{name}.sql.gz").write_bytes(gzip.compress(scrub("\n".join(database.iterdump()).encode()), mtime=0))


def mlflow_runs():
    import mlflow

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.set_experiment("churn")
    runs = {"shallow": boosted(1, 0.3), "deep": boosted(6, 0.5), "deleted": boosted(2, 0.1)}
    runs["diverged"] = {side: [*values[:5], float("nan")] for side, values in runs["shallow"].items()}
    for name in ("shallow", "diverged", "deep", "deleted"):
        with mlflow.start_run(run_name=name, tags={"mlflow.user": "user"}) as run:
            for step, (train, held_out) in enumerate(zip(*runs[name].values(), strict=True), 1):
                mlflow.log_metrics({"train_loss": train, "val_loss": held_out}, step)
    mlflow.delete_run(run.info.run_id)
    with mlflow.start_run(run_name="packaging", tags={"mlflow.user": "user"}):
        mlflow.log_metric("size_mb", 3)
    save_database("mlflow")
    return {name: runs[name] for name in ("shallow", "deep")}


def optuna_studies():
    import optuna

    def objective(trial, sign=1):
        kind = trial.suggest_categorical("kind", ["stumps", "trees"])
        depth = 1 if kind == "stumps" else trial.suggest_int("depth", 2, 6)
        losses = boosted(depth, trial.suggest_float("rate", 0.01, 1, log=True))["validation"]
        trial.report(0.01 * sign, 0)
        if trial.number == 3:
            raise optuna.TrialPruned
        return float("nan") if trial.number == 5 else sign * losses[-1]

    best = {}
    for name, sign in (("gain", -1), ("loss", 1)):
        study = optuna.create_study(
            study_name=name, storage="sqlite:///optuna.db", direction="minimize" if sign > 0 else "maximize",
            sampler=optuna.samplers.RandomSampler(sign + 1),
        )  # fmt: skip
        study.optimize(lambda trial, sign=sign: objective(trial, sign), 12)
        best[name] = {"value": study.best_value, "parameters": study.best_params}
    study.trials_dataframe().to_csv(OUTPUTS / "optuna-trials.csv")
    save_database("optuna")
    return best


def scrub(text):
    """Without advertisements, and without the folders, the repository and the name of the machine."""
    text = re.sub(rb"(?m)^.*(?:Tip: For seamless|mlflow\.source\.git).*\n", b"", text)
    text = re.sub(rb"/(?:tmp|home|root|usr|opt|Users)/[^\s'\":,]*/", b"/project/", text)
    return re.sub(rb"\b%b\b" % re.escape(socket.gethostname().encode()), b"host", text)


PRINTING = (keras_bars, keras_lines, lightning_bars, trainer, fastai, skorch, scikit_learn, xgboost, xgboost_cv)
PRINTING += (lightgbm, catboost, mmengine_epochs, mmengine_iterations)
JOBS = {job.__name__: job for job in (*PRINTING, mlflow_runs, optuna_studies)}


def record(name):
    """Run a job in a process of its own, with both of its streams in one pipe, as `2>&1 |` does."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-u", __file__, "--job", name]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | QUIET, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        if done.returncode:
            sys.exit(done.stdout.decode()[-3000:])
        printed = re.sub(rb"(?s)\n-{60}\nSystem environment:.*?\n-{60}\n", b"\n", scrub(done.stdout))
        if JOBS[name] in (*PRINTING, optuna_studies):
            (OUTPUTS / f"{name.replace('_', '-')}.txt").write_bytes(printed)
        return json.loads(Path(folder, "expected.json").read_text())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        Path("expected.json").write_text(json.dumps(JOBS[sys.argv[2]](), default=float))
    else:
        OUTPUTS.mkdir(exist_ok=True)
        path = OUTPUTS / "expected.json"
        for name in sys.argv[1:] or JOBS:
            expected = json.loads(path.read_text()) if path.exists() else {}
            path.write_text(json.dumps(expected | {name.replace("_", "-"): record(name)}))
