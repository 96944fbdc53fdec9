"""Warnings that the scores raise by themselves. A check is one function, and one line in CHECKS."""

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.remedies import cures
from fitdoctor.diagnosis.verdict import Finding
from fitdoctor.schemas.numerals import count

# Noise of more than this share of the error hides most real differences between models.
_NOISY_SHARE = 0.2
# Where a metric gives no interval: the usual least for a mean to be trusted.
_FEW_ROWS = 30


def zero_train_error(draft: Draft, case: Case, finding: Finding) -> None:
    if not case.fits_exactly:
        return
    harmful = finding.verdict in ("overfitting", "both")
    meaning = "The model has fitted the noise as well" if harmful else "That says nothing about new rows"
    draft.warn(
        "zero_train_error",
        "warning" if harmful else "info",
        f"The training score is perfect. {meaning}: go by the validation score, "
        f"{case.scale.say(case.validation.error)}.",
    )


def below_noise_floor(draft: Draft, case: Case, finding: Finding) -> None:
    best, say = case.task.best, case.scale.say
    if best is None or not case.train or not exceeds(best, case.train.error):
        return
    draft.warn(
        "below_noise_floor",
        "warning" if finding.verdict in ("overfitting", "both") else "info",
        f"Training ({say(case.train.error)}) is better than the best possible ({say(best)}), so bias is reported as 0. "
        "Either the model has fitted noise, or best_possible is too cautious.",
    )


def validation_below_train(draft: Draft, case: Case, finding: Finding) -> None:
    if not case.gap or case.gap.error >= 0:
        return
    task = case.task
    lead = f"Validation is {case.scale.say_distance(case.gap.error)} better than training"
    if task.request.context.train_time_regularization or task.request.kind == "history":
        cause = "That is ordinary where the training score is averaged over an epoch, or taken under regularisation."
    elif not case.validation_leads or case.gap.surely_below >= 0:
        cause = "A difference of that size can be chance."
    else:
        is_network = task.family in (None, "neural_network", "fine_tune")
        also = ", or training scored with dropout or augmentation on" if is_network else ""
        draft.warn(
            "validation_below_train", "warning", f"{lead}. Look for a small, easy or leaky validation set{also}."
        )
        return
    draft.warn("validation_below_train", "info", f"{lead}, so variance is reported as 0. {cause}")


def doubtful_measurement(draft: Draft, case: Case, finding: Finding) -> None:
    if case.gap and case.validation_leads and case.task.request.kind != "history":
        draft.advise(
            "fix_measurement",
            f"Validation beats training by {case.scale.say_distance(case.gap.error)}, so the two are not measured "
            "alike. Score both sets with the final model, and check that they are drawn from the same rows.",
            first=True,
        )


def best_possible_assumed(draft: Draft, case: Case, finding: Finding) -> None:
    if "C7" not in draft.cells:
        return
    scale, flip = case.scale, case.flips_at
    turn = f" Bias is the larger ruler only if it is better than {scale.say(flip)}." if flip is not None else ""
    if case.best_is_perfect:
        message = f"best_possible is a perfect {scale.say(0)}, which noisy labels rule out on most tasks.{turn}"
        draft.warn("best_possible_assumed", "warning", message)
        if finding.verdict != "good_fit":
            draft.advise(
                "estimate_best_possible", f"Any error that no model avoids counts as bias against {scale.say(0)}."
            )
    elif case.bias_at_most:
        bound = scale.say_distance(case.bias_at_most)
        draft.warn("best_possible_assumed", "info", f"Without best_possible, bias is anything up to {bound}.{turn}")


def small_validation_set(draft: Draft, case: Case, finding: Finding) -> None:
    estimate, rows = case.validation, case.validation.rows or case.task.request.n_validation
    if estimate.has_interval:
        noisy = exceeds(estimate.margin, max(case.tolerance, _NOISY_SHARE * abs(estimate.error)))
        if not noisy and finding.ground != "noise":
            return
        spread = f"is uncertain by {case.scale.say_distance(estimate.margin)} either way"
    elif rows and rows < _FEW_ROWS:
        spread = "is mostly chance"
    else:
        return
    sample = count(rows, "row") if rows else count(estimate.folds, "fold")
    draft.warn("small_validation_set", "warning", f"From {sample}, the validation score {spread}. Score more rows.")
    if "cross_validate" not in draft.actions:
        draft.advise("cross_validate", f"A score from {sample} {spread}.", first=finding.verdict == "good_fit")


def possible_leakage(draft: Draft, case: Case, finding: Finding) -> None:
    best, scale = case.task.best, case.scale
    if best is None or finding.ground != "beats_best":
        return
    by = scale.say_distance(best - case.validation.error)
    draft.warn(
        "possible_leakage",
        "critical",
        f"Validation is {by} better than the best possible ({scale.say(best)}), which chance does not explain. "
        "Find the leak, or correct best_possible.",
    )
    draft.advise("estimate_best_possible", f"If nothing leaks, {scale.say(best)} is not the best possible.")
    draft.advise(
        "check_leakage",
        f"No honest model beats the best possible by {by}. Look for rows in both sets, features made from the target, "
        "and preprocessing that was fitted before the split.",
        first=True,
    )


def target_missed(draft: Draft, case: Case, finding: Finding) -> None:
    target, scale = case.task.target, case.scale
    if target is not None and case.misses_target:
        draft.warn(
            "target_missed",
            "critical",
            f"Validation ({scale.say(case.validation.error)}) is {scale.say_distance(case.validation.error - target)} "
            f"short of the target ({scale.say(target)}).",
        )


def no_learning(draft: Draft, case: Case, finding: Finding) -> None:
    if not case.at_chance(case.validation):
        return
    score = f"{case.scale.name} of {case.scale.say(case.validation.error)}"
    draft.warn("no_learning", "critical", f"A validation {score} is no better than a model that ignores its inputs.")
    if case.train and case.at_chance(case.train):
        trained = " and that the weights are being updated" if "train_longer" in cures(case.task.family) else ""
        draft.advise(
            "fix_measurement",
            f"Even the training rows score {case.scale.say(case.train.error)}. Check that labels line up with their "
            f"inputs{trained}.",
            title="Check the labels and the pipeline",
        )


def failed_folds(draft: Draft, case: Case, finding: Finding) -> None:
    if failed := max(case.validation.failed_folds, case.train.failed_folds if case.train else 0):
        draft.warn("failed_points", "warning", f"{count(failed, 'fold')} had no score, and the rest were averaged.")


# A later check's action goes before an earlier one's.
CHECKS = (
    zero_train_error,
    below_noise_floor,
    validation_below_train,
    best_possible_assumed,
    small_validation_set,
    doubtful_measurement,
    target_missed,
    no_learning,
    failed_folds,
    possible_leakage,
)
