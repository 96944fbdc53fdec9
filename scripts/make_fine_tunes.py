"""Fine-tune pretrained models over grids of rate and length, as evidence for the advice on a fine-tune.

    pip install torch transformers peft scikit-learn
    python -m scripts.make_fine_tunes DATA_FOLDER [STUDY ...]

A study is one model and task, tuned whole or with LoRA at seven rates for three lengths.
The texts are docstrings, comments and messages of installed libraries, and licences.
Studies that are done are skipped.
"""

import ast
import copy
import gzip
import json
import math
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peft
import torch
import transformers
from sklearn.datasets import load_digits, load_sample_images

from scripts.data import read_rows

LIBRARIES = ("numpy", "scipy", "sklearn", "pandas", "torch", "sympy")
ERRORS = ("ValueError", "TypeError", "NotImplementedError", "RuntimeError")
MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "marco": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "distilgpt2": "distilbert/distilgpt2",
    "resnet": "microsoft/resnet-50",
}
TOKENS, HELD_OUT = 14, 192


class Study(NamedTuple):
    model: str
    task: str
    method: str
    rows: int
    lowest_rate: float
    batch_size: int = 16
    epochs: tuple[int, ...] = (2, 4, 8)
    schedule: str = "linear"
    warmup: float = 0.0
    evaluations: int = 2
    """In each epoch."""

    @property
    def name(self) -> str:
        return "/".join(map(str, self[:4]))


STUDIES = [
    Study("minilm", "library", "full", 192, 4e-6),
    Study("distilgpt2", "docstrings", "lora", 96, 2e-5, warmup=0.1),
    Study("minilm", "error", "lora", 192, 4e-5, warmup=0.1),
    Study("resnet", "digits", "full", 96, 3e-6, epochs=(1, 2, 4), evaluations=1),
    Study("distilgpt2", "messages", "lora", 64, 4e-5, batch_size=8, epochs=(1, 2, 4), schedule="cosine"),
    Study("minilm", "library", "lora", 320, 2e-5),
    Study("marco", "error", "full", 128, 3e-6, batch_size=8, epochs=(1, 2, 4), warmup=0.1, evaluations=1),
    Study("distilgpt2", "comments", "full", 64, 2e-6, epochs=(1, 2, 4)),
    Study("minilm", "kind", "full", 256, 2e-6, schedule="cosine", warmup=0.1),
    Study("distilgpt2", "comments", "lora", 128, 3e-5, epochs=(2, 4, 8), warmup=0.06),
    Study("minilm", "kind", "lora", 128, 6e-5, batch_size=8, evaluations=1),
    Study("distilbert", "library", "lora", 96, 3e-5, epochs=(1, 2, 4)),
    Study("minilm", "error", "full", 384, 3e-6, epochs=(1, 2, 4), warmup=0.06),
    Study("resnet", "patches", "full", 64, 1e-5, epochs=(1, 2, 4)),
    Study("distilgpt2", "licences", "lora", 96, 1e-4, batch_size=8, epochs=(1, 2, 4), warmup=0.1),
    Study("minilm", "origin", "lora", 256, 3e-5, warmup=0.06),
    Study("minilm", "origin", "full", 96, 1e-5, batch_size=8, warmup=0.1),
    Study("distilgpt2", "docstrings", "full", 48, 4e-6, batch_size=8, epochs=(1, 2, 4), warmup=0.1, evaluations=1),
    Study("marco", "kind", "lora", 192, 3e-5, warmup=0.1),
    Study("distilgpt2", "messages", "lora", 128, 1e-4, batch_size=8, epochs=(1, 2, 4), warmup=0.05),
    Study("marco", "library", "full", 160, 3e-6, warmup=0.05),
]


@cache
def sources() -> list[tuple[str, str, str]]:
    """Each text with its kind and its library."""
    found = []
    for library in LIBRARIES:
        files = sorted(Path(find_spec(library).origin).parent.rglob("*.py"))
        files = [file for file in files if "test" not in str(file)]
        for file in files[:: max(len(files) // 90, 1)]:
            found += [(text, kind, library) for text, kind in _texts_in(file.read_text(errors="replace"))]
    distinct = {" ".join(text.split()): rest for text, *rest in found if len(text.split()) > 6}
    return [(text, *rest) for text, rest in distinct.items()]


def _texts_in(code: str) -> Iterator[tuple[str, str]]:
    yield from ((line.strip()[2:], "comments") for line in code.splitlines() if line.strip().startswith("# "))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.FunctionDef) and (text := ast.get_docstring(node)):
            yield text.split("\n\n")[0], "docstrings"
        elif isinstance(node, ast.Raise) and isinstance(call := node.exc, ast.Call):
            texts = [each.value for each in call.args[:1] if isinstance(getattr(each, "value", None), str)]
            yield from ((text, getattr(call.func, "id", "")) for text in texts)


def _texts(task: str) -> list[tuple[str, int]]:
    if task == "library":
        return [(text, LIBRARIES.index(library)) for text, kind, library in sources() if kind == "docstrings"]
    if task in ("error", "messages"):
        return [(text, ERRORS.index(kind)) for text, kind, _ in sources() if kind in ERRORS]
    if task == "origin":
        return [(text, LIBRARIES.index(library)) for text, kind, library in sources() if kind == "comments"]
    if task == "licences":
        licences = " ".join(file.read_text() for file in sorted(Path("/usr/share/common-licenses").iterdir()))
        return [(text, 0) for text in dict.fromkeys(" ".join(licences.split()).split(". ")) if len(text.split()) > 9]
    if task == "kind":
        return [(text, int(kind == "comments")) for text, kind, _ in sources() if kind in ("comments", "docstrings")]
    return [(text, 0) for text, kind, _ in sources() if kind == task]


def _images(task: str, count: int) -> dict[str, torch.Tensor]:
    if task == "digits":
        pixels, labels = load_digits(return_X_y=True)
        images = torch.tensor(pixels[:count] / 8 - 1).float().view(-1, 1, 8, 8).expand(-1, 3, -1, -1)
    else:
        # Which half of which photograph a patch comes from.
        photos, corners = load_sample_images().images, np.random.default_rng(0).integers(0, [2, 390, 600], (count, 3))
        patches = [photos[photo][top : top + 32, left : left + 32] for photo, top, left in corners]
        images = torch.tensor(np.array(patches) / 64 - 2).float().permute(0, 3, 1, 2)
        labels = 2 * corners[:, 0] + (corners[:, 2] > 300)
    return {"pixel_values": torch.nn.functional.interpolate(images, size=32), "labels": torch.tensor(labels[:count])}


def prepare(study: Study) -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    name, count = MODELS[study.model], study.rows + HELD_OUT
    if study.model == "resnet":
        data = _images(study.task, count)
        head = {"num_labels": int(data["labels"].max()) + 1, "ignore_mismatched_sizes": True}
        return transformers.AutoModelForImageClassification.from_pretrained(name, **head), data
    every = _texts(study.task)
    texts, labels = zip(*(every[i] for i in np.random.default_rng(0).permutation(len(every))[:count]), strict=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    tokens = tokenizer(list(texts), max_length=TOKENS, truncation=True, padding=True, return_tensors="pt")
    is_next_token = study.model == "distilgpt2"
    if is_next_token:
        model = transformers.AutoModelForCausalLM.from_pretrained(name)
    else:
        head = {"num_labels": max(labels) + 1, "ignore_mismatched_sizes": True}
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, **head)
    # Most of the time would go to words that never occur, so only those and the commonest are kept.
    kept = torch.cat([tokens.input_ids.flatten(), torch.arange(1_500 if is_next_token else 1)]).unique()
    weights = model.get_input_embeddings().weight.data[kept].clone()
    model.resize_token_embeddings(len(kept)).weight.data.copy_(weights)
    ids, mask = torch.searchsorted(kept, tokens.input_ids), tokens.attention_mask
    targets = ids.masked_fill(mask == 0, -100) if is_next_token else torch.tensor(labels)
    return model, {"input_ids": ids, "attention_mask": mask, "labels": targets}


def fine_tune(study: Study, start: torch.nn.Module, data: dict[str, torch.Tensor], rate: float, epochs: int) -> dict:
    torch.manual_seed(0)
    model, is_next_token = copy.deepcopy(start), data["labels"].ndim > 1
    if study.method == "lora":
        task = "CAUSAL_LM" if is_next_token else "SEQ_CLS"
        names = {"distilbert": ["q_lin", "v_lin"]}.get(study.model)
        config = peft.LoraConfig(task_type=task, r=8, lora_alpha=16, target_modules=names, fan_in_fan_out=is_next_token)
        model = peft.get_peft_model(model, config)
        for weight in model.parameters():
            weight.data = weight.data if weight.requires_grad else weight.data.bfloat16()
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, weight_decay=0, fused=True)
    per_epoch = study.rows // study.batch_size
    steps = epochs * per_epoch
    schedule = transformers.get_scheduler(study.schedule, optimizer, math.ceil(study.warmup * steps), steps)
    log: dict[str, list] = {name: [] for name in ("steps", "train", "validation", "learning_rate", "accuracy")}
    batches, losses = torch.cat([torch.randperm(study.rows) for _ in range(epochs)]).split(study.batch_size), []
    for step, rows in enumerate(batches, 1):
        with torch.autocast("cpu", torch.bfloat16):
            # Batch norm keeps its pretrained statistics, as is usual on so few images.
            loss = model.train(study.model != "resnet")(**{name: column[rows] for name, column in data.items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step(), schedule.step(), optimizer.zero_grad()
        losses.append(loss.item())
        if step % (per_epoch // study.evaluations) == 0:
            held_out = {
                name: column[study.rows :][: HELD_OUT // (1 + 2 * is_next_token)] for name, column in data.items()
            }
            with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
                scored = model.eval()(**held_out)
            right = 0 if is_next_token else (scored.logits.argmax(-1) == held_out["labels"]).float().mean()
            for name, value in zip(
                log, (step, np.mean(losses), scored.loss, schedule.get_last_lr()[0], right), strict=True
            ):
                log[name].append(float(f"{float(value):.5g}") if math.isfinite(value) else None)
            losses = []
    return {name: series for name, series in log.items() if name != "accuracy" or not is_next_token}


def main(folder: Path, names: list[str]) -> None:
    file = folder / "own_fine_tunes.jsonl.gz"
    done = {run["study"] for run in read_rows(file)} if file.exists() else set()
    for study in STUDIES:
        if study.name in done or (names and study.name not in names):
            continue
        started, (model, data) = time.time(), prepare(study)
        runs = [
            {"study": study.name, **study._asdict(), "rate": rate, "epochs": epochs}
            | fine_tune(study, model, data, rate, epochs)
            for rate in (float(f"{study.lowest_rate * 3**power:.2g}") for power in range(7))
            for epochs in study.epochs
        ]
        with gzip.open(file, "at") as stream:
            stream.writelines(json.dumps(run) + "\n" for run in runs)
        print(study.name, f"{time.time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    main(Path(sys.argv[1]), sys.argv[2:])
