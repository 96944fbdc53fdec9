"""Fit the forecast of a run, and print its record on data sets, and on kinds of model, that were left out.

    pip install torch lightgbm
    python -m scripts.fit_run_forecast DATA_FOLDER

Reads network_runs and network_changes (.jsonl.gz), and the studies that scripts.make_runs wrote there.
With --compare it also tries the approaches that were not chosen.
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np

from fitdoctor.forecast import network
from fitdoctor.forecast.network import Array, Ensemble
from fitdoctor.forecast.run_forecast import CALIBRATIONS, WEIGHTS_FILE, strangeness
from fitdoctor.forecast.run_outputs import HORIZONS, QUESTIONS, TWICE, read_answers
from scripts.run_rivals import other_models, simple_ways
from scripts.run_scoring import Tasks, forecast_record, part, prospect_record, sureness_for, widening_for
from scripts.run_tasks import FOLDS, make_tasks, read_runs
from scripts.run_training import train
from scripts.training import save

# More gain little, and each costs time in every diagnosis. The record is that of a single network.
MEMBERS = 6
# Tasks of each kind that are enough to calibrate on.
_ENOUGH = 3000
# The questions that share a widening.
_FAR, _RERUNS = slice(TWICE + 1, len(HORIZONS)), slice(len(HORIZONS), None)
# The share of the evidence that itself counts as familiar.
_FAMILIAR = 0.995


def whitening(ensemble: Ensemble, features: Array) -> Array:
    standardized = ensemble.standardized(features)
    variances, directions = np.linalg.eigh(np.cov(standardized.T))
    # Without the constant, a direction in which the evidence hardly varies would decide alone.
    matrix = (directions / np.sqrt(variances + 0.05)).astype(np.float32)
    return matrix / np.float32(np.quantile(strangeness(ensemble, matrix, features), _FAMILIAR) ** 0.5)


def left_out(tasks: Tasks, groups: Array) -> Tasks:
    """Each task's outputs, and its calibration, from networks that never saw its group."""
    found, order = [], np.argsort(groups, kind="stable")
    for group in np.unique(groups):
        ensemble, features = train(tasks, groups != group, members=1), tasks["features"][groups == group]
        matrix = whitening(ensemble, tasks["features"][groups != group])
        found.append(np.column_stack([ensemble(features), strangeness(ensemble, matrix, features) > 1]))
    table = np.concatenate(found)[np.argsort(order)]
    calibration = np.where(table[:, -1], CALIBRATIONS.index("unfamiliar"), tasks["kind"] == "boosting")
    return part(tasks, slice(None)) | {"outputs": table[:, :-1], "calibration": calibration}


def calibrations(by_dataset: Tasks, by_kind: Tasks, rows: Array) -> tuple[Array, Array]:
    """A user's network is of a kind that was studied about as often as not, so both tests count alike.

    Boosted trees are all of one kind. Left out, they show what a wholly unfamiliar run does.
    """
    pooled = {name: np.concatenate([by_dataset[name][rows], by_kind[name][rows]]) for name in by_dataset}
    unseen_trees = (pooled["kind"] == "boosting") & (np.arange(len(pooled["kind"])) >= rows.sum())
    widening, sureness = np.empty((len(CALIBRATIONS), 2, QUESTIONS)), np.empty(len(CALIBRATIONS))
    for place, name in enumerate(CALIBRATIONS):
        chosen = (pooled["calibration"] == place) & ~(unseen_trees & (name != "unfamiliar"))
        sample = _evenly(part(pooled, chosen))
        # Public runs are the only networks of the size that users train. They go on to gain more than small ones.
        ahead = _evenly(part(pooled, chosen & (pooled["kind"] == "public"))) if name == "network" else sample
        # Nearer horizons take the widening of twice the steps, which is what every answer quotes.
        widening[place] = widening_for(*ahead, slice(TWICE, TWICE + 1))
        widening[place, :, _FAR], widening[place, :, _RERUNS] = (
            widening_for(*ahead, _FAR),
            widening_for(*sample, _RERUNS),
        )
        sureness[place] = sureness_for(*sample)
    # An unfamiliar run is never answered more surely than a familiar one.
    widening[-1], sureness[-1] = widening.max(axis=0), sureness.min()
    return widening, sureness


def _model_kinds(tasks: Tasks) -> Array:
    """The runs of network_changes are dense networks too."""
    return np.where(tasks["kind"] == "changes", "dense", tasks["kind"])


def _evenly(tasks: Tasks) -> tuple[Array, Array, Array]:
    """The outcomes and outputs of enough tasks, and weights by which each kind counts alike."""
    _, kinds, counts = np.unique(_model_kinds(tasks), return_inverse=True, return_counts=True)
    kept = np.random.default_rng(0).random(len(kinds)) < _ENOUGH / counts[kinds]
    return tasks["later"][kept], tasks["outputs"][kept], 1 / np.minimum(counts[kinds[kept]], _ENOUGH)


def report(label: str, tasks: Tasks, widening: Array, sureness: Array) -> None:
    """`widening` and `sureness` are by fold and calibration."""
    print(f"\n{label}")
    for kind in np.unique(tasks["kind"]):
        for is_scored in (True, False):
            chosen = part(tasks, (tasks["kind"] == kind) & (tasks["is_scored"] == is_scored))
            place = chosen["fold"], chosen["calibration"]
            answers = read_answers(chosen["outputs"], widening[place], sureness[place][:, None])
            if is_scored:
                strange = np.mean(chosen["calibration"] == CALIBRATIONS.index("unfamiliar"))
                print(f"{kind}: {strange:.0%} unfamiliar; at twice the steps, {forecast_record(chosen, answers)}")
                if kind != "public":
                    print(f"    {prospect_record(chosen, answers)}")
            elif kind in ("public", "dense", "boosting"):
                for horizon in np.flatnonzero(HORIZONS >= 1):
                    record = forecast_record(chosen, answers, horizon)
                    print(f"    any metric and logging, at {2 ** HORIZONS[horizon]:.0f} times: {record}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--output", type=Path, default=Path(network.__file__).with_name(WEIGHTS_FILE))
    arguments = parser.parse_args()
    tasks = make_tasks(list(read_runs(arguments.folder)))
    everything = np.ones(len(tasks["fold"]), dtype=bool)

    by_dataset = left_out(tasks, tasks["fold"])
    by_kind = left_out(tasks, _model_kinds(tasks))
    # For the record, each fold is calibrated on the others.
    honest = [calibrations(by_dataset, by_kind, tasks["fold"] != fold) for fold in range(FOLDS)]
    for label, outputs in (("Data sets left out", by_dataset), ("Kinds of model left out", by_kind)):
        report(label, outputs, *(np.array(each) for each in zip(*honest, strict=True)))

    final, (widening, sureness) = train(tasks, everything, MEMBERS), calibrations(by_dataset, by_kind, everything)
    print(f"\nwidening {widening[..., [0, len(HORIZONS) - 1, -1]].round(2).tolist()}, sureness {sureness.round(2)}")
    save(arguments.output, final, whitening=whitening(final, tasks["features"]), widening=widening, sureness=sureness)
    if arguments.compare:
        for line in chain(simple_ways(tasks), other_models(tasks)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
