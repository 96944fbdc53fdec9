"""The verdict on one pair of errors, and the cells that describe it."""

from dataclasses import replace
from typing import NamedTuple

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.observed import Basis, Judgement, Side
from fitdoctor.forecast.capacity import Scores, Turn, corrected_split
from fitdoctor.schemas.codes import Cell, Verdict
from fitdoctor.stats.criteria import Baseline
from fitdoctor.stats.estimates import Estimate
from fitdoctor.stats.floats import exceeds

# Where bias and variance are about equal, bias goes first: its cures change the gap as well.
_ABOUT_EQUAL = 1.25

_CELLS: dict[Verdict, Cell] = {"underfitting": "C1", "overfitting": "C2", "both": "C3", "good_fit": "C4"}
_LEADS: dict[Turn | None, Side | None] = {"up": "bias", "down": "variance", None: None}


class _Sizes(NamedTuple):
    bias: float
    variance: float


def judge(pair: ErrorPair) -> Judgement:
    """What the two errors prove, with the lead set by what happened to real models of this family."""
    return at_chance(pair) if pair.at_chance(pair.validation) else _weigh_evidence(pair, judge_plainly(pair))


def judge_plainly(pair: ErrorPair) -> Judgement:
    if pair.beats_best:
        has_gap = exceeds(pair.variance or 0.0, pair.tolerance)
        return Judgement("inconclusive", "beats_best", plain="overfitting" if has_gap else "good_fit")
    judgement = _by_the_numbers(pair)
    if judgement.verdict == "good_fit" and pair.maybe_swapped and not _training_meets_target(pair):
        return Judgement("inconclusive", "maybe_swapped")
    return judgement


def at_chance(pair: ErrorPair) -> Judgement:
    """A model that has learned nothing useful has either memorised its rows, or not fitted even those."""
    if pair.gap and exceeds(pair.gap.surely_above, pair.tolerance):
        return Judgement("overfitting", "chance", "variance")
    return Judgement("underfitting", "chance", "bias")


def cells(pair: ErrorPair, judgement: Judgement) -> list[Cell]:
    """Those of C1 to C7 that apply, the one that describes the numbers first."""
    found: list[Cell] = []
    if pair.validation_leads:
        found.append("C6")
    if pair.fits_exactly:
        found.append("C5")
    if hangs_on_baseline(pair, judgement):
        found.append("C7")
    if plain := _CELLS.get(judgement.plain or judgement.verdict):
        found.append(plain)
    return found


def hangs_on_baseline(pair: ErrorPair, judgement: Judgement) -> bool:
    return pair.best_is_perfect or (pair.best is None and judgement.basis in ("no_reference", "gap_is_normal", "noise"))


def _training_meets_target(pair: ErrorPair) -> bool:
    target = pair.criteria.target
    return target is not None and pair.train is not None and not exceeds(pair.train.error, target)


def _by_the_numbers(pair: ErrorPair) -> Judgement:
    baseline, target = pair.criteria.baseline, pair.criteria.target
    if pair.meets_target:
        return Judgement("good_fit", "meets_target")
    if not pair.train or not pair.gap:
        is_fine = pair.at_best and not pair.misses_target
        return Judgement("good_fit", "small") if is_fine else Judgement("inconclusive", "no_gap")
    judgement = _against_best(pair, pair.train, pair.gap, baseline) if baseline else _without_best(pair, pair.gap)
    if target is not None and judgement.basis != "best_possible":
        return _short_of_target(pair, pair.train, target, judgement)
    return judgement


def _against_best(pair: ErrorPair, train: Estimate, gap: Estimate, baseline: Baseline) -> Judgement:
    tolerance = pair.tolerance
    sizes = _Sizes(max(train.error - baseline.error, 0.0), max(gap.error, 0.0))
    if pair.at_best or not exceeds(max(sizes), tolerance):
        return Judgement("good_fit", "small")
    avoidable = pair.validation.surely_above - baseline.high
    sure_of_bias = exceeds(train.surely_above - baseline.high, tolerance)
    sure_of_variance = exceeds(min(gap.surely_above, avoidable), tolerance)
    # Past twice the tolerance the two cannot both be small, even if noise hides which is not.
    if not (sure_of_bias or sure_of_variance or exceeds(avoidable, 2 * tolerance)):
        return _name(pair, sizes, "noise")._replace(verdict="inconclusive")
    if sure_of_bias and gap.surely_above <= 0:
        sizes = sizes._replace(variance=0.0)
    return _name(pair, sizes, "best_possible")


def _without_best(pair: ErrorPair, gap: Estimate) -> Judgement:
    tolerance, bias_at_most = pair.tolerance, pair.bias_at_most
    sure_of_gap = exceeds(gap.surely_above, tolerance)
    if bias_at_most is not None and not exceeds(max(bias_at_most, gap.error), tolerance):
        return Judgement("good_fit", "small")
    if pair.dominant == "variance" and exceeds(gap.error, tolerance):
        if pair.gap_is_normal:
            return Judgement("inconclusive", "gap_is_normal", "variance")
        if sure_of_gap:
            return Judgement("overfitting", "wide_gap", "variance")
        return Judgement("inconclusive", "noise", "variance")
    return Judgement("inconclusive", "no_reference", "variance" if sure_of_gap else "bias")


def _short_of_target(pair: ErrorPair, train: Estimate, target: float, judgement: Judgement) -> Judgement:
    best = pair.best
    if not pair.misses_target:
        stands = judgement.basis in ("small", "wide_gap")
        return judgement if stands else judgement._replace(verdict="inconclusive", basis="noise")
    if best is not None and exceeds(best, target) and pair.at_best:
        return Judgement("inconclusive", "target_beats_best", plain="good_fit")
    return _name(pair, _plain_sizes(pair, train), "target" if best is None else "best_possible")


def _plain_sizes(pair: ErrorPair, train: Estimate) -> _Sizes:
    reference = pair.criteria.target if pair.best is None else pair.best
    return _Sizes(max(train.error - (reference or 0.0), 0.0), pair.variance or 0.0)


def _name(pair: ErrorPair, sizes: _Sizes, basis: Basis) -> Judgement:
    if exceeds(min(sizes), pair.small):
        lead: Side = "variance" if exceeds(sizes.variance, _ABOUT_EQUAL * sizes.bias) else "bias"
        return Judgement("both", basis, lead, "both")
    if exceeds(sizes.variance, sizes.bias):
        return Judgement("overfitting", basis, "variance", "overfitting")
    return Judgement("underfitting", basis, "bias", "underfitting")


def _weigh_evidence(pair: ErrorPair, judgement: Judgement) -> Judgement:
    family, scale = pair.criteria.family, pair.scale
    is_settled = judgement.basis in ("beats_best", "maybe_swapped", "meets_target", "target_beats_best")
    if family is None or not pair.train or not scale.has_perfect or is_settled:
        return judgement
    split = corrected_split(Scores(family, pair.train.error, pair.validation.error, pair.best, scale.metric.is_rate))
    if split is None:
        return judgement
    lead = _LEADS[split.turn]
    if judgement.verdict not in ("underfitting", "overfitting") or lead == judgement.lead:
        return judgement._replace(lead=lead, split=split)
    # The verdict must not point one way and the advice the other. It names both faults only where the caller's own
    # numbers show both. Otherwise it stands, and the advice gives way.
    if judgement.basis != "wide_gap" and exceeds(min(_plain_sizes(pair, pair.train)), pair.tolerance):
        return judgement._replace(verdict="both", lead=lead, split=split)
    return judgement._replace(lead=None, split=replace(split, turn=None, odds=None))
