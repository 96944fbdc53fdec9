"""What the course of a run means, and what to do about it."""

from fitdoctor.diagnosis import trend, wording
from fitdoctor.diagnosis.advice import AGAINST_VARIANCE
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.run import Run
from fitdoctor.diagnosis.verdict import Finding
from fitdoctor.schemas.numerals import count


def describe_divergence(run: Run) -> Draft:
    scale, good = run.task.scale, run.timeline.validation.good
    if run.best is None:
        facts = f"No validation {scale.name} is finite, and training ends in NaN or infinity."
    else:
        reached = (
            f"Validation {scale.name} reached {scale.say(run.validation_error(run.best))} at {run.place(run.best)}"
        )
        if run.timeline.ends_failed:
            facts = f"{reached}, and the run ends in scores that are not finite."
        else:
            facts = f"{reached}, then blew up to {scale.say(run.validation_error(good[-1]))} together with training."
    draft = Draft(run.task, "diverged", facts, wording.CONCLUSIONS["diverged"])
    resume = "Start again" if run.best is None else f"Resume from {run.place(run.best)}"
    draft.advise(
        "lower_learning_rate", f"Steps that are too large are the usual cause. {resume} at a third of the rate."
    )
    draft.advise(
        "fix_measurement",
        "One bad batch is enough: look for NaN or huge inputs, a logarithm of 0, and overflow in half precision.",
        title="Check the data and the loss for values that overflow",
    )
    draft.discourage("train_longer", "A run that has diverged does not come back by going on.")
    return draft


def describe_course(draft: Draft, run: Run, case: Case, finding: Finding, best: int) -> None:
    if run.trend == "turned_up":
        _turned_up(draft, run, case, finding, best)
    elif finding.ground == "curve":
        _stuck(draft, run, case)
    else:
        _going_on(draft, run, case, finding, best)


def _turned_up(draft: Draft, run: Run, case: Case, finding: Finding, best: int) -> None:
    scale, last = case.scale, int(run.timeline.validation.good[-1])
    lowest, final = run.validation_error(best), run.validation_error(last)
    story = f"was best at {run.place(best)} ({scale.say(lowest)}) and ends at {scale.say(final)}"
    reason = f"Training on from {run.place(best)} to {run.place(last)} cost {scale.say_distance(final - lowest)}."
    draft.discourage("train_longer", reason)
    if case.task.request.context.restores_best:
        _tell(draft, case, finding, f"{story}, and the best checkpoint is the one kept")
        draft.advise("stop_early", f"{reason} The kept model is spared that, but the time is lost.")
        return
    before, after = run.train_at(best), run.train_at(last)
    if before is not None and after is not None:
        story += f", while training went from {scale.say(scale.error(before))} to {scale.say(scale.error(after))}"
    draft.facts = f"Validation {scale.name} {story}."
    if finding.ground == "curve":
        draft.withdraw("increase_capacity")
        if not case.gap or case.gap.error <= 0:
            draft.withdraw(*AGAINST_VARIANCE)
            draft.advise("regularize", f"{reason} A constraint puts that turn off.")
    first = finding.ground == "curve"
    draft.advise("stop_early", reason, title=f"Stop at {run.place(best)}, or restore that checkpoint", first=first)


def _stuck(draft: Draft, run: Run, case: Case) -> None:
    level = f"{case.scale.say(case.validation.error)} through {count(len(run.timeline.validation.good), 'evaluation')}"
    draft.facts = f"Validation {case.scale.name} stays at about {level}, and training does not improve either."
    draft.conclusion = "The model is not learning"
    draft.warn("no_learning", "critical", f"The score stays at about {level}. Find out why before tuning anything.")
    draft.actions.clear()
    draft.avoid.clear()
    draft.advise(
        "fix_measurement",
        f"A score that stays at {level} points to a fault: frozen weights, a rate of 0, or labels out of line with "
        "their inputs. A sound pipeline can fit one small batch perfectly.",
        title="Check that the model can fit a single batch",
    )
    draft.advise("lower_learning_rate", "A rate that is too high can end learning in the first steps.")
    draft.discourage("train_longer", f"Nothing has changed from {level}.")
    draft.discourage("get_more_data", "The model does not learn from the rows that it has.")


def _going_on(draft: Draft, run: Run, case: Case, finding: Finding, best: int) -> None:
    scale, good = case.scale, run.timeline.validation.good
    start, end = (scale.say(run.validation_error(index)) for index in (good[0], good[-1]))
    if run.trend == "too_short":
        _tell(draft, case, finding, f"ends at {end} after only {count(len(good), 'evaluation')}")
        if finding.verdict == "inconclusive":
            draft.conclusion = "That is too few to show a trend"
            reason = f"A trend takes at least {trend.MIN_POINTS} evaluations, and this run has {len(good)}."
            draft.advise("train_longer", reason, title="Train for longer, or evaluate more often", first=True)
    elif run.trend == "improving":
        story = f"went from {start} to {end} and is still improving at {run.place(good[-1])}"
        _tell(draft, case, finding, story)
        _still_improving(draft, finding, f"Validation {story}.")
    else:
        lowest = f" (best: {scale.say(run.validation_error(best))} at {run.place(best)})" if best != good[-1] else ""
        swings = run.validation is not None and trend.swings(run.validation)
        course = "swings widely with no clear trend," if swings else "has levelled off"
        _tell(draft, case, finding, f"{course} and ends at {end}{lowest}")
        if swings:
            reason = f"The score jumps between evaluations, so {end} is partly luck. Smaller steps settle the model."
            draft.advise("lower_learning_rate", reason)
            draft.advise("cross_validate", "If the model is settled, the jumps come of scoring too few rows.")
        draft.discourage(
            "train_longer", f"Validation shows no clear gain over the last third of the run, and ends at {end}."
        )
        if finding.ground in ("no_reference", "gap_is_normal", "no_gap"):
            draft.conclusion = "It has not turned up, and only the task can say whether that score is good"


def _still_improving(draft: Draft, finding: Finding, reason: str) -> None:
    if finding.verdict == "overfitting":
        draft.discourage("stop_early", reason)
        return
    if finding.ground in ("no_reference", "gap_is_normal", "no_gap"):
        draft.conclusion = "Nothing has gone wrong so far"
    draft.withdraw(*AGAINST_VARIANCE)
    draft.discourage("stop_early", reason)
    draft.advise("train_longer", reason, first=finding.verdict != "good_fit")


def _tell(draft: Draft, case: Case, finding: Finding, story: str) -> None:
    """Lead the summary with the course, and follow it with whatever the verdict rests on."""
    task, scale = case.task, case.scale
    if task.best is not None or task.target is not None:
        rest = f"; {wording.lower_first(draft.facts)}"
    else:
        rest = f"; training stands at {scale.say(case.train.error)}." if case.train else "."
    draft.facts = f"Validation {scale.name} {story}{rest}"
