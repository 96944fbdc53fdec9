"""How forecasts of the data size are scored, and how their intervals are calibrated."""

from functools import partial

import numpy as np

from fitdoctor.forecast.data_forecast import HORIZONS, Path, read_path
from fitdoctor.forecast.network import Array
from scripts.data_tasks import REAL
from scripts.training import conformal_widening

USUAL = np.isin(HORIZONS, (1, 2, 3))


def scored(tasks: dict[str, Array], chosen: Array, horizons: Array = USUAL) -> Array:
    """Which (task, horizon) pairs count."""
    return (chosen & tasks["is_typical"])[:, None] & horizons & ~np.isnan(tasks["later"])


def covered(tasks: dict[str, Array], path: Path) -> Array:
    return (path.low <= tasks["later"]) & (tasks["later"] <= path.high)


def calibrate(tasks: dict[str, Array], outputs: Array, chosen: Array) -> Array:
    """Conformal: per kind of curve, the widening at which the intervals of these held-out tasks cover enough."""

    def coverage(kind: int, widening: float) -> float:
        rows = chosen & tasks["is_typical"] & (tasks["kind"] == kind)
        part = {name: tasks[name][rows] for name in ("later", "is_typical")}
        hits = covered(part, read_path(outputs[rows], widening))
        return float(hits[scored(part, part["is_typical"])].mean())

    return np.array([conformal_widening(partial(coverage, kind)) for kind in range(3)])


def record(tasks: dict[str, Array], error: Array, path: Path | None = None, horizons: Array = USUAL) -> str:
    """Per source: the error against assuming no change; with a path, its coverage and its calls on "helps"."""
    cells = []
    for source in REAL:
        pairs = scored(tasks, tasks["source"] == source, horizons)
        misses, unchanged = (
            np.abs(said - tasks["later"]) * tasks["scale"][:, None] for said in (error, tasks["last"][:, None])
        )
        if not pairs.any():
            continue
        cell = f"{source} {misses[pairs].sum() / unchanged[pairs].sum():.3f}"
        if path:
            helped, called = tasks["helped"][pairs], path.p_helps[pairs] >= 0.5
            call = (called[helped].mean() + (~called[~helped]).mean()) / 2
            cell += f" covers {covered(tasks, path)[pairs].mean():.1%} calls {call:.3f}"
        cells.append(cell)
    return " | ".join(cells)
