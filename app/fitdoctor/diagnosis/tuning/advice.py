"""From the suggestions for the best run to those that are left, and to the next run in the user's own settings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fitdoctor.diagnosis.actions import Advice, title_of, upper_first
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.diagnosis.prospects import SOMETIMES
from fitdoctor.diagnosis.tuning.planning import Plan
from fitdoctor.diagnosis.tuning.trials import Trial, Trials
from fitdoctor.diagnosis.tuning.values import Number, Values, code_of, in_range, is_length, is_number
from fitdoctor.schemas.codes import ActionCode, ModelFamily
from fitdoctor.schemas.next_run import NextRun
from fitdoctor.schemas.numerals import position, probability
from fitdoctor.schemas.seed_names import short_names
from fitdoctor.schemas.setting_names import number_for, role_of

# With at least so strong a case for one of these, another run is not what is needed.
_NO_RUN: dict[ActionCode, Priority] = {
    "ship": Priority.SHOWN,
    "check_leakage": Priority.FIX,
    "fix_measurement": Priority.FIX,
}
_RERUNS: tuple[ActionCode, ...] = (
    *("increase_capacity", "reduce_capacity", "regularize", "reduce_regularization", "train_longer"),
    *("raise_learning_rate", "lower_learning_rate", "add_features", "augment_data", "ensemble", "move_threshold"),
)
# One step of a setting that counts something, and of any other. Less is lost in the noise of seeds.
_WHOLE_STEP, _STEP = 2, 3
# Where a penalty that was off starts.
_FIRST_VALUES = {"dropout": 0.1, "weight_decay": 0.01}
# A move that the runs point to is worth making where it should save this share of the error.
_WORTH_A_RUN = 0.002


def tuned(
    suggestions: Iterable[Suggestion], trials: Trials, family: ModelFamily | None, is_tuning: bool
) -> Iterator[Suggestion]:
    """Each with its values, less what was tried and lost, and with what the runs themselves point to."""
    start, own = trials.best.values, list(suggestions)
    if start:
        own = [each if each.against else _with_values(each, start, family) for each in own]
    if trials.varied:
        plan = Plan(trials)
        forecast = [name for each in own if each.expected for name in each.values or ()]
        own += [each for each in plan.moves(forecast) if (each.gain or 0) >= _WORTH_A_RUN]
        own = [_unless_tried(each, plan) for each in own]
    left = [each for each in own if not each.against]
    if is_tuning and not any(each.values and each.priority <= Priority.MEASURED for each in left):
        left += _long_shot(own)
    # One value of a setting may be ruled out and another still be open.
    still_open = {each.code for each in left if each.values and each.gain is not None}
    refused = (each for each in own if each.against and not each.is_aside)
    yield from (each for each in refused if each.code not in still_open or each.priority < Priority.MEASURED)
    # Whoever sends their rate is tuning their settings, so a change that can be typed into them goes first.
    is_typed = any(each.values and each.gain for each in left) and number_for(trials.best.settings, "rate")
    for each in left:
        is_behind = is_typed and each.priority == Priority.MEASURED and not each.values
        yield each._replace(priority=Priority.ASK) if is_behind else _titled(each, start)


def _unless_tried(suggestion: Suggestion, plan: Plan) -> Suggestion:
    if not suggestion.values or not (objection := plan.objection(suggestion.values)):
        return suggestion
    return Suggestion(suggestion.code, Priority.MEASURED, objection, against=True, is_aside=suggestion.is_aside)


def _long_shot(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """In a search the best run is kept whatever the next one gives, so a fair chance is worth its risk."""
    chances = [
        (each.expected["p_helps"], each) for each in suggestions if each.against and each.values and each.expected
    ]
    chance, best = max(chances, key=lambda each: each[0], default=(0.0, None))
    if best is None or chance < SOMETIMES:
        return []
    reason = f"Nothing likelier is left to try. The chance that the error falls by 2% or more is {probability(chance)}."
    return [best._replace(against=False, reason=reason, gain=_WORTH_A_RUN, is_prospect=False)]


def next_run(actions: Sequence[Suggestion], start: Trial, family: ModelFamily | None) -> NextRun | None:
    """The first change that is advised. Those from `LATER` on are cures for what is not proven."""
    if not (chosen := _first_rerun(actions)):
        return None
    values, origin = chosen.values or {}, chosen.start_from or start.name
    return NextRun(
        start_from=origin,
        settings={name: values.get(name, old) for name, old in start.settings.items() if origin == start.name},
        threshold=chosen.threshold,
        change=chosen.title or title_of(chosen.code, family),
        action=chosen.code,
        reason=chosen.reason,
        **chosen.expected or {},
    )


def _first_rerun(actions: Sequence[Suggestion]) -> Suggestion | None:
    for each in actions:
        if each.is_same_run or each.priority <= _NO_RUN.get(each.code, 0):
            break
        if (each.code in _RERUNS or each.values) and each.priority < Priority.LATER:
            return each
    return None


def from_the_best(
    own: Iterable[Suggestion], best: Advice, proposal: NextRun | None, trials: Trials
) -> Iterator[Suggestion]:
    """For a run that is not the best: what mends it, and in place of any other change the best run's."""
    if not trials.varied:
        yield from own
        return
    yield from (each for each in own if each.code not in _RERUNS and not each.values)
    yield from (
        each._replace(is_prospect=False) for each in best.avoid if each.priority == Priority.MEASURED and not each.gain
    )
    for each in best.actions if proposal else ():
        if proposal and each.code == proposal.action:
            name = short_names(trial.name for trial in trials.all)[trials.best.name]
            title = f"Go back to {name}, and {lower_first(proposal.change)}"
            yield each._replace(priority=Priority.FIX, title=title, is_prospect=False)


def _with_values(suggestion: Suggestion, start: Values, family: ModelFamily | None) -> Suggestion:
    """Advice in words gets one step of the first setting that it speaks of."""
    if suggestion.values is not None or suggestion.code not in _RERUNS or suggestion.is_same_run:
        return suggestion
    for name, old in start.items():
        is_fixed = family == "fine_tune" and role_of(name) in ("width", "depth")
        is_raised = next((way for way in (True, False) if code_of(name, way) == suggestion.code), None)
        if is_raised is None or is_fixed or not is_number(old) or old < 0:
            continue
        step = _WHOLE_STEP if isinstance(old, int) or is_length(name) or role_of(name) == "dropout" else _STEP
        wanted = (old * step or _FIRST_VALUES.get(role_of(name) or "", 0)) if is_raised else old / step
        if (new := in_range(name, old, wanted)) is not None:
            return suggestion._replace(values={name: new, **_in_step(start, name, new)})
    return suggestion


def _in_step(start: Values, name: str, new: Number) -> dict[str, Number]:
    """LoRA scales its update by alpha over the rank, so alpha goes with the rank."""
    scales = [each for each, value in start.items() if role_of(each) == "adapter_scale" and is_number(value)]
    return {each: round(start[each] * new / start[name]) for each in scales if role_of(name) == "rank"}


def _titled(suggestion: Suggestion, start: Values) -> Suggestion:
    if not suggestion.values:
        return suggestion
    title = upper_first(say_change(start, suggestion.values)) + suggestion.rest
    return suggestion._replace(title=title)


def say_change(start: Values, values: Mapping[str, Number]) -> str:
    said, last = [], ""
    # A card and a Trainer's state call one setting by two names.
    for name in {(role_of(name) or name, start[name]): name for name in values}.values():
        new = values[name]
        verb = "raise" if new > start[name] else "lower"
        said.append(f"{'' if verb == last else f'{verb} '}{name} from {position(start[name])} to {position(new)}")
        last = verb
    return " and ".join(said)
