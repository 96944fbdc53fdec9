"""How often a noisy history is said to have turned up: python -m benchmarks.trends"""

import numpy as np
from scipy.signal import lfilter

from fitdoctor.runs.experiment import experiment_of
from fitdoctor.schemas.observations import History

LENGTHS, RUNS, NOISE = (8, 20, 40, 150), 4_000, 0.05
RANDOM = np.random.default_rng(0)
# What is added to a plateau of 0.5 by the end, and the noise.
CASES = {
    "Plateau, independent noise": (0, RANDOM.standard_normal),
    "Plateau, heavy-tailed noise (t, 3 degrees)": (0, lambda count: RANDOM.standard_t(3, count) / np.sqrt(3)),
    "Plateau, wandering noise (correlation 0.5)": (
        0,
        lambda count: lfilter([np.sqrt(0.75)], [1, -0.5], RANDOM.standard_normal(count)),
    ),
    "Ends 15% above its lowest": (0.15, RANDOM.standard_normal),
    "Ends 30% above its lowest": (0.3, RANDOM.standard_normal),
}


def turns_up(length, rise, noise):
    time = np.arange(length) / (length - 1)
    plateau = 0.5 + np.exp(-12 * time)
    validation = (plateau + rise * time) * np.exp(NOISE * noise(length))
    history = History(metric="loss", train=0.9 * plateau, validation=validation)
    return experiment_of(history).runs[0].runs[0].trend == "turned_up"


def main():
    print("| History |", *(f"{length} points |" for length in LENGTHS))
    print("| --- |" + " --: |" * len(LENGTHS))
    for name, case in CASES.items():
        shares = (np.mean([turns_up(length, *case) for _ in range(RUNS)]) for length in LENGTHS)
        print(f"| {name} |", *(f"{share:.1%} |" for share in shares))


if __name__ == "__main__":
    main()
