"""Runs TRL's trainers on a tiny language model, and saves their trainer_state.json in tests/readers/logs/trl.

    pip install torch transformers trl
    python tests/readers/make_post_training.py [NAME ...]

A name is a key of RUNS, and says what was done to the run. All of them take about two minutes on one core.
"""

import copy
import dataclasses
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch
import trl
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
from trl.experimental import orpo

LOGS = Path(__file__).resolve().parent / "logs" / "trl"
WORDS = [f"w{index}" for index in range(40)]
LIKED = set(WORDS[:10])
# Series that nothing reads, and that would double the size of the files.
DROPPED = ("clip_ratio/", "logits/", "completions/m", "step_time", "_per_second", "runtime", "flos")


@cache
def tokenizer():
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate([*WORDS, "<pad>", "<end>"])}, "<pad>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")


@cache
def chain(dialect):
    """The chance of each word after each other. A dialect shares half of it with the pretraining text."""
    own = np.random.default_rng(dialect).dirichlet(np.full(len(WORDS), 0.1), len(WORDS))
    return (own + chain(0)) / 2 if dialect else own


def text(random, dialect=0):
    words = [random.integers(len(WORDS))]
    for _ in range(random.integers(6, 12)):
        words.append(random.choice(len(WORDS), p=chain(dialect)[words[-1]]))
    return [WORDS[word] for word in words]


@cache
def pretrained():
    set_seed(0)
    ids = {"pad_token_id": tokenizer().pad_token_id, "eos_token_id": tokenizer().eos_token_id, "bos_token_id": None}
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer()), **sizes, **ids))
    optimizer, random = torch.optim.AdamW(model.parameters(), 3e-3), np.random.default_rng(0)
    for _ in range(200):
        batch = tokenizer()([" ".join([*text(random), "<end>"]) for _ in range(32)], padding=True, return_tensors="pt")
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        model(batch.input_ids, batch.attention_mask, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model


def train(trainer, config, row, *, rows=2000, evaluate=False, frozen=False, extra=(), **settings):
    model, random = copy.deepcopy(pretrained()), np.random.default_rng(1)
    if frozen:
        # Only a weight that the loss never uses is trainable, as with an adapter on the wrong modules.
        model.requires_grad_(False).enable_input_require_grads()
        model.unused = torch.nn.Parameter(torch.zeros(1))
    training, held_out = (Dataset.from_list([row(random) for _ in range(count)]) for count in (rows, 64))
    set_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        # TRL loads its reference model again from where the policy came from.
        pretrained().save_pretrained(folder)
        model.config._name_or_path = folder
        usual = {"per_device_train_batch_size": 16, "per_device_eval_batch_size": 32, "logging_steps": 4}
        usual |= {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "disable_tqdm": True}
        usual |= {"save_strategy": "no", "eval_strategy": "steps" if evaluate else "no", "eval_steps": 20}
        run = trainer(
            model=model,
            args=config(folder, report_to="none", **usual | settings),
            train_dataset=training,
            eval_dataset=held_out if evaluate else None,
            processing_class=tokenizer(),
            **dict(extra),
        )
        run.train()
    return dataclasses.asdict(run.state)


def sft(rate, masked=False, **settings):
    def row(random):
        return {"text": " ".join(text(random, 1)) + " "}

    def mask_all(examples):
        batch = trl.trainer.sft_trainer.DataCollatorForLanguageModeling(tokenizer().pad_token_id)(examples)
        return {**batch, "labels": torch.full_like(batch["labels"], -100)}

    extra = {"data_collator": mask_all} if masked else {}
    return train(trl.SFTTrainer, trl.SFTConfig, row, extra=extra, learning_rate=rate, **{"max_steps": 120} | settings)


def liked_share(words):
    return sum(word in LIKED for word in words) / max(len(words), 1)


def pair(random):
    """The answer with more of the liked words is chosen, by a judge who sometimes errs."""
    answers = [text(random), text(random)]
    rejected, chosen = sorted(answers, key=lambda words: liked_share(words) + random.normal(0, 0.05))
    return {
        "prompt": f"{random.choice(WORDS)} ",
        "chosen": " ".join(chosen) + " ",
        "rejected": " ".join(rejected) + " ",
    }


def random_pair(random):
    return {**pair(random), "chosen": " ".join(text(random)) + " ", "rejected": " ".join(text(random)) + " "}


def preference(rate, trainer=trl.DPOTrainer, config=trl.DPOConfig, row=pair, **settings):
    return train(trainer, config, row, learning_rate=rate, **{"max_steps": 120} | settings)


def liked(completions, **_):
    return [liked_share(completion.split()) for completion in completions]


def liked_and_ended(completions, completion_ids, **_):
    ended = [ids[-1] == tokenizer().eos_token_id for ids in completion_ids]
    return (np.array(liked(completions)) * ended).tolist()


def varied(completion_ids, **_):
    """The pretrained model is good at this, and a wrecked one is not."""
    return [len(set(ids)) * (ids[-1] == tokenizer().eos_token_id) - 5.0 for ids in completion_ids]


def constant(completions, **_):
    return [0.0] * len(completions)


def unrelated(completions, **_):
    return torch.rand(len(completions)).tolist()


def right_word(completions, prompts, **_):
    """Each prompt has its own answer, so one answer to all is right a quarter of the time."""
    answers = [WORDS[WORDS.index(prompt) % 4] for prompt in prompts]
    return [float(completion.split()[:1] == [answer]) for completion, answer in zip(completions, answers, strict=True)]


def reward(rate, score=liked, trainer=trl.GRPOTrainer, config=trl.GRPOConfig, **settings):
    def row(random):
        return {"prompt": str(random.choice(WORDS))}

    usual = {"max_steps": 120, "max_completion_length": 14, "num_generations": 8, "per_device_train_batch_size": 32}
    return train(trainer, config, row, extra={"reward_funcs": score}, learning_rate=rate, **usual | settings)


RUNS = {
    "sft-four-epochs": lambda: sft(2e-3, rows=480, evaluate=True, logging_steps=5),
    "sft-training-only": lambda: sft(1e-3),
    "sft-labels-masked": lambda: sft(1e-3, masked=True),
    "sft-frozen": lambda: sft(1e-3, frozen=True, evaluate=True),
    "sft-huge-rate": lambda: sft(1.0, evaluate=True, warmup_steps=20),
    "dpo-usual-rate": lambda: preference(3e-4, evaluate=True),
    "dpo-small-rate": lambda: preference(1e-5),
    "dpo-six-epochs": lambda: preference(1e-3, rows=320, beta=0.5),
    "dpo-random-labels": lambda: preference(1e-5, row=random_pair),
    "dpo-frozen": lambda: preference(3e-4, frozen=True),
    "dpo-huge-rate": lambda: preference(3e-2, evaluate=True),
    "kto-usual-rate": lambda: preference(3e-4, trl.KTOTrainer, trl.KTOConfig),
    "orpo-usual-rate": lambda: preference(3e-4, orpo.ORPOTrainer, orpo.ORPOConfig, remove_unused_columns=False),
    "grpo-usual-rate": lambda: reward(2e-4, beta=0.04, evaluate=True),
    "grpo-until-solved": lambda: reward(3e-3, liked_and_ended),
    "orpo-frozen": lambda: preference(
        3e-4, orpo.ORPOTrainer, orpo.ORPOConfig, remove_unused_columns=False, frozen=True
    ),
    "rloo-usual-rate": lambda: reward(2e-4, liked, trl.RLOOTrainer, trl.RLOOConfig, max_steps=60),
    "grpo-constant-reward": lambda: reward(2e-4, constant, max_steps=60),
    "grpo-unrelated-reward": lambda: reward(
        1e-4, unrelated, max_steps=400, logging_steps=10, per_device_train_batch_size=16
    ),
    "grpo-rate-climbs-too-high": lambda: reward(0.2, varied, warmup_steps=100),
    "grpo-huge-rate": lambda: reward(3e-2, right_word),
    "grpo-short-limit": lambda: reward(2e-4, max_completion_length=3, mask_truncated_completions=True, max_steps=60),
}


def save(name, state):
    def short(entry):
        kept = {key: value for key, value in entry.items() if not any(part in key for part in DROPPED)}
        return {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in kept.items()}

    state["log_history"] = [short(entry) for entry in state["log_history"]]
    LOGS.mkdir(exist_ok=True)
    (LOGS / f"{name}.json").write_text(json.dumps(state, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or RUNS:
        save(name, RUNS[name]())
