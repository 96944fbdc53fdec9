"""Fit the forecast of the data size, and print its record on data sets that were left out.

    pip install torch
    python -m scripts.fit_data_forecast DATA_FOLDER SIMULATED_CURVES

Reads curves_means, curves_folds and curves_regression (.jsonl.gz), and what scripts.simulate_curves wrote.
With --compare it also tries the approaches that were not chosen. Takes about half an hour.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from fitdoctor.forecast import network
from fitdoctor.forecast.data_forecast import HORIZONS, WEIGHTS_FILE, read_path
from fitdoctor.forecast.network import Array, Ensemble
from scripts.data_scoring import USUAL, calibrate, record
from scripts.data_tasks import FOLDS, REAL, make_tasks, read_curves
from scripts.data_training import train
from scripts.training import save

# More gain little, and the file would pass a megabyte.
MEMBERS = 6


def left_out(tasks: dict[str, Array], ensembles: list[Ensemble]) -> Array:
    """Each task's outputs from the ensemble that never saw its data set."""
    outputs = np.empty((len(tasks["fold"]), 4 * len(HORIZONS)))
    for fold, ensemble in enumerate(ensembles):
        outputs[tasks["fold"] == fold] = ensemble(tasks["features"][tasks["fold"] == fold])
    return outputs


def report(
    label: str, tasks: dict[str, Array], outputs: Array, widening: Array | float = 1.0, at: Array = USUAL
) -> None:
    path = read_path(outputs, widening)
    print(f"{label}: {record(tasks, path.error, path, at)}", flush=True)


def boosted_medians(tasks: dict[str, Array]) -> Array:
    medians = np.full_like(tasks["later"], np.nan)
    for horizon in np.flatnonzero(USUAL):
        for fold in range(FOLDS):
            later, held = tasks["later"][:, horizon], tasks["fold"] == fold
            rows = ~held & ~np.isnan(later) & np.isin(tasks["source"], REAL)
            model = HistGradientBoostingRegressor(loss="absolute_error", max_iter=200, random_state=0)
            model.fit(tasks["features"][rows], later[rows])
            medians[held, horizon] = model.predict(tasks["features"][held])
    return medians


def compare(tasks: dict[str, Array], ensembles: list[Ensemble]) -> None:
    print(f"power law: {record(tasks, tasks['power_law'])}")
    print(f"gradient boosting, real curves only: {record(tasks, boosted_medians(tasks))}")
    is_real = np.isin(tasks["source"], REAL)
    real = [train(tasks, is_real & (tasks["fold"] != fold), 1) for fold in range(FOLDS)]
    report("one network, real curves only", tasks, left_out(tasks, real))
    single = [replace(ensemble, layers=[layer[:1] for layer in ensemble.layers]) for ensemble in ensembles]
    report("one network", tasks, left_out(tasks, single))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("simulated", type=Path)
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--output", type=Path, default=Path(network.__file__).with_name(WEIGHTS_FILE))
    arguments = parser.parse_args()
    tasks = make_tasks(list(read_curves(arguments.folder, arguments.simulated)))

    ensembles = [train(tasks, tasks["fold"] != fold, MEMBERS) for fold in range(FOLDS)]
    outputs, is_real = left_out(tasks, ensembles), np.isin(tasks["source"], REAL)
    report("ensemble", tasks, outputs)
    # For the record, each fold is calibrated on the others.
    widenings = np.array([calibrate(tasks, outputs, is_real & (tasks["fold"] != fold)) for fold in range(FOLDS)])
    honest = widenings[tasks["fold"], tasks["kind"]][:, None]
    report("calibrated", tasks, outputs, honest)
    for doublings in (1, 2, 3, 4, 6):
        report(f"calibrated, at {2**doublings} times", tasks, outputs, honest, doublings == HORIZONS)

    final = train(tasks, np.ones_like(is_real), MEMBERS)
    save(arguments.output, final, widening=calibrate(tasks, outputs, is_real))
    if arguments.compare:
        compare(tasks, ensembles)


if __name__ == "__main__":
    main()
