"""Fit the forecasts for language models, and print their record: python -m scripts.fit_language DATA_FOLDER

Reads language_schedules and language_rates (.jsonl.gz), which docs/accuracy.md describes.
"""

import json
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from fitdoctor.forecast import language
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from scripts.data import read_rows

# Three sizes of one model under a few schedules vary less than people's runs do.
WIDENING = 1.25
# People tune the rate before a long run. This many times the best rate, either way, is as far off as they start.
TUNED = 4


def multiples(runs: list[dict], schedule: str, share: float) -> list[float]:
    """What each run really gained after this share, over its gain on a straight line."""
    found = []
    for run in runs:
        steps, losses, rates = (np.array(run[name]) for name in ("steps", "validation", "learning_rate"))
        seen = steps <= share * steps[-1]
        is_known = schedule != "unknown"
        # Nearly every real run decays its rate, and none drops it in one step halfway.
        is_usual = not run["schedule"].startswith("wsdcon") and (is_known or not run["schedule"].startswith("constant"))
        if is_usual and seen.sum() > 2 and (not is_known or language.schedule_of(rates[seen]) == schedule):
            gain = losses[seen].min() - losses.min()
            found.append(gain / language.straight_gain(steps[seen], losses[seen], steps[-1]))
    return found


def quantiles(runs: list[dict], schedule: str) -> list[list[float]]:
    rows = []
    for share in language.SHARES:
        own = multiples(runs, schedule, share) or multiples(runs, "unknown", share)
        least = min(own + (multiples(runs, "level", share) if schedule == "unknown" else []))
        rows.append([max(own) * WIDENING, np.median(own), least / WIDENING])
    return np.round(rows, 3).T.tolist()


def rate_changes(runs: list[dict], factor: float) -> np.ndarray:
    lines = defaultdict(list)
    for run in runs:
        lines[run["parameters"], run["tokens"], run["batch_size"]].append((np.log(run["learning_rate"]), run["loss"]))
    ratios = []
    for rates, losses in (np.array(sorted(line)).T for line in lines.values()):
        later = rates + np.log(factor)
        counts = (
            (rates[0] - 0.1 < later) & (later < rates[-1] + 0.1) & (abs(rates - rates[losses.argmin()]) < np.log(TUNED))
        )
        ratios += list((np.interp(later, rates, losses) / losses)[counts])
    return np.array(ratios)


def token_changes(runs: list[dict]) -> np.ndarray:
    """Between the best runs of one model at two lengths, brought to one doubling."""
    best = defaultdict(lambda: np.inf)
    for run in runs:
        best[run["tokens"], run["parameters"]] = min(best[run["tokens"], run["parameters"]], run["loss"])
    pairs = ((old, new) for old, new in product(best, best) if old[1] == new[1] and 1.5 < new[0] / old[0] < 6)
    return np.array([(best[new] / best[old]) ** (1 / np.log2(new[0] / old[0])) for old, new in pairs])


def outlook(ratios: np.ndarray) -> list[float]:
    gains = (1 - ratios).clip(-1, 1)
    shares = [((gains >= HELPFUL_SHARE).sum() + 0.5) / (len(gains) + 1), np.mean(gains < -HELPFUL_SHARE)]
    return np.round([*np.quantile(ratios, [0.5, 0.05, 0.95]), *shares, gains.mean()], 4).tolist()


def main(folder: Path) -> None:
    curves, finals = (read_rows(folder / f"language_{name}.jsonl.gz") for name in ("schedules", "rates"))
    ratios = {
        "raise_learning_rate": rate_changes(finals, 3),
        "lower_learning_rate": rate_changes(finals, 1 / 3),
        "train_longer": token_changes(finals),
    }
    fitted = {
        "multiples": {schedule: quantiles(curves, schedule) for schedule in ("unknown", "level", "decaying")},
        "changes": {action: outlook(each) for action, each in ratios.items()},
    }
    Path(language.__file__).with_name(language.FITTED_FILE).write_text(json.dumps(fitted) + "\n")
    for action, each in ratios.items():
        print(f"{action}: {len(each)} pairs; median, 5% and 95%, helps, hurts, mean gain:", fitted["changes"][action])
    misses = []
    for size in {run["parameters"] for run in curves}:
        own, rest = ([run for run in curves if (run["parameters"] == size) == is_own] for is_own in (True, False))
        misses += list(abs(np.median(multiples(rest, "unknown", 0.5)) / np.array(multiples(own, "unknown", 0.5)) - 1))
    print(f"From halfway, with each size left out, the miss is {np.mean(misses):.2f} of that of assuming no change.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
