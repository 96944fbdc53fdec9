"""How forecasts are scored, and how their intervals are calibrated."""

import numpy as np
from scipy.optimize import brentq

from fitdoctor.forecast.features import Array
from fitdoctor.forecast.network import HORIZONS, Path, read_path
from scripts.tasks import REAL

COVERAGE = 0.9
USUAL = np.isin(HORIZONS, (1, 2, 3))


def scored(tasks: dict[str, Array], chosen: Array, horizons: Array = USUAL) -> Array:
    """Which (task, horizon) pairs count."""
    return (chosen & tasks["is_typical"])[:, None] & horizons & ~np.isnan(tasks["later"])


def covered(tasks: dict[str, Array], path: Path) -> Array:
    return (path.low <= tasks["later"]) & (tasks["later"] <= path.high)


def calibrate(tasks: dict[str, Array], outputs: Array, chosen: Array) -> Array:
    """Conformal: per kind of curve, the widening at which the intervals of these held-out tasks cover enough."""

    def shortfall(widening: float, kind: int) -> float:
        rows = chosen & tasks["is_typical"] & (tasks["kind"] == kind)
        part = {name: tasks[name][rows] for name in ("later", "is_typical")}
        hits = covered(part, read_path(outputs[:, rows], widening))
        return float(hits[scored(part, part["is_typical"])].mean() - COVERAGE)

    return np.array([brentq(shortfall, 0.3, 3, args=(kind,), xtol=0.002) for kind in range(3)])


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
