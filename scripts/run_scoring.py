"""How forecasts of a run are scored, and how their intervals and probabilities are calibrated."""

from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from fitdoctor.forecast.network import Array
from fitdoctor.forecast.run_forecast import CHANGES
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE, HORIZONS, RERUNS, TWICE, Answers, ratio, read_answers
from scripts.run_tasks import longer
from scripts.training import conformal_widening

Tasks = dict[str, Array]


def part(tasks: Tasks, rows: Array) -> Tasks:
    return {name: column[rows] for name, column in tasks.items() if name != "features"}


def by_change(tasks: Tasks, figures: Array) -> Array:
    """From (tasks, questions) to (tasks, changes) of one kind of model: `train_longer` first, more data last."""
    actions = list(CHANGES["boosting" if tasks["kind"][0] == "boosting" else "network"])[1:]
    if tasks["kind"][0] == "fine_tune":
        actions.remove("increase_capacity")
    columns = [len(HORIZONS) + RERUNS.index(action) for action in actions]
    return np.column_stack([longer(tasks["ended"], figures), figures[:, columns]])


def covered(later: Array, answers: Answers) -> Array:
    return (ratio(answers.low) <= later + 1e-9) & (later <= ratio(answers.high) + 1e-9)


def forecast_error(later: Array, said: Array) -> float:
    """The mean absolute error, as a share of that of assuming no change."""
    return float(np.nanmean(np.abs(said - later)) / np.nanmean(1 - later))


def forecast_record(tasks: Tasks, answers: Answers, horizon: int = TWICE) -> str:
    later = tasks["later"][:, horizon]
    middle, low, high = (ratio(each[:, horizon]) for each in answers[:3])
    outside = np.maximum(low - later, 0) + np.maximum(later - high, 0)
    covers = np.mean(outside[~np.isnan(later)] < 1e-9)
    score = np.nanmean(high - low + 20 * outside) / np.nanmean(1 - later)
    return f"error {forecast_error(later, middle):.3f} covers {covers:.1%} interval score {score:.2f}"


def choice_record(tasks: Tasks, merit: Array) -> str:
    """What the best-ranked change, of all but more data, wins and how often it hurts. `merit` is (tasks, changes)."""
    gains = by_change(tasks, 1 - tasks["later"]).clip(-1, 1)[:, :-1]
    whole = ~np.isnan(gains).any(axis=1)
    gains = gains[whole]
    won = gains[np.arange(len(gains)), merit[whole, :-1].argmax(axis=1)]
    share, harm = won.sum() / gains.max(axis=1).clip(0).sum(), np.mean(won < -HELPFUL_SHARE)
    return f"wins {share:.1%} hurts {harm:.1%} of {len(won)}"


def brier_skill(tasks: Tasks, p_helps: Array) -> float:
    """Against always giving each change the share of these very tasks in which it helped."""
    gains = by_change(tasks, 1 - tasks["later"])
    helped = np.where(np.isnan(gains), np.nan, gains >= HELPFUL_SHARE)
    return float(1 - np.nansum((p_helps - helped) ** 2) / np.nansum((np.nanmean(helped, axis=0) - helped) ** 2))


def prospect_record(tasks: Tasks, answers: Answers) -> str:
    known = ~np.isnan(by_change(tasks, tasks["later"]))
    covers = by_change(tasks, covered(tasks["later"], answers))[known].mean()
    truth, said = tasks["verdict"][tasks["verdict"] >= 0], answers.verdicts[tasks["verdict"] >= 0]
    return (
        f"{choice_record(tasks, by_change(tasks, answers.merit))}; "
        f"Brier skill {brier_skill(tasks, by_change(tasks, answers.p_helps)):.3f} covers {covers:.1%}; "
        f"likely right {np.mean(said.argmax(axis=1) == truth):.1%} sure {said.max(axis=1).mean():.1%} "
        f"commonest {np.bincount(truth).max() / len(truth):.1%}"
    )


def widening_for(later: Array, outputs: Array, weights: Array, questions: slice) -> Array:
    """From tasks that were left out: the widenings below and above at which each end is passed one time in twenty."""
    counted = (~np.isnan(later) * weights[:, None])[:, questions]

    def coverage(end: int, widening: float) -> float:
        answers = read_answers(outputs, np.array(widening))
        passed = later > ratio(answers.high) + 1e-9 if end else later < ratio(answers.low) - 1e-9
        return 1 - 2 * np.average(passed[:, questions], weights=counted)

    return np.array([[conformal_widening(partial(coverage, end))] for end in range(2)])


def sureness_for(later: Array, outputs: Array, weights: Array) -> float:
    """From tasks that were left out: the factor on the log odds that gives the best Brier score."""

    def brier(sureness: float) -> float:
        misses = read_answers(outputs, sureness=sureness).p_helps - (later <= 1 - HELPFUL_SHARE)
        return np.average(misses[:, TWICE:] ** 2, weights=(~np.isnan(later) * weights[:, None])[:, TWICE:])

    return minimize_scalar(brier, bounds=(0.3, 1.2), options={"xatol": 0.005}).x
