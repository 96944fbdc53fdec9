"""CPU time of reading printed text, notebooks, frameworks' files and databases: python -m benchmarks.printed [NAME ...]

The peer is what a user would write for that one file: a regular expression for its lines, or pandas.
"""

import io
import json
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

from fitdoctor import InputError
from fitdoctor.logs import read_experiment
from fitdoctor.schemas.reading import FileOptions

SIZES = (10_000, 50_000_000)
SCORE = re.compile(r"(\w*loss)'?[:=] ?([\d.]+)")


def losses(epoch):
    return f"{1 / (epoch + 2) ** 0.1:.6f}", f"{0.1 + 1 / (epoch + 2) ** 0.1:.6f}"


def batches(epoch):
    train, held_out = losses(epoch)
    lines = (f"2026-03-01 10:00:17,204 INFO epoch {epoch} batch {n}/20 loss: {train} lr: 1e-3\n" for n in range(20))
    return f"{''.join(lines)}2026-03-01 10:00:17,204 INFO epoch {epoch} val_loss: {held_out}\n"


def bars(epoch):
    train, held_out = losses(epoch)
    redraws = (
        f"\r\x1b[1m{n:2}/20\x1b[0m \x1b[32m{'━' * n}\x1b[0m 2ms/step - loss: {train}{chr(8) * 40}" for n in range(20)
    )
    return f"Epoch {epoch + 1}\n{''.join(redraws)}\r20/20 {'━' * 20} 2ms/step - loss: {train} - val_loss: {held_out}\n"


def rounds(number):
    return "[{}]\ttrain-logloss:{}\tvalid-logloss:{}\n".format(number, *losses(number))


def table_row(epoch):
    return "| {1} | {0}.0 | {0} | {2} |\n".format(epoch + 1, *losses(epoch))


def json_rows(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def llama_factory(step):
    train, held_out = map(float, losses(step))
    shared = {"current_steps": step, "total_steps": 10**6, "epoch": step / 100, "percentage": 1.0}
    return json_rows(shared | {"loss": train, "lr": 1e-4}, shared | {"eval_loss": held_out})


def mmengine(epoch):
    train, held_out = map(float, losses(epoch))
    trained = {"lr": 0.1, "data_time": 0.1, "loss": train, "epoch": epoch, "iter": 9 * epoch, "step": 9 * epoch}
    return json_rows(trained, {"accuracy/top1": 100 - 50 * held_out, "data_time": 0.1, "step": epoch})


def detectron2(step):
    train, held_out = map(float, losses(step))
    return json_rows({"data_time": 0.1, "iteration": step, "total_loss": train, "bbox/AP": 100 - 50 * held_out})


def ray_tune(step):
    train, held_out = map(float, losses(step))
    return json_rows({"loss": train, "val_loss": held_out, "training_iteration": step + 1, "trial_id": "a1b2c_00000"})


def trial(number):
    """Padded as by a search space, since a search has at most 20,000 trials."""
    return f"{number},{losses(number)[1]},{number % 9},{number / 1e5},{'x' * 2500},COMPLETE\n"


def repeated(part, head=""):
    return lambda size: head + "".join(map(part, range(max(4, size // len(part(size // len(part(1))))))))


def in_notebook(size):
    outputs = [{"output_type": "stream", "name": "stdout", "text": repeated(batches)(size).splitlines(keepends=True)}]
    return json.dumps({"cells": [{"cell_type": "code", "source": [], "outputs": outputs}], "nbformat": 4})


def by_pattern(text):
    return pd.DataFrame([dict(found) for line in text.splitlines() if (found := SCORE.findall(line))]).astype(float)


def by_pandas(read, **options):
    return lambda path: read(path, **options)


def of_text(peer):
    return lambda path: peer(path.read_text())


def from_notebook(text):
    return by_pattern("".join(json.loads(text)["cells"][0]["outputs"][0]["text"]))


def mlflow(size):
    """The tables and columns that are read, and MLflow's own key and index on its metrics."""
    run = "f" * 32
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            f"""CREATE TABLE experiments AS SELECT 1 experiment_id, 'active' lifecycle_stage;
            CREATE TABLE runs AS SELECT *, '{run}' run_uuid, 'run' name, 0 start_time FROM experiments;
            CREATE TABLE metrics (key, value, timestamp, run_uuid, step, is_nan,
                PRIMARY KEY (key, timestamp, step, run_uuid, value, is_nan));
            CREATE INDEX by_run ON metrics (run_uuid);"""
        )
        points = (
            (key, float(value), step, run, step, 0)
            for step in range(size // 370)
            for key, value in zip(("loss", "val_loss"), losses(step), strict=True)
        )
        database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)", points)
        database.execute("CREATE TABLE latest_metrics AS SELECT DISTINCT run_uuid, key FROM metrics")
        database.commit()
        return database.serialize()


def from_database(path):
    with closing(sqlite3.connect(path)) as database:
        return pd.read_sql("SELECT * FROM metrics", database).pivot(index="step", columns="key", values="value")


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


JSON_LINES = by_pandas(pd.read_json, lines=True)
CARD = "| Training Loss | Epoch | Step | Validation Loss |\n|:-:|:-:|:-:|:-:|\n"
# How to make each input, and its peer.
INPUTS = {
    "Logger with batches": (repeated(batches), of_text(by_pattern)),
    "Keras bars": (repeated(bars), of_text(by_pattern)),
    "XGBoost rounds": (repeated(rounds), of_text(by_pattern)),
    "Notebook": (in_notebook, of_text(from_notebook)),
    "Markdown table": (repeated(table_row, CARD), by_pandas(pd.read_csv, sep="|", skiprows=[1])),
    "LLaMA-Factory": (repeated(llama_factory), JSON_LINES),
    "MMEngine": (repeated(mmengine), JSON_LINES),
    "Detectron2": (repeated(detectron2), JSON_LINES),
    "Ray Tune": (repeated(ray_tune), JSON_LINES),
    "Optuna trials": (repeated(trial, "number,value_loss,params_a,params_b,system_attrs_space,state\n"), pd.read_csv),
    "MLflow database": (mlflow, from_database),
}
# These are refused, or read only in part.
HOSTILE = {
    "Prose": repeated(lambda n: f"The {word(n)} order took {n} days, and cost {n}.5 hours.\n"),
    "Every line different": repeated(lambda n: f"epoch {n} {word(n)} val loss {n}.5 {word(n + 1)}_acc: 0.5\n"),
    "Long lines of numbers": repeated(lambda n: f"{word(n)} loss {'1 2.5 (3/4) ' * 400}\n"),
    "One line": repeated(lambda n: "val loss 0.5 "),
    "Open tags": repeated(lambda n: "<table <tr <td "),
    "Runs of two epochs": repeated(lambda n: f"epoch {n % 2} val loss 0.{n}\n"),
}


def seconds(work, *arguments):
    """The least CPU time of several tries, where they are quick."""
    times = []
    while sum(times) < 0.5 and len(times) < 20:
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def read(log):
    return read_experiment(log, FileOptions())


def refuse(path):
    with suppress(InputError):
        read(path)


def main(names):
    print("| Input | 10 kB | 50 MB | Against the peer, 50 MB |\n| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log"
        for name in names or [*INPUTS, "DataFrame", *HOSTILE]:
            make, peer = INPUTS.get(name) or (HOSTILE.get(name, INPUTS["Markdown table"][0]), None)
            times = []
            for size in SIZES:
                content = make(size)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if name == "DataFrame":
                    frame = pd.read_csv(io.StringIO(content), sep="|", skiprows=[1]).dropna(axis=1)
                times.append(seconds(read, frame) if name == "DataFrame" else seconds(read if peer else refuse, path))
            ratio = f"{times[1] / seconds(peer, path):.2f}" if peer else ""
            print(f"| {name} | {1000 * times[0]:.1f} ms | {times[1]:.2f} s | {ratio} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
