"""The record on public fine-tunes, each sent as its model card: python -m benchmarks.fine_tunes FILE...

docs/accuracy.md describes the files. The truth about a run is read from its own task metric.
"""

import sys
from pathlib import Path

import numpy as np

from fitdoctor import Diagnosis, diagnose_log
from scripts.data import read_rows

# The columns that hold a task metric, in order, each with the error under which a model has plainly learned.
LEARNED = {"F1": 0.3, "Matthews Correlation": 0.7, "Accuracy": 0.15, "Wer": 0.6}
BROKEN = {"broken_validation", "no_learning", "diverged", "impossible_score"}


def as_card(run: dict) -> str:
    table = run["table"]
    rows = [table, ["---"] * len(table), *zip(*table.values(), strict=True)]
    lines = [f"This model is a fine-tuned version of {run['base_model']} on an unknown dataset.", ""]
    lines += ["The following hyperparameters were used during training:"]
    lines += [f"- {name}: {value}" for name, value in run["settings"].items()]
    lines += ["", *("| " + " | ".join("No log" if cell is None else str(cell) for cell in row) + " |" for row in rows)]
    return "\n".join(lines)


def task_errors(run: dict) -> tuple[np.ndarray, float | None]:
    table = run["table"]
    for name in filter(table.__contains__, LEARNED):
        if np.isfinite(np.array([table[name], table["Validation Loss"]], float)).all():
            shares = np.array(table[name]) / (100 if max(table[name]) > 5 else 1)
            return shares if name == "Wer" else 1 - shares, LEARNED[name]
    return np.empty(0), None


def outcomes(run: dict, answer: Diagnosis) -> dict[str, bool]:
    """Whether the answer is wrong, in each way that applies to this run."""
    (errors, line), wrong = task_errors(run), {}
    if not line:
        return wrong
    best, last = errors.min(), errors[-1]
    if last < min(line, errors[0]):
        wrong["Learned, and called broken"] = not BROKEN.isdisjoint(answer.gate.reasons)
        if last <= best + 0.002:
            wrong["Ends at its best, and fails"] = not answer.gate.passed
    if best >= 0.995 or (best < line and last > max(1.5 * best, best + 0.2)):
        wrong["Learned nothing or lost it, and passes"] = answer.gate.passed
    if len(errors) > 2 and best < line:
        axis = np.array(run["table"]["Epoch" if answer.parameter == "epoch" else "Step"])
        wrong["The checkpoint to keep is a point behind"] = errors[np.abs(axis - answer.keep.x).argmin()] >= best + 0.01
    return wrong


def main() -> None:
    for file in map(Path, sys.argv[1:]):
        results = [outcomes(run, diagnose_log(as_card(run))) for run in read_rows(file)]
        print(f"{file}: {len(results)} runs")
        for name in sorted({name for result in results for name in result}):
            wrong = [result[name] for result in results if name in result]
            print(f"  {name}: {sum(wrong)} of {len(wrong)}")


if __name__ == "__main__":
    main()
