"""How often a planted fault is named: python -m benchmarks.faults FILE..., with files as docs/accuracy.md describes."""

import sys
from pathlib import Path

import numpy as np

from fitdoctor import History, diagnose
from scripts.data import read_rows

ALARMS = {"broken_validation", "no_learning", "not_comparable"}


def warns(answer):
    return {warning.code for warning in answer.warnings}


# Each fault, with what is wanted of the answer.
FAULTS = {
    "inputs_unscaled": lambda answer: "broken_validation" in warns(answer),
    "targets_mismatched": lambda answer: "broken_validation" in warns(answer),
    "targets_shuffled": lambda answer: not answer.gate.passed,
    "rate_too_high": lambda answer: answer.actions[0].code == "lower_learning_rate",
    "rate_too_low": lambda answer: answer.actions[0].code == "raise_learning_rate",
    "none": lambda answer: answer.verdict != "diverged" and not ALARMS & warns(answer),
}


def main():
    for file in map(Path, sys.argv[1:]):
        runs = read_rows(file)
        print(f"{file}: {len(runs)} runs")
        for fault, is_right in FAULTS.items():
            answers = [diagnose(History(**run["request"])) for run in runs if run["fault"] == fault]
            print(f"  {fault}: {np.mean([is_right(answer) for answer in answers]):.0%} of {len(answers)}")


if __name__ == "__main__":
    main()
