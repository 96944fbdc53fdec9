"""Warnings that the validation score itself may lie, from what the request's context tells."""

from statistics import NormalDist

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.estimates import Z, difference, measure
from fitdoctor.diagnosis.floats import exceeds

# Without a sample size the optimism cannot be worked out; from here on it is two standard errors or so.
_MANY_CANDIDATES = 20


def expected_maximum(draws: int) -> float:
    """Of this many standard normal draws, by Blom's approximation."""
    return -NormalDist().inv_cdf((1 - 0.375) / (draws + 0.25))


def validation_reused(draft: Draft, case: Case) -> None:
    tried, scale, estimate = case.task.request.context.candidates_tried or 1, case.scale, case.validation
    if estimate.has_interval:
        optimism = expected_maximum(tried) * estimate.margin / Z
        if not exceeds(optimism, case.tolerance):
            return
        size = f"by up to {scale.say_distance(optimism)}"
    elif tried >= _MANY_CANDIDATES:
        size = "by an amount that n_validation would tell"
    else:
        return
    flattery = f"The best of {tried:,} candidates on one validation set flatters its {scale.say(estimate.error)} {size}"
    draft.warn("validation_reused", "warning", f"{flattery}. Score the winner once on rows that it was not chosen on.")
    if case.task.request.context.test is None:
        _doubt(draft, "Score the winner on an untouched test set", f"{flattery}.")


def worse_on_test(draft: Draft, case: Case) -> None:
    task, scale = case.task, case.scale
    if task.request.context.test is None:
        return
    # A test set is taken to be as large as the validation set, unless counts give its size.
    test = measure(scale, "context.test", task.request.context.test, case.validation.rows)
    gap = difference(test, case.validation)
    if exceeds(gap.surely_above, task.tolerance(case.validation.error)):
        drop = f"The test score ({scale.say(test.error)}) is {scale.say_distance(gap.error)} worse than validation"
        draft.warn("test_gap", "critical", f"{drop}. The validation set is overused, leaky, or unlike the test set.")
        _doubt(draft, "Draw a fresh validation set", f"{drop}, so choices made on validation do not carry over.")


def random_split_of_time_series(draft: Draft, case: Case) -> None:
    context = case.task.request.context
    if context.time_ordered and context.split == "random":
        flaw = f"A random split lets the model see the future, so {case.scale.say(case.validation.error)} flatters it"
        draft.warn("random_split_of_time_series", "warning", f"{flaw}. Validate on the latest rows.")
        _doubt(draft, "Validate on the latest rows", f"{flaw}.")


def forgetting(draft: Draft, case: Case) -> None:
    retention, scale = case.task.request.context.retention, case.scale
    if retention is None:
        return
    before = measure(scale, "context.retention.before", retention.before)
    after = measure(scale, "context.retention.after", retention.after)
    if exceeds(difference(after, before).surely_above, case.task.least_change(before.error)):
        loss = f"The score on the general set went from {scale.say(before.error)} to {scale.say(after.error)}"
        draft.warn("forgetting", "critical", f"{loss}: the model has lost some of what it could do before.")
        draft.advise(
            "lower_learning_rate",
            f"{loss}. Smaller steps, and rehearsing the old task, keep the weights near where they began.",
            title="Lower the learning rate, and mix general data into the fine-tune",
            first=draft.verdict in ("good_fit", "inconclusive"),
        )


def _doubt(draft: Draft, title: str, reason: str) -> None:
    """A flattered score cannot show that a model is good, though it can still show that it is bad."""
    draft.withdraw("ship")
    draft.advise("fix_measurement", reason, title=title, first=draft.verdict in ("good_fit", "inconclusive"))


CONTEXT_CHECKS = (forgetting, validation_reused, random_split_of_time_series, worse_on_test)
