import json
import sys

import pytest

from fitdoctor import FileOptions, InputError
from fitdoctor.readers import log_bytes, read_log
from fitdoctor.readers.zips import pack

CSV = "epoch,train_loss,val_loss\n0,0.9,1.0\n1,0.7,0.8\n2,0.6,0.7\n"
HISTORY = [{"step": n, "epoch": n / 20, "loss": 9 / n, "grad_norm": 1.5} for n in (10, 20, 30)]
STATE = {"log_history": HISTORY, "max_steps": 60, "global_step": 30}
CRASH = 'Traceback (most recent call last):\n  File "t.py", line 3, in <module>\nRuntimeError: CUDA out of memory\n'


def read(log):
    return read_log(log_bytes(log, FileOptions()), FileOptions())[-1]


def said(log):
    return {event.kind: event.value for event in log.events}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))
    return folder


def card(epochs, steps=(100, 200, 300), per_epoch=100):
    rows = "".join(f"| {90 / step:.4f} | {step / per_epoch:.2f} | {step} | {99 / step:.4f} |\n" for step in steps)
    return (
        "This model is a fine-tuned version of [lab/encoder]() on reviews.\n\n"
        f"The following hyperparameters were used during training:\n- learning_rate: 2e-05\n- num_epochs: {epochs}\n\n"
        f"### Training results\n\n| Training Loss | Epoch | Step | Validation Loss |\n|:-:|:-:|:-:|:-:|\n{rows}"
    )


def test_a_card_gives_its_settings():
    log = read(card(3))
    assert log.settings == {"learning_rate": 2e-5, "num_epochs": 3, "base_model": "encoder"}
    assert log.signals["epoch"].values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "ending"),
    [(card(3), "finished"), (card(4), "stopped_early"), (card(3, per_epoch=120), "finished")],
)
def test_a_card_is_written_after_training(text, ending):
    assert said(read(text)).keys() == {"plan", ending}


@pytest.mark.parametrize("named", ["", "out/trainer_state.json"])
def test_only_a_summary_of_the_files_beside_a_log_is_sent(tmp_path, named):
    adapter = {"peft_type": "LORA", "r": 8, "base_model_name_or_path": "/home/ada/tiny", "fan_in_fan_out": False}
    config = {"_name_or_path": "", "transformers_version": "5", "n_head": 2}
    files = {"out/trainer_state.json": STATE, "out/checkpoint-30/adapter_config.json": adapter}
    files |= {"out/config.json": config, "args.yaml": "lr: 2e-4\nwidth: 8\ndata: /home/ada/x\napi_key: 1234\n"}
    path = write(tmp_path, files) / named
    assert b"ada" not in log_bytes(path, FileOptions())
    assert read(path).settings == {
        "peft_type": "LORA",
        "r": 8,
        "base_model_name_or_path": "tiny",
        "lr": 2e-4,
        "width": 8,
    }


def test_an_uploaded_archive_is_read_as_its_folder():
    files = {"a/metrics.csv": CSV, "a/hparams.yaml": "epochs: 3\nnet: !!python/object:a.B {}\n", "b/args.yaml": "lr: 1"}
    log = read(pack({name: text.encode() for name, text in files.items()}))
    assert log.settings == {"epochs": 3}
    assert said(log) == {"plan": 2, "finished": None}


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("model: yolov8n.pt\npretrained: true\noptimizer: auto", {"base_model": "yolov8n.pt", "optimizer": "auto"}),
        ("model: yolov8n.yaml\npretrained: true\noptimizer: SGD", {"optimizer": "SGD", "lr0": 0.01}),
    ],
)
def test_ultralytics_settings_are_those_that_it_uses(tmp_path, text, settings):
    write(tmp_path, {"results.csv": CSV, "args.yaml": f"{text}\nlr0: 0.01\nimgsz: 640\n"})
    assert read(tmp_path).settings == settings | {"imgsz": 640}


def test_trackers_settings(tmp_path):
    points = "".join(f"170000000000{n} 0.{9 - n} {n}\n" for n in range(3))
    write(
        tmp_path / "m", {"meta.yaml": "run_id: a\n", "metrics/val_loss": points, "params/lr": "1e-3", "params/o": "x"}
    )
    write(tmp_path / "w", {"log.csv": CSV, "config.yaml": "_wandb:\n  value: {t: 1}\nlr:\n  value: 0.001\n"})
    assert read(tmp_path / "m").settings == read(tmp_path / "w").settings == {"lr": 0.001}


ALIASES = "k0: &k0 {}\n" + "".join(
    f"k{n}: &k{n} {{{', '.join(f'x{m}: *k{n - 1}' for m in range(40))}}}\n" for n in range(1, 9)
)


@pytest.mark.parametrize("text", ["lr: [", "- 1", "a: &a {b: *a}", "[" * 5000, "\0", ALIASES], ids=range(6))
def test_bad_yaml_does_not_stop_the_log(tmp_path, text):
    log = read(write(tmp_path, {"log.csv": CSV, "config.yaml": text}))
    assert not log.settings
    assert ("config.yaml" in str(log.repairs)) == (text != ALIASES)


def test_without_pyyaml_a_repair_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert "pyyaml" in str(read(write(tmp_path, {"log.csv": CSV, "hparams.yaml": "lr: 1"})).repairs)


@pytest.mark.parametrize("end", ["", CRASH])
def test_a_crash_beside_a_trainers_state(tmp_path, end):
    printed = "".join(f"{row}\n" for row in HISTORY)
    log = read(write(tmp_path, {"checkpoint-30/trainer_state.json": STATE, "train.log": printed + end}))
    assert log.format == "huggingface"
    assert ("crashed" in said(log)) == bool(end)


@pytest.mark.parametrize("stops", [False, True])
def test_a_trainer_that_was_stopped(stops):
    state = STATE | {"stateful_callbacks": {"TrainerControl": {"args": {"should_training_stop": stops}}}}
    assert ("stopped_early" in said(read(json.dumps(state)))) == stops


@pytest.mark.parametrize(
    ("total", "end", "ending"),
    [(9, "", []), (3, "", ["finished"]), (9, "Epoch 3: early stopping\n", ["stopped_early"])],
)
def test_a_printed_plan(total, end, ending):
    lines = "".join(f"Epoch {n}/{total} - loss: 0.{9 - n} - val_loss: 0.{9 - n}5\n" for n in (1, 2, 3))
    log = read(f"Namespace(lr=0.01, data='/home/ada', amp=True)\n{lines}{end}")
    assert said(log) == {"plan": total} | dict.fromkeys(ending)
    assert log.settings == {"lr": 0.01, "amp": True}


@pytest.mark.parametrize("show", [float, "{:.4g}".format])
def test_printed_signals_are_those_of_the_state(show):
    names = ("grad_norm", "reward", "reward_std", "kl", "entropy", "rewards/margins", "rewards/accuracies")
    rows = [
        {"loss": 1 / n, **dict.fromkeys(names, (n - 1) / 4), "logps/chosen": -50.5 * n, "epoch": n / 4}
        for n in (1, 2, 4)
    ]
    printed = read("".join(f"{ {name: show(value) for name, value in row.items()} }\n" for row in rows))
    saved = read(json.dumps({"log_history": [row | {"step": 8 * row["epoch"]} for row in rows]}))
    assert len(saved.signals) == len(names) + 2
    assert {n: s.values.tolist() for n, s in printed.signals.items()} == {
        n: s.values.tolist() for n, s in saved.signals.items()
    }


def test_each_step_of_a_bar_is_a_point():
    log = read(
        "".join(f"steps:  10%|█    | {n}/90 [00:10<01:00, 2.0it/s, loss=0.{9 - n}]\r" for n in (1, 2, 2, 3, 4)) + "\n"
    )
    assert log.series[0].steps.tolist() == [1, 2, 3, 4]
    assert said(log) == {"plan": 90}


def test_one_pair_of_scores():
    pair = "Train accuracy: 0.97\nTest accuracy: 0.91\n"
    log = read(f"LGBMClassifier(num_leaves=8)\n{pair}")
    assert (log.kind, log.family, len(log.series)) == ("metrics", "gradient_boosting", 2)
    with pytest.raises(InputError):
        read(pair + pair.replace("9", "8"))
