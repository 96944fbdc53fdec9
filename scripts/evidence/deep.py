"""Convolutional, attention and recurrent networks, and fine-tunes of a pretrained one, trained with PyTorch."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from scripts.evidence.problems import GLYPH_SIDE, Problem, glyphs, letters, sentences
from scripts.evidence.study import Levels, Log, Recipe, Study, grid, habits, log_uniform, network_log

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"
_TOKENS, _LETTERS, _EVALUATED_ROWS = 12, 12, 128


def convolutional(rng: np.random.Generator) -> Study:
    normalized, shifted = rng.random(2) < [0.5, 0.3]
    return _study(rng, glyphs(rng), partial(_convolutional, normalized, shifted), widths=(3, 9))


def attention(rng: np.random.Generator) -> Study:
    return _study(rng, _sequences(rng), partial(_Sequence, True), widths=(6, 16))


def recurrent(rng: np.random.Generator) -> Study:
    return _study(rng, _sequences(rng), partial(_Sequence, False), widths=(6, 24))


def _sequences(rng: np.random.Generator) -> Problem:
    """Text to go on with, or images read row by row."""
    if rng.random() < 0.6:
        return letters(rng, _LETTERS)
    images = glyphs(rng)
    return Problem(images.name, images.inputs[:, 0], images.targets)


def _study(
    rng: np.random.Generator, problem: Problem, build: Callable[[Problem, Recipe], nn.Module], widths: tuple[int, int]
) -> Study:
    rows, adam = int(log_uniform(rng, 128, 640)), rng.random() < 0.8
    recipe = Recipe(
        rows=rows,
        held_out=200,
        batch=32,
        epochs=max(int(log_uniform(rng, 110, 300) * 32 / rows), 8),
        width=2 * round(log_uniform(rng, *widths) / 2),
        depth=int(rng.integers(1, 3)),
        adam=adam,
        rate=log_uniform(rng, 7e-4, 8e-3) * (1 if adam else 8),
        **habits(rng, constant=0.55),
    )
    cells = grid(rng, rates=3, capacities=2, extras=1, scheduled=recipe.schedule != "constant")
    return Study(
        problem.name, "log_loss", recipe.schedule, partial(_train, problem.shuffled(rng), recipe, build), cells
    )


def fine_tune(rng: np.random.Generator) -> Study:
    """The pretrained model's last layer and a new head are trained. Its width cannot be changed."""
    texts = sentences(rng).shuffled(rng)
    recipe = Recipe(
        rows=int(rng.choice([96, 128, 192])),
        held_out=128,
        batch=16,
        epochs=int(rng.integers(4, 8)),
        width=0,
        depth=1,
        adam=True,
        rate=log_uniform(rng, 3e-5, 3e-4),
        **habits(rng, constant=0.3) | {"dropout": 0.1, "evaluations": int(rng.integers(2, 4))},
    )
    used = recipe.held_out + 2 * recipe.rows
    problem = Problem(texts.name, _below_the_last_layer(list(texts.inputs[:used])), texts.targets[:used])
    cells = grid(rng, rates=3, capacities=1, extras=1, scheduled=recipe.schedule != "constant")
    return Study(problem.name, "log_loss", recipe.schedule, partial(_train, problem, recipe, _Tuned), cells)


@cache
def _pretrained() -> tuple[nn.Module, Callable]:
    return AutoModel.from_pretrained(PRETRAINED).eval(), AutoTokenizer.from_pretrained(PRETRAINED)


def _below_the_last_layer(texts: list[str]) -> np.ndarray:
    """Each token's state, and in a last column whether it is a token at all."""
    model, tokenizer = _pretrained()
    tokens = tokenizer(texts, padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt")
    with torch.no_grad():
        states = model(**tokens, output_hidden_states=True).hidden_states[-2]
    return torch.cat([states, tokens["attention_mask"][..., None]], dim=-1).numpy()


class _Tuned(nn.Module):
    """Only the first token is classified, so the layer is worked out for that one alone."""

    def __init__(self, problem: Problem, recipe: Recipe) -> None:
        super().__init__()
        model, _ = _pretrained()
        self.layer, self.heads = deepcopy(model.encoder.layer[-1]), model.config.num_attention_heads
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(model.config.hidden_size, problem.classes))
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.dropout

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states, present, attend = inputs[..., :-1], inputs[:, None, None, :, -1] > 0, self.layer.attention.self
        parts = attend.query(states[:, :1]), attend.key(states), attend.value(states)
        heads = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(*heads, attn_mask=present).flatten(1)
        first = self.layer.attention.output(mixed, states[:, 0])
        return self.head(self.layer.output(self.layer.intermediate(first), first))


class _Shift(nn.Module):
    """Augmentation: moves each training batch by up to a pixel."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images.roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3)) if self.training else images


def _convolutional(normalized: bool, shifted: bool, problem: Problem, recipe: Recipe) -> nn.Module:
    width, layers = recipe.width, [_Shift()] * int(shifted)
    for inputs, outputs in ((1, width), (width, 2 * width)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), *[nn.BatchNorm2d(outputs)] * int(normalized), nn.ReLU()]
    head = nn.Linear(2 * width * (GLYPH_SIDE // 4) ** 2, problem.classes)
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(recipe.dropout), head)


class _Sequence(nn.Module):
    """A causal transformer or an LSTM. It names the next letter at each place, or an image's class at its last row."""

    def __init__(self, attends: bool, problem: Problem, recipe: Recipe) -> None:
        super().__init__()
        width, length = recipe.width, problem.inputs.shape[1]
        self.is_text, self.attends = problem.inputs.ndim == 2, attends
        self.embed = nn.Embedding(problem.classes, width) if self.is_text else nn.Linear(GLYPH_SIDE, width)
        self.places = nn.Parameter(0.1 * torch.randn(length, width))
        self.mask = nn.Transformer.generate_square_subsequent_mask(length)
        if attends:
            self.body = nn.TransformerEncoderLayer(
                width, 2, 2 * width, recipe.dropout, batch_first=True, norm_first=True
            )
        else:
            self.body = nn.LSTM(width, width, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0 if attends else recipe.dropout), nn.Linear(width, problem.classes))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states = self.embed(inputs) + self.places
        states = self.body(states, self.mask, is_causal=True) if self.attends else self.body(states)[0]
        return self.head(states if self.is_text else states[:, -1])


def _train(problem: Problem, first: Recipe, build: Callable[[Problem, Recipe], nn.Module], levels: Levels) -> Log:
    recipe = first.at(levels)
    torch.manual_seed(recipe.seed)
    network, inputs, targets = build(problem, recipe), torch.tensor(problem.inputs), torch.tensor(problem.targets)
    if recipe.adam:
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    else:
        optimizer = torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=recipe.weight_decay / 100)

    def score(rows: np.ndarray | slice) -> tuple[torch.Tensor, torch.Tensor]:
        logits, labels = network(inputs[rows]).flatten(end_dim=-2), targets[rows].flatten()
        return nn.functional.cross_entropy(logits, labels), (logits.argmax(-1) != labels).float().mean()

    batches, rates, stops = recipe.batches()
    evaluated = slice(recipe.held_out, recipe.held_out + min(recipe.rows, _EVALUATED_ROWS))
    by_step, by_stop = [], []
    for step, (rows, rate) in enumerate(zip(batches, rates.tolist(), strict=True), start=1):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss, wrong = score(rows)
        loss.backward()
        optimizer.step()
        by_step.append((loss.item(), wrong.item()))
        if step in stops:
            network.eval()
            with torch.no_grad():
                held_out = score(slice(recipe.held_out))
                by_stop.append([held_out, score(evaluated) if recipe.train_log == "evaluated" else held_out])
            network.train()
    return network_log(recipe, np.array(by_step), np.array(by_stop), is_class=True)
