"""Trains small real models, and saves the logs in tests/readers/logs and examples as each library writes them.

    pip install torch keras lightning transformers accelerate tensorboard tensorboardX \
        xgboost lightgbm catboost mlflow-skinny scikit-learn pandas
    python tests/readers/make_logs.py

expected.json holds each validation series as the library had it in memory, so that no test trusts a parser of ours.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split

LOGS = Path(__file__).resolve().parent / "logs"
EXAMPLES = LOGS.parents[2] / "examples"
NOISY = make_classification(1200, 20, n_informative=6, flip_y=0.15, class_sep=1.3, random_state=0)
X, X_HELD, Y, Y_HELD = train_test_split(NOISY[0].astype("float32"), NOISY[1], train_size=400, random_state=0)


def save_json(name, value):
    (LOGS / name).write_text(json.dumps(value))


def save_events(source, name):
    """Event files are named after the host and the time; keep only their place in the folder."""
    for path in Path(source).rglob("*tfevents*"):
        target = LOGS / name / path.parent.relative_to(source) / "events.out.tfevents.1"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)


def keras_logs():
    import keras

    def fit(name, widths, epochs, rate, x, x_held, y, y_held):
        keras.utils.set_random_seed(0)
        hidden = [keras.layers.Dense(width, activation="relu") for width in widths]
        model = keras.Sequential([*hidden, keras.layers.Dense(int(y.max()) + 1, activation="softmax")])
        model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
        logger = keras.callbacks.CSVLogger(EXAMPLES / name)
        return model.fit(x, y, validation_data=(x_held, y_held), epochs=epochs, callbacks=[logger], verbose=0).history

    pixels, digits = load_digits(return_X_y=True)
    fit("healthy.csv", [32], 30, 1e-3, *train_test_split(pixels / 16, digits, random_state=0))
    history = fit("keras.csv", [128, 128], 40, 1e-3, X, X_HELD, Y, Y_HELD)
    short = {name: values[:12] for name, values in history.items()}
    save_json("keras-history.json", short)
    frame = pd.DataFrame(short)
    frame.to_csv(LOGS / "pandas.csv")
    for orient in ("columns", "index", "records", "split", "table"):
        frame.to_json(LOGS / f"pandas-{orient}.json", orient=orient, double_precision=15)
    frame.to_json(LOGS / "pandas-lines.jsonl", orient="records", lines=True, double_precision=15)
    return {"keras": short}


def lightning_logs():
    import lightning
    import torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
    from torch.utils.data import DataLoader, TensorDataset

    seen = {"loss": [], "val_loss": []}

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = torch.nn.Sequential(torch.nn.Linear(20, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2))

        def score(self, batch, stage, **when):
            logits = self.net(batch[0])
            loss = torch.nn.functional.cross_entropy(logits, batch[1])
            self.log(f"{stage}_loss", loss, **when)
            self.log(f"{stage}_acc", (logits.argmax(1) == batch[1]).float().mean(), **when)
            return loss

        def training_step(self, batch):
            return self.score(batch, "train", on_step=True, on_epoch=True)

        def validation_step(self, batch):
            self.score(batch, "val")

        def test_step(self, batch):
            self.score(batch, "test")

        def on_train_epoch_end(self):
            seen["loss"].append(self.trainer.callback_metrics["train_loss_epoch"].item())
            seen["val_loss"].append(self.trainer.callback_metrics["val_loss"].item())

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.01)

    def loader(x, y):
        return DataLoader(TensorDataset(torch.tensor(x), torch.tensor(y)), batch_size=50)

    lightning.seed_everything(0)
    loggers = [CSVLogger("csv"), TensorBoardLogger("board")]
    trainer = lightning.Trainer(max_epochs=8, logger=loggers, log_every_n_steps=3, enable_progress_bar=False)
    model = Classifier()
    trainer.fit(model, loader(X, Y), loader(X_HELD, Y_HELD))
    save_events(loggers[1].log_dir, "lightning-board")
    trainer.test(model, loader(X_HELD, Y_HELD))
    shutil.copy(Path(loggers[0].log_dir) / "metrics.csv", LOGS / "lightning.csv")
    return {"lightning": seen}


def transformers_logs():
    import transformers as hf

    def rows(x, y):
        # Each feature's quartile is one token.
        tokens = np.digitize(x, [-1, 0, 1]) + 4 * np.arange(x.shape[1])
        return [{"input_ids": row.tolist(), "labels": int(label)} for row, label in zip(tokens, y, strict=True)]

    hf.set_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    arguments = hf.TrainingArguments(
        "out",
        num_train_epochs=20,
        learning_rate=3e-3,
        per_device_train_batch_size=20,
        per_device_eval_batch_size=400,
        logging_steps=10,
        eval_strategy="epoch",
        save_strategy="no",
        report_to="tensorboard",
        disable_tqdm=True,
    )
    trainer = hf.Trainer(
        hf.BertForSequenceClassification(hf.BertConfig(vocab_size=80, **shape)),
        arguments,
        train_dataset=rows(X, Y),
        eval_dataset=rows(X_HELD, Y_HELD),
        compute_metrics=lambda result: {"accuracy": float((result.predictions.argmax(1) == result.label_ids).mean())},
    )
    trainer.train()
    trainer.state.save_to_json(EXAMPLES / "trainer_state.json")
    save_events(next(Path().glob("out/**/*tfevents*")).parent, "transformers-board")
    logged = {name: [row[name] for row in trainer.state.log_history if name in row] for name in ("loss", "eval_loss")}
    # Two training entries fall in each epoch.
    return {
        "transformers": {"loss": np.reshape(logged["loss"], (-1, 2)).mean(1).tolist(), "val_loss": logged["eval_loss"]}
    }


def boosting_logs():
    import catboost
    import lightgbm
    import xgboost

    both = [(X, Y), (X_HELD, Y_HELD)]
    trees = xgboost.XGBClassifier(n_estimators=12, eval_metric=["auc", "logloss"])
    xgb = trees.fit(X, Y, eval_set=both, verbose=False).evals_result()
    save_json("xgboost.json", xgb)
    folds = xgboost.cv({"objective": "binary:logistic"}, xgboost.DMatrix(X, Y), 12)
    folds.to_csv(LOGS / "xgboost-cv.csv")
    leaves = lightgbm.LGBMClassifier(n_estimators=12, verbose=-1)
    lgb = leaves.fit(X, Y, eval_set=both, eval_metric="auc").evals_result_
    save_json("lightgbm.json", lgb)
    cats = catboost.CatBoostClassifier(12, eval_metric="AUC", custom_metric="Accuracy", verbose=0, train_dir="cats")
    cat = cats.fit(X, Y, eval_set=both[1]).get_evals_result()
    save_json("catboost-evals.json", cat)
    (LOGS / "catboost_info").mkdir()
    for name in ("catboost_training.json", "learn_error.tsv", "test_error.tsv"):
        shutil.copy(f"cats/{name}", LOGS / "catboost_info")
    series = {
        "xgboost": (xgb["validation_0"]["logloss"], xgb["validation_1"]["logloss"]),
        "xgboost-cv": (folds["train-logloss-mean"], folds["test-logloss-mean"]),
        "lightgbm": (lgb["training"]["binary_logloss"], lgb["valid_1"]["binary_logloss"]),
        "catboost": (cat["learn"]["Logloss"], cat["validation"]["Logloss"]),
    }
    return {name: {"loss": list(train), "val_loss": list(held)} for name, (train, held) in series.items()}


def search_logs():
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    def search(grid, **options):
        tree = DecisionTreeClassifier(random_state=0)
        return GridSearchCV(tree, grid, cv=3, return_train_score=True, **options).fit(X, Y).cv_results_

    depth = search({"max_depth": [1, 2, 4, 8, None]})
    pd.DataFrame(depth).to_csv(LOGS / "search-depth.csv", index=False)
    pd.DataFrame(depth).to_json(LOGS / "search-depth.json")
    grid = {"max_depth": [2, 8], "criterion": ["gini", "entropy"]}
    pd.DataFrame(search(grid, scoring=["f1", "roc_auc"], refit="f1")).to_csv(LOGS / "search-two-scorers.csv")
    return {"search": {"loss": depth["mean_train_score"].tolist(), "val_loss": depth["mean_test_score"].tolist()}}


def tracker_logs(history):
    import mlflow
    from tensorboard.summary import Writer
    from tensorboardX import SummaryWriter

    # Keras' callback needs TensorFlow. TensorBoard's own writer makes the same tensor summaries, in the same folders.
    for folder, prefix in (("train", ""), ("validation", "val_")):
        writer = Writer(f"keras/{folder}")
        for name in ("loss", "accuracy"):
            for epoch, value in enumerate(history[prefix + name]):
                writer.add_scalar(f"epoch_{name}", value, epoch)
        writer.close()
    save_events("keras", "keras-board")
    with SummaryWriter("scalars") as writer:
        for epoch, (train, held) in enumerate(zip(history["loss"], history["val_loss"], strict=True)):
            writer.add_scalars("Loss", {"train": train, "test": held}, epoch)
            writer.add_histogram("weights", X[epoch], epoch, bins=3)
    save_events("scalars", "scalars-board")
    mlflow.set_tracking_uri(Path("mlruns").resolve().as_uri())
    with mlflow.start_run() as run:
        for epoch in range(len(history["loss"])):
            mlflow.log_metrics({name: values[epoch] for name, values in history.items()}, step=epoch)
    shutil.copytree(f"mlruns/0/{run.info.run_id}/metrics", LOGS / "mlflow-run/metrics")


if __name__ == "__main__":
    os.environ.update(KERAS_BACKEND="torch", MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        expected = keras_logs() | lightning_logs() | transformers_logs() | boosting_logs() | search_logs()
        tracker_logs(expected["keras"])
    save_json("expected.json", expected)
