"""The same runs get the same verdict, gate and first action, whichever way they come in."""

import csv
import io
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import fitdoctor
from fitdoctor.cli.commands import build_app
from tests.serving import Service

CASES = range(40)
SHAPES = ("sound", "sound", "overfits", "slow", "less accurate", "resumed", "restarted")
FAULTS = ("never learns", "ends in NaN")


def train(rng, shape, epochs):
    """One seed's log, by column."""
    time = np.arange(1, epochs + 1)
    fall = np.exp(-time / (40 if shape == "slow" else epochs / 5))
    loss, held_out, accuracy = 0.2 + 2 * fall, 0.35 + 1.9 * fall, 0.9 - 0.7 * fall
    if shape == "overfits":
        held_out, accuracy = held_out + 0.8 * (time / epochs) ** 2, accuracy - 0.15 * (time / epochs) ** 2
    elif shape == "less accurate":
        accuracy = accuracy - 0.12
    elif shape == "never learns":
        loss, held_out, accuracy = (np.full(epochs, level) for level in (np.log(10), np.log(10), 0.1))
    elif shape == "ends in NaN":
        loss, held_out = (np.where(time > epochs - 3, np.nan, scores) for scores in (loss, held_out))
    elif shape == "resumed":
        time = np.r_[time[:-3], time[:3]]
    noise = 0.001 if shape == "never learns" else 0.01
    columns = {"train_loss": loss, "val_loss": held_out, "val_accuracy": accuracy}
    log = {"epoch": time, **{name: (each * rng.normal(1, noise, epochs)).round(4) for name, each in columns.items()}}
    rows = np.r_[:4, :epochs] if shape == "restarted" else np.arange(epochs)
    return {name: values[rows].tolist() for name, values in log.items()}


def experiment(case):
    """One or two runs by name, each with the logs of one or three seeds. The last seed of all may be broken."""
    rng = np.random.default_rng(case)
    epochs, seeds = int(rng.integers(8, 30)), int(rng.choice([1, 3]))
    shapes = {name: rng.choice(SHAPES) for name in ("main", "branch")[: rng.integers(1, 3)]}
    runs = {name: [train(rng, shape, epochs) for _ in range(seeds)] for name, shape in shapes.items()}
    name, shape = list(shapes.items())[-1]
    if rng.random() < 0.3 and shape not in ("resumed", "restarted"):
        runs[name][-1] = train(rng, rng.choice(FAULTS), epochs)
    return runs


def rows(log):
    return [dict(zip(log, row, strict=True)) for row in zip(*log.values(), strict=True)]


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0])
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def printed(template):
    return lambda log: "".join(template.format(**row) for row in rows(log))


FORMATS = {
    "a.csv": lambda log: as_csv(rows(log)),
    "keras.csv": lambda log: as_csv(rows(log)).replace("train_loss", "loss"),
    "lists.json": json.dumps,
    "lines.jsonl": lambda log: "".join(json.dumps(row) + "\n" for row in rows(log)),
    "line.log": printed("epoch {epoch} | train loss {train_loss} | val loss {val_loss} | val acc {val_accuracy}\n"),
    "block.log": printed(
        "Epoch {epoch}\n  Train loss: {train_loss}\n  Validation loss: {val_loss}\n  Validation acc: {val_accuracy}\n"
    ),
}
ONE_FILE = {
    "csv": lambda logs: as_csv([{"seed": seed, **row} for seed, log in enumerate(logs) for row in rows(log)]),
    "printed": lambda logs: "".join(f"Seed {seed}\n{FORMATS['line.log'](log)}" for seed, log in enumerate(logs)),
}


def save(runs, folder, format="a.csv"):
    """The folder of each run, and all their files."""
    files = []
    for name, logs in runs.items():
        (folder / format / name).mkdir(parents=True)
        for seed, log in enumerate(logs):
            files.append(folder / format / name / f"seed{seed}-{format}")
            files[-1].write_text(FORMATS[format](log))
    return [folder / format / name for name in runs], files


def as_request(runs):
    def history(logs):
        def series(name):
            return [list(point) for point in zip(*(log[name] for log in logs), strict=True)]

        scores = {"train": series("train_loss"), "validation": series("val_loss")}
        return scores | {
            "steps": logs[0]["epoch"],
            "secondary": {"metric": "acc", "validation": series("val_accuracy")},
        }

    if len(runs) == 1:
        return fitdoctor.History(metric="loss", **history(*runs.values()))
    return fitdoctor.Iterations(metric="loss", runs=[{"name": name, "history": history(runs[name])} for name in runs])


def answer(diagnosis):
    return diagnosis.verdict, sorted(diagnosis.gate.reasons), diagnosis.actions[0].code


def command(*arguments):
    arguments = [*map(str, arguments), "--format", "json", "--isolated"]
    return CliRunner().invoke(build_app(arguments), arguments).stdout


@pytest.mark.parametrize("case", CASES)
def test_folders_files_formats_and_objects(case, tmp_path):
    runs = experiment(case)
    answers = {"request": fitdoctor.diagnose(as_request(runs))}
    for format in FORMATS:
        folders, files = save(runs, tmp_path, format)
        answers[f"files of {format}"] = fitdoctor.diagnose_logs(files)
    for way, paths in (("folders", folders), ("files", files)):
        answers[f"command on {way}"] = fitdoctor.Diagnosis.model_validate_json(command("diagnose", *paths))
    for format, write in ONE_FILE.items():
        answers[f"seeds in one {format}"] = fitdoctor.diagnose_logs({name: write(runs[name]) for name in runs})
    answers["diagnoses"] = fitdoctor.compare_runs([(str(file), fitdoctor.diagnose_log(file)) for file in files])
    assert {way: answer(each) for way, each in answers.items()} == dict.fromkeys(answers, answer(answers["request"]))


@pytest.mark.parametrize("case", [case for case in CASES if len(experiment(case)) == 2])
def test_diagnose_and_compare_find_the_same_drop(case, tmp_path):
    folders, _ = save(experiment(case), tmp_path)
    diagnosis, comparison = fitdoctor.diagnose_logs(folders), fitdoctor.compare_logs(*folders)
    assert ("got_worse" in diagnosis.gate.reasons) == ("got_worse" in comparison.gate.reasons)
    assert diagnosis.runs[-1].difference == comparison.difference


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service"), "--no-worker") as service:
        yield service


def test_over_http(api, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with fitdoctor.Client(api.url) as client:
        for case in CASES:
            runs = experiment(case)
            folders, files = save(runs, tmp_path / str(case))
            remote = client.diagnose(as_request(runs)), client.diagnose_logs(folders), client.diagnose_logs(files)
            assert list(map(answer, remote)) == [answer(fitdoctor.diagnose_logs(files))] * 3


def test_the_cases_hold_every_kind_of_answer():
    answers = [fitdoctor.diagnose(as_request(experiment(case))) for case in CASES]
    reasons = {reason for each in answers for reason in each.gate.reasons}
    assert {"diverged", "no_learning", "overfitting", "got_worse"} <= reasons
    assert sum(each.gate.passed for each in answers) >= len(CASES) / 4
