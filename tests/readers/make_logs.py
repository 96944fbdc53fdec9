"""Trains small real models, and saves the logs in tests/readers/logs and examples as each library writes them.

    pip install torch torchvision keras lightning transformers accelerate tensorboard tensorboardX \
        xgboost lightgbm catboost mlflow scikit-learn pandas ultralytics
    python tests/readers/make_logs.py [GROUP ...]

A group is one of the functions below, such as boosting_logs. Run ultralytics_logs again with ultralytics==8.3.0.
expected.json holds each validation series as the library had it in memory, so that no test trusts a parser of ours.
"""

import json
import os
import shutil
import sys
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
    (LOGS / "catboost_info").mkdir(exist_ok=True)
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


def tracker_logs():
    import mlflow
    from tensorboard.summary import Writer
    from tensorboardX import SummaryWriter

    history = json.loads((LOGS / "keras-history.json").read_text())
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
    shutil.copytree(f"mlruns/0/{run.info.run_id}/metrics", LOGS / "mlflow-run/metrics", dirs_exist_ok=True)
    return {}


def sparse_keras_logs():
    import keras

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.layers.Dense(64, activation="relu"), keras.layers.Dense(2, activation="softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    logger = keras.callbacks.CSVLogger(LOGS / "keras-every-third.csv")
    fitted = model.fit(
        X, Y, validation_data=(X_HELD, Y_HELD), epochs=14, validation_freq=3, callbacks=[logger], verbose=0
    )
    save_json("keras-every-third.json", fitted.history)
    return {"keras-every-third": {"loss": fitted.history["loss"][2::3], "val_loss": fitted.history["val_loss"]}}


def stepwise_lightning_logs():
    import lightning
    import torch
    from lightning.pytorch.callbacks import LearningRateMonitor
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
    from torch.utils.data import DataLoader, TensorDataset

    seen = {"loss": [], "val_loss": [], "lr": []}

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = torch.nn.Linear(20, 2)

        def score(self, batch, name):
            loss = torch.nn.functional.cross_entropy(self.net(batch[0]), batch[1])
            self.log(name, loss, on_step=True, on_epoch=True)
            return loss

        def training_step(self, batch):
            return self.score(batch, "train_loss")

        def validation_step(self, batch):
            self.score(batch, "val_loss")

        def on_train_epoch_start(self):
            seen["lr"].append(self.optimizers().param_groups[0]["lr"])

        def on_train_epoch_end(self):
            seen["loss"].append(self.trainer.callback_metrics["train_loss_epoch"].item())
            seen["val_loss"].append(self.trainer.callback_metrics["val_loss_epoch"].item())

        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters(), 0.05)
            return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)]

    def loader(x, y):
        return DataLoader(TensorDataset(torch.tensor(x), torch.tensor(y)), batch_size=100)

    lightning.seed_everything(0)
    loggers = [CSVLogger("steps"), TensorBoardLogger("steps-board")]
    trainer = lightning.Trainer(
        max_epochs=5, logger=loggers, log_every_n_steps=2, callbacks=[LearningRateMonitor()], enable_progress_bar=False
    )
    trainer.fit(Classifier(), loader(X, Y), loader(X_HELD, Y_HELD))
    save_events(loggers[1].log_dir, "lightning-steps-board")
    shutil.copy(Path(loggers[0].log_dir) / "metrics.csv", LOGS / "lightning-steps.csv")
    return {"lightning-steps": seen}


def checkpoint_logs():
    """Three endings of one run. The expected loss is that of the model which the Trainer holds afterwards."""
    import torch
    import transformers as hf

    class Classifier(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.net = torch.nn.Sequential(torch.nn.Linear(20, 64), torch.nn.ReLU(), torch.nn.Linear(64, 2))

        def forward(self, features, labels):
            logits = self.net(features)
            return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}

    def rows(x, y):
        return [{"features": row, "labels": int(label)} for row, label in zip(x, y, strict=True)]

    endings = {
        "loaded": {"load_best_model_at_end": True, "save_steps": 8},
        "not-loaded": {"metric_for_best_model": "loss", "save_steps": 8},
        "not-saved": {"load_best_model_at_end": True, "save_steps": 16},
    }
    expected = {}
    for name, ending in endings.items():
        hf.set_seed(0)
        steps = {"max_steps": 64, "eval_steps": 8, "logging_steps": 8, "eval_strategy": "steps"}
        arguments = hf.TrainingArguments(
            name, learning_rate=0.008, per_device_train_batch_size=50, disable_tqdm=True, **steps, **ending
        )
        trainer = hf.Trainer(Classifier(), arguments, train_dataset=rows(X, Y), eval_dataset=rows(X_HELD, Y_HELD))
        trainer.train()
        expected[f"trainer-{name}"] = {"final": trainer.evaluate()["eval_loss"]}
        trainer.state.save_to_json(LOGS / f"trainer-{name}.json")
    return expected


def boosting_metric_logs():
    """Every built-in metric that these tasks allow, with the set that was trained on and the library's best round."""
    import catboost
    import lightgbm
    import xgboost

    counts = np.random.default_rng(0).poisson(np.exp(2 + NOISY[0][:, 0].clip(-2, 2))) + 1.0
    x = NOISY[0]
    tasks = {"binary": NOISY[1], "count": counts, "classes": np.digitize(counts, [4, 12]), "rank": NOISY[1]}
    cases = {}

    def add(library, metric, results, train, best):
        rounded = {name: {key: np.round(v, 6).tolist() for key, v in own.items()} for name, own in results.items()}
        cases[f"{library} {metric}"] = {"results": rounded, "train": train, "best": best}

    xgb = {
        ("binary", "binary:logistic"): "logloss error error@0.7 auc aucpr ams@0.15",
        ("classes", "multi:softprob"): "mlogloss merror",
        ("count", "count:poisson"): "rmse rmsle mae mape mphe poisson-nloglik",
        ("count", "reg:gamma"): "gamma-nloglik gamma-deviance",
        ("count", "reg:tweedie"): "tweedie-nloglik@1.5",
        ("count", "reg:quantileerror"): "quantile",
        ("count", "survival:cox"): "cox-nloglik",
        ("rank", "rank:ndcg"): "ndcg ndcg@5 ndcg- map map@5 pre@5",
    }
    for (task, objective), metrics in xgb.items():
        y = tasks[task]
        sets = [xgboost.DMatrix(x[rows], y[rows]) for rows in (slice(600, None), slice(600))]
        for one in sets * (task == "rank"):
            one.set_group([20] * 30)
        for metric in metrics.split():
            options = {"objective": objective, "eval_metric": metric, "quantile_alpha": 0.5, "verbosity": 0}
            options |= {"num_class": 3} if task == "classes" else {}
            results, evals = {}, [(sets[0], "validation_0"), (sets[1], "validation_1")]
            stop = xgboost.callback.EarlyStopping(50, data_name="validation_0", maximize=metric[:3] == "ams" or None)
            model = xgboost.train(
                options, sets[1], 8, evals=evals, evals_result=results, callbacks=[stop], verbose_eval=0
            )
            add("xgboost", metric, results, "validation_1", model.best_iteration)

    lgb = {
        ("binary", "binary"): "binary_logloss binary_error auc average_precision",
        ("binary", "cross_entropy"): "cross_entropy cross_entropy_lambda kullback_leibler",
        ("classes", "multiclass"): "multi_logloss multi_error auc_mu",
        ("count", "poisson"): "l1 l2 rmse quantile mape huber fair poisson gamma gamma_deviance tweedie r2",
        ("rank", "lambdarank"): "ndcg map",
    }
    for (task, objective), metrics in lgb.items():
        for metric in metrics.split():
            y, group = tasks[task], [20] * 30 if task == "rank" else None
            sets = [lightgbm.Dataset(x[rows], y[rows], group=group) for rows in (slice(600), slice(600, None))]
            options = {"objective": objective, "metric": metric, "eval_at": [5], "verbose": -1}
            options |= {"num_class": 3} if task == "classes" else {}
            results = {}
            callbacks = [lightgbm.record_evaluation(results), lightgbm.early_stopping(50, verbose=False)]
            model = lightgbm.train(options, sets[0], 8, valid_sets=sets[::-1], callbacks=callbacks)
            add("lightgbm", metric, results, "training", model.best_iteration)

    cat = {
        (
            "binary",
            "Logloss",
        ): "Logloss CrossEntropy Precision Recall F1 F:beta=2 BalancedAccuracy BalancedErrorRate MCC "
        "Accuracy AUC PRAUC NormalizedGini BrierScore HingeLoss HammingLoss ZeroOneLoss Kappa WKappa "
        "LogLikelihoodOfPrediction Focal:focal_alpha=0.5;focal_gamma=2",
        ("classes", "MultiClass"): "MultiClass TotalF1",
        ("classes", "MultiClassOneVsAll"): "MultiClassOneVsAll",
        ("count", "RMSE"): "RMSE MAE MAPE SMAPE R2 MSLE MedianAbsoluteError Quantile:alpha=0.3 Expectile:alpha=0.3 "
        "Lq:q=3 Huber:delta=1 LogCosh FairLoss NumErrors:greater_than=5 RMSPE",
        ("count", "Poisson"): "Poisson Tweedie:variance_power=1.5 LogLinQuantile",
        ("count", "RMSEWithUncertainty"): "RMSEWithUncertainty",
        ("count", "Cox"): "Cox",
        (
            "rank",
            "YetiRank",
        ): "NDCG DCG FilteredDCG PFound ERR MRR MAP PrecisionAt:top=5 RecallAt:top=5 QueryAUC QueryRMSE "
        "QuerySoftMax AverageGain:top=5 PairAccuracy PairLogit",
    }
    for (task, objective), metrics in cat.items():
        for metric in metrics.split():
            y, group = tasks[task], np.arange(600) // 20 if task == "rank" else None
            sets = [catboost.Pool(x[rows], y[rows], group_id=group) for rows in (slice(600), slice(600, None))]
            options = {"loss_function": objective, "eval_metric": metric, "iterations": 8, "learning_rate": 0.1}
            model = catboost.CatBoost(options | {"allow_writing_files": False}).fit(
                sets[0], eval_set=sets[1], verbose=0
            )
            name = metric.partition(":")[0]
            results = {
                side: {key: values for key, values in own.items() if key.partition(":")[0] == name}
                for side, own in model.get_evals_result().items()
            }
            learn = model.get_evals_result()["learn"]
            add("catboost", metric, results | {"learn": results["learn"] or learn}, "learn", model.get_best_iteration())
    (LOGS / "boosting-metrics.json").write_text(json.dumps(cases).replace(", ", ",").replace('},"', '},\n"'))
    return {}


def tutorial_board_logs():
    """As PyTorch's own tutorial logs: both sides in one call, beside a training loss per batch."""
    from torch.utils.tensorboard import SummaryWriter

    history = json.loads((LOGS / "keras-history.json").read_text())
    with SummaryWriter("tutorial") as writer:
        for epoch, (train, held) in enumerate(zip(history["loss"], history["val_loss"], strict=True)):
            for batch in range(3):
                writer.add_scalar("Loss/train", train * (1.2 - batch / 10), (3 * epoch + batch + 1) * 1000)
            writer.add_scalars("Training vs. Validation Loss", {"Training": train, "Validation": held}, epoch + 1)
    save_events("tutorial", "tutorial-board")
    return {}


def mlflow_export_logs():
    """The table that MLflow's page downloads holds the fields of get_metric_history."""
    import mlflow

    history = json.loads((LOGS / "keras-history.json").read_text())
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    with mlflow.start_run() as run:
        for epoch in range(len(history["loss"])):
            mlflow.log_metrics({name: values[epoch] for name, values in history.items()}, step=epoch)
    client = mlflow.MlflowClient()
    points = [point for name in history for point in client.get_metric_history(run.info.run_id, name)]
    rows = [{"run_id": "a1", "key": p.key, "value": p.value, "step": p.step, "timestamp": p.timestamp} for p in points]
    pd.DataFrame(rows).to_csv(LOGS / "mlflow-export.csv", index=False)
    return {}


def ultralytics_logs():
    import torch
    import ultralytics.data.utils
    from PIL import Image, ImageDraw

    ultralytics.settings.update(sync=False, mlflow=False, tensorboard=False)
    rng = np.random.default_rng(0)
    for split, count in (("train", 32), ("val", 16)):
        for number in range(count):
            label, (left, top) = number % 2, rng.integers(4, 28, 2).tolist()
            image = Image.fromarray(rng.integers(0, 60, (64, 64, 3), np.uint8))
            ImageDraw.Draw(image).rectangle([left, top, left + 32, top + 32], ["red", "cyan"][label])
            for folder in (f"classes/{split}/{label}", f"boxes/images/{split}", f"boxes/labels/{split}"):
                Path(folder).mkdir(parents=True, exist_ok=True)
            image.save(f"classes/{split}/{label}/{number}.png")
            image.save(f"boxes/images/{split}/{number}.png")
            box = f"{label} {(left + 16) / 64} {(top + 16) / 64} 0.5 0.5"
            Path(f"boxes/labels/{split}/{number}.txt").write_text(box)
    names = {"path": str(Path("boxes").resolve()), "train": "images/train", "val": "images/val", "names": ["a", "b"]}
    Path("boxes.yaml").write_text(json.dumps(names))
    # Nothing is drawn, so the font that it would download is not needed.
    ultralytics.data.utils.check_font = lambda *_: None
    is_old = ultralytics.__version__ == "8.3.0"
    if is_old:
        os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    tasks = {"classify": ("yolov8n-cls.yaml", str(Path("classes").resolve()))}
    tasks |= {} if is_old else {"detect": ("yolov8n.yaml", "boxes.yaml")}
    options = {"imgsz": 64, "batch": 4, "nbs": 4, "workers": 0, "plots": False, "amp": False, "pretrained": False}
    torch.set_num_threads(1)
    for task, (model, data) in tasks.items():
        yolo = ultralytics.YOLO(model)
        yolo.train(data=data, epochs=16 if task == "classify" else 10, project=Path("runs").resolve(), **options)
        shutil.copy(yolo.trainer.csv, LOGS / f"ultralytics-{task}{'-8.3.0' * is_old}.csv")
    return {}


if __name__ == "__main__":
    os.environ.update(KERAS_BACKEND="torch", MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", HF_HUB_OFFLINE="1")
    groups = sys.argv[1:] or [name for name in list(globals()) if name.endswith("_logs")]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["YOLO_CONFIG_DIR"] = scratch
        for group in groups:
            made = globals()[group]()
            save_json("expected.json", json.loads((LOGS / "expected.json").read_text()) | made)
