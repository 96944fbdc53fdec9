"""The warnings that any kind of request can raise. Each is one function, with its code, meaning and remedy."""

from functools import cache

from fitdoctor.diagnosis.catalog import CHECKS, Check, check
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.observed import Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.verdict import hangs_on_baseline
from fitdoctor.runs.setup import starts_as_a_language_model
from fitdoctor.schemas.codes import WarningCode
from fitdoctor.schemas.metric import is_objective
from fitdoctor.schemas.numerals import count, number
from fitdoctor.schemas.omissions import what_is_missing
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.estimates import Z, difference, expected_maximum, measure
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.scale import may_be_fraction

# Noise of more than this share of the error hides most real differences between models.
_NOISY_SHARE = 0.2
# Where a metric gives no interval: the usual least for a mean to be trusted.
_FEW_ROWS = 30
# Without a sample size the optimism cannot be worked out; from here on it is two standard errors or so.
_MANY_CANDIDATES = 20
# Labels on a table are seldom this clean, so a model that errs less often has usually been given its answer.
_TOO_FEW_ERRORS = 0.002
# Real columns seldom leave less than this share of the dummy's error, unless some of them restate the target.
TOO_LITTLE_LEFT = 0.001
_POWERS_OF_THE_ERROR = {"mse": 1, "r2": 1, "rmse": 2, "mae": 2}
_SUSPECT_RATES = ("accuracy", "error_rate", "balanced_accuracy", "roc_auc")
_OF_TABLES = ("linear", "decision_tree", "random_forest", "gradient_boosting", "nearest_neighbors", "svm")
# Even code and templated answers cost a language model several times this for each token.
_NEAR_ZERO_NATS = 0.03


def run_checks(observed: Observed, judgement: Judgement) -> dict[WarningCode, Finding]:
    found = {}
    for code, rule, _, _ in _checks_for(type(observed), judgement.is_sound):
        if finding := rule(observed, judgement):
            found[code] = finding
    if earlier := observed.experiment.earlier:
        failed = (each for each in earlier.warnings if each.code in earlier.gate.reasons)
        found = {each.code: Finding(each.severity, each.message) for each in failed} | found
    return found


@cache
def _checks_for(kind: type[Observed], is_sound: bool) -> list[Check]:
    return [each for each in CHECKS if issubclass(kind, each.on) and (is_sound or each.when_broken)]


def doubt_priority(judgement: Judgement) -> Priority:
    """A score that is too optimistic cannot show that a model is good, though it can still show that it is bad."""
    return Priority.DOUBT if judgement.verdict in ("good_fit", "inconclusive") else Priority.FOLLOW_UP


@check(
    "got_worse",
    "The last run is worse than the one before it or than the best one, by more than seeds or sampling explain.",
    fails_gate=True,
    when_broken=True,
)
def got_worse(observed: Observed, judgement: Judgement) -> Finding | None:
    return observed.sequence.finding() if observed.sequence else None


@check("zero_train_error", "The training score is perfect, and so says nothing about new rows.")
def zero_train_error(observed: Observed, judgement: Judgement) -> Finding | None:
    pair = observed.pair
    if not pair or not pair.fits_exactly:
        return None
    advice = f"go by the validation score, {pair.scale.say(pair.validation.error)}"
    if judgement.verdict in ("overfitting", "both"):
        return Finding("warning", f"The training score is perfect. The model has fitted the noise as well: {advice}.")
    return Finding("info", f"The training score is perfect. That says nothing about new rows: {advice}.")


@check("below_noise_floor", "Training is better than the best possible score, so the model has fitted noise.")
def below_noise_floor(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, baseline = observed.pair, observed.criteria.baseline
    if not pair or not baseline or not pair.train or not exceeds(baseline.error, pair.train.error):
        return None
    if observed.experiment.rows == "simulated":
        return None
    say = pair.scale.say
    return Finding(
        "warning" if judgement.verdict in ("overfitting", "both") else "info",
        f"Training ({say(pair.train.error)}) is better than the best possible ({say(baseline.error)}), so bias is "
        "reported as 0. Either the model has fitted noise, or best_possible is too cautious.",
    )


@check("validation_below_train", "Validation is better than training.")
def validation_below_train(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, criteria = observed.pair, observed.criteria
    if not pair or not pair.gap or pair.gap.error >= 0 or pair.scale.metric.name == "reward":
        return None
    size = pair.scale.say_distance(pair.gap.error)
    lead = f"Validation is {size} better than training" if pair.validation_leads else "Validation is just ahead"
    swapped = " Check first that the two scores are not swapped." if pair.maybe_swapped else ""
    remedy = Suggestion(
        "fix_measurement",
        Priority.LATER if judgement.verdict == "good_fit" else Priority.DOUBT,
        f"{lead}, so the two are not measured alike.{swapped} Score both sets with the final model, and check that "
        "they are drawn from the same rows.",
        "Check that the scores are not swapped, and measure both alike" if swapped else None,
    )
    remedies = [remedy] if pair.validation_leads and not observed.run else []
    if criteria.request.context.train_time_regularization or observed.run:
        cause = "That is ordinary where the training score is averaged over an epoch, or taken under regularisation."
    elif not pair.validation_leads or pair.gap.surely_below >= 0:
        cause = "A difference of that size can be chance."
    else:
        is_network = criteria.family in (None, "neural_network", "fine_tune")
        also = ", or training scored with dropout or augmentation on" if is_network else ""
        return Finding("warning", f"{lead}.{swapped} Look for a small, easy or leaky validation set{also}.", remedies)
    return Finding("info", f"{lead}, so variance is reported as 0. {cause}", remedies)


@check("best_possible_assumed", "The best possible score is missing or perfect, and the answer depends on it.")
def best_possible_assumed(observed: Observed, judgement: Judgement) -> Finding | None:
    pair = observed.pair
    if not pair or not hangs_on_baseline(pair, judgement) or observed.experiment.rows == "simulated":
        return None
    scale, flip = pair.scale, pair.flips_at
    turn = "" if flip is None else f" Bias is larger than variance only if a model could beat {scale.say(flip)}."
    if pair.best_is_perfect:
        reason = f"Any error that no model avoids counts as bias against {scale.say(0)}."
        remedy = Suggestion("estimate_best_possible", Priority.FOLLOW_UP, reason)
        message = f"best_possible is a perfect {scale.say(0)}, which noisy labels rule out on most tasks.{turn}"
        return Finding("warning", message, [] if judgement.verdict == "good_fit" else [remedy])
    if not pair.bias_at_most:
        return None
    return Finding(
        "info", f"Without best_possible, bias is anything up to {scale.say_distance(pair.bias_at_most)}.{turn}"
    )


@check("small_validation_set", "Sampling noise in the validation score is large enough to matter.")
def small_validation_set(observed: Observed, judgement: Judgement) -> Finding | None:
    # The seeds of a history differ by their training, which more rows would not change.
    if not (pair := observed.pair) or (observed.run and pair.validation.folds > 1):
        return None
    estimate, rows = pair.validation, pair.validation.rows or observed.criteria.request.n_validation
    if estimate.has_interval:
        is_noisy = exceeds(estimate.margin, max(pair.tolerance, _NOISY_SHARE * abs(estimate.error)))
        if not is_noisy and judgement.basis != "noise":
            return None
        spread = f"is uncertain by {pair.scale.say_distance(estimate.margin)} either way"
    elif rows and rows < _FEW_ROWS:
        spread = "is mostly chance"
    else:
        return None
    sample = count(rows, "row") if rows else count(estimate.folds, "fold")
    priority = Priority.DOUBT if judgement.verdict == "good_fit" else Priority.FOLLOW_UP
    remedy = Suggestion("cross_validate", priority, f"A score from {sample} {spread}.")
    return Finding("warning", f"From {sample}, the validation score {spread}. Score more rows.", [remedy])


@check("target_missed", "Validation is short of the target by more than sampling noise.", fails_gate=True)
def target_missed(observed: Observed, judgement: Judgement) -> Finding | None:
    criteria, own = observed.criteria, observed.pair.validation if observed.pair else observed.unseen
    if not own or (target := criteria.target) is None:
        return None
    scale, sets = criteria.scale, {f"The score on {name}": each for name, each in observed.other_sets.items()}
    short = [
        f"{title} ({scale.say(each.error)}) is {scale.say_distance(each.error - target)} short of the target"
        for title, each in ({"Validation" if observed.pair else "The latest score": own} | sets).items()
        if ErrorPair(criteria, None, each).misses_target
    ]
    if not short:
        return None
    message = " ".join(f"{each} ({scale.say(target)})." for each in short)
    remedy = Suggestion(
        "get_more_data", Priority.USUAL, message, "Train on more rows like those of the set that is short"
    )
    return Finding("critical", message, [] if ErrorPair(criteria, None, own).misses_target else [remedy])


@check(
    "possible_leakage",
    "Validation is clearly better than the best possible score, or a column gives the target away.",
    fails_gate=True,
)
def possible_leakage(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, refits = observed.pair, observed.experiment.refits
    if refits and refits.leaks:
        facts = f"The target can be read off {listed(refits.leaks)} alone."
        cure = "Leave out what is made from the target, or is known only after it."
        remedy = Suggestion(
            "check_leakage", Priority.FIX, f"{facts} {cure}", f"Check {listed(refits.leaks)} for a leak"
        )
        return Finding("critical", f"{facts} {cure}", [remedy])
    if not pair or pair.best is None or judgement.basis != "beats_best":
        return None
    best, by = pair.scale.say(pair.best), pair.scale.say_distance(pair.best - pair.validation.error)
    search = (
        f"No honest model beats the best possible by {by}. Look for rows in both sets, features made from the target, "
        "and preprocessing that was fitted before the split."
    )
    return Finding(
        "critical",
        f"Validation is {by} better than the best possible ({best}), which chance does not explain. "
        "Find the leak, or correct best_possible.",
        [
            Suggestion("check_leakage", Priority.FIX, search),
            Suggestion("estimate_best_possible", Priority.USUAL, f"If nothing leaks, {best} is not the best possible."),
        ],
    )


@check("too_good", "A held-out score is so near to perfect that the model probably sees its answer.")
def too_good(observed: Observed, judgement: Judgement) -> Finding | None:
    refits = observed.experiment.refits
    if refits and refits.leaks:
        return None
    if (observed.criteria.baseline and not refits) or not (
        said := _too_good_on_a_table(observed)
        or _columns_restate_the_target(observed)
        or _sees_the_next_token(observed)
    ):
        return None
    facts, search = said
    return Finding("warning", facts, [Suggestion("check_leakage", Priority.FIX, search)], blocks_shipping=True)


def _too_good_on_a_table(observed: Observed) -> tuple[str, str] | None:
    source = observed.experiment.compared[-1].runs[-1].source
    is_table = observed.criteria.family in _OF_TABLES or (source is not None and source.format == "scikit-learn")
    for pair in filter(None, (observed.pair, *observed.other_metrics)) if is_table else ():
        if pair.scale.metric.name in _SUSPECT_RATES and not exceeds(pair.validation.error, _TOO_FEW_ERRORS):
            score = pair.scale.say(pair.validation.error)
            facts = f"Validation {pair.scale.name} ({score}) is suspiciously good for a table."
            return facts, "Look for a column that is made from the label or known only after it, and for copied rows."
    return None


def _columns_restate_the_target(observed: Observed) -> tuple[str, str] | None:
    """Such as a total and its other part, neither of which gives the target away by itself."""
    criteria, refits = observed.criteria, observed.experiment.refits
    power = _POWERS_OF_THE_ERROR.get(criteria.scale.metric.name.removeprefix("neg_"))
    if not refits or not power or not criteria.dummy or not observed.pair:
        return None
    reached = min(observed.pair.validation.error, criteria.dummy if criteria.best is None else criteria.best)
    if exceeds((reached / criteria.dummy) ** power, TOO_LITTLE_LEFT):
        return None
    facts = f"These columns predict the target almost perfectly, at {criteria.scale.say(reached)}."
    return facts, "Look for columns that together restate the target, and are known only after it."


def _sees_the_next_token(observed: Observed) -> tuple[str, str] | None:
    run, own = observed.run, observed.pair.validation if observed.pair else observed.unseen
    if not run or not own or not is_objective(run.criteria.scale.metric) or not 0 < own.error < _NEAR_ZERO_NATS:
        return None
    # A regression may start as high, but is counted in epochs.
    loss = run.training_loss or run.validation
    from_scratch = loss and starts_as_a_language_model(loss.first) and (run.step_name != "epoch" or not run.steps[0])
    if (run.setup.objective or from_scratch) not in ("next_token", True):
        return None
    facts = f"A next-token loss of {number(own.error)} on new text is far below what any language allows."
    return facts, "Check the causal mask and the shift of the labels, and that the text is not in both sets."


@check("validation_reused", "So many candidates were compared that the winner's validation score is too optimistic.")
def validation_reused(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, tried = observed.pair, observed.criteria.request.context.candidates_tried
    if not pair or not tried:
        return None
    if pair.validation.has_interval:
        optimism = expected_maximum(tried) * pair.validation.margin / Z
        if not exceeds(optimism, pair.tolerance):
            return None
        size = f"by up to {pair.scale.say_distance(optimism)}"
    elif tried >= _MANY_CANDIDATES:
        size = "by an amount that n_validation would tell"
    else:
        return None
    score = pair.scale.say(pair.validation.error)
    flaw = f"As the best of {tried:,} candidates on one validation set, {score} is too optimistic {size}."
    remedy = Suggestion("fix_measurement", doubt_priority(judgement), flaw, "Score the winner on an untouched test set")
    is_untested = observed.test is None
    message = f"{flaw} Score the winner once on rows that it was not chosen on."
    return Finding("warning", message, [remedy] if is_untested else [], blocks_shipping=is_untested)


@check("test_gap", "The test score is clearly worse than validation.", fails_gate=True)
def worse_on_test(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, test = observed.pair, observed.test
    if not pair or not test:
        return None
    gap, scale = difference(test, pair.validation), pair.scale
    if not exceeds(gap.surely_above, observed.criteria.tolerance(pair.validation.error)):
        return None
    drop = f"The test score ({scale.say(test.error)}) is {scale.say_distance(gap.error)} worse than validation"
    reason = f"{drop}, so choices made on validation do not carry over."
    remedy = Suggestion("fix_measurement", doubt_priority(judgement), reason, "Draw a fresh validation set")
    return Finding("critical", f"{drop}. The validation set is overused, leaky, or unlike the test set.", [remedy])


@check("random_split_of_time_series", "Rows that have an order in time were split at random.")
def random_split_of_time_series(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, context = observed.pair, observed.criteria.request.context
    if not pair or not context.time_ordered or context.split != "random":
        return None
    flaw = (
        f"A random split lets the model see the future, so {pair.scale.say(pair.validation.error)} is too optimistic."
    )
    remedy = Suggestion("fix_measurement", doubt_priority(judgement), flaw, "Validate on the latest rows")
    return Finding("warning", f"{flaw} Validate on the latest rows.", [remedy], blocks_shipping=True)


@check("forgetting", "The score on a general set fell during a fine-tune.", fails_gate=True)
def forgetting(observed: Observed, judgement: Judgement) -> Finding | None:
    criteria, scale = observed.criteria, observed.criteria.scale
    if (retention := criteria.request.context.retention) is None:
        return None
    before = measure(scale, "context.retention.before", retention.before)
    after = measure(scale, "context.retention.after", retention.after)
    if not exceeds(difference(after, before).surely_above, criteria.least_change(before.error)):
        return None
    loss = f"The score on the general set went from {scale.say(before.error)} to {scale.say(after.error)}"
    remedy = Suggestion(
        "lower_learning_rate",
        doubt_priority(judgement),
        f"{loss}. Smaller steps, and rehearsing the old task, keep the weights near where they began.",
        "Lower the learning rate, and mix general data into the fine-tune",
    )
    return Finding("critical", f"{loss}: the model has lost some of what it could do before.", [remedy])


@check("not_comparable", "Training is missing, or is measured in another way or on another scale, so no gap is taken.")
def not_comparable(observed: Observed, judgement: Judgement) -> Finding | None:
    pair, run, request = observed.pair, observed.run, observed.criteria.request
    if not pair:
        return None
    if run and (ratio := run.scale_ratio):
        size = f"{number(round(max(ratio, 1 / ratio), 1))} times {'as large' if ratio > 1 else 'smaller'}"
        message = (
            f"From the start, the training {pair.scale.name} is about {size} {'as' if ratio > 1 else 'than'} the "
            "validation one, while a real gap starts near nothing and grows. The usual causes are gradient "
            "accumulation, a sum against a mean, or a penalty in one of them. Only the trend is judged."
        )
        reason = "Score the training rows once with the evaluation code. If that differs from the log, fix the log."
        remedy = Suggestion("fix_measurement", Priority.FOLLOW_UP, reason, "Log both losses on one scale")
        return Finding("warning", message, [remedy])
    if run and run.train_metric:
        cause = f"Training is measured in {run.train_metric} and validation in {pair.scale.name}"
        return Finding("warning", f"{cause}, so only the trend is judged. Log one metric on both sets.")
    if pair.train is None:
        may_be_sklearn = request.kind in ("sweep", "metrics") and observed.criteria.family != "prompt"
        how = " In scikit-learn, pass return_train_score=True." if may_be_sklearn else ""
        return Finding(
            "info",
            "There is no training score, so no gap is taken. Logging one would show whether the model is too simple "
            f"or overfits.{how}",
        )
    is_guessed_percent = request.unit is None and pair.scale.unit == "percent" and request.kind == "metrics"
    if is_guessed_percent and may_be_fraction(pair.train.score, pair.validation.score):
        score = number(pair.train.score)
        return Finding(
            "warning", f"Training ({score}) was read as {score}%. If it is a fraction, write both in one unit."
        )
    return None


@check("failed_points", "Some points or folds were null, NaN or infinite, and were left out.", when_broken=True)
def failed_points(observed: Observed, judgement: Judgement) -> Finding | None:
    if not observed.failures or not observed.failures.failed:
        return None
    return Finding("warning", observed.failures.omission.why)


@check(
    "incomplete",
    "So much of what was to be judged is missing that the rest does not stand for it.",
    fails_gate=True,
    when_broken=True,
)
def incomplete(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (missing := what_is_missing(observed.omissions)):
        return None
    if observed.run and not observed.run.is_validated and not observed.unseen and observed.criteria.target is not None:
        # Nothing was lost, and the advice to evaluate stands.
        return Finding("critical", missing)
    reason = (
        "What is lost is seldom a random part: the hard cases are the ones that fail. Find out why, and send it all."
    )
    return Finding(
        "critical", missing, [Suggestion("fix_measurement", Priority.DOUBT, reason, "Recover what is missing")]
    )


@check("double_descent", "Validation gets worse and then better again, against capacity, steps or data size.")
def double_descent(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (turns := observed.second_descent()):
        return None
    valley, peak, recovery = (f"{observed.criteria.scale.say(error)} at {place}" for place, error in turns)
    moral = {
        "history": "Give early stopping enough patience to get past the rise.",
        "sweep": "Past the peak, a larger model is no sign of overfitting.",
    }.get(
        observed.criteria.request.kind, "The peak is where the model can just fit its rows, and a penalty flattens it."
    )
    explanation = f"Validation goes from {valley} to {peak}, then improves again to {recovery}"
    return Finding("info", f"{explanation}, which is called double descent. {moral}")


@check("far_forecast", "A forecast reaches further than any that was tested.")
def far_forecast(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (reach := observed.untested_reach()):
        return None
    return Finding(
        "info",
        f"A forecast reaches {number(round(reach, 1))} times as far as what was measured. None was tested that far "
        "ahead, so its interval is widened and not calibrated.",
    )
