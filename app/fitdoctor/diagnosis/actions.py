"""The actions: what each means for each model family, the usual ones for a verdict, and the one ranker."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple, get_args

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.observed import Judgement, Priority, Side, Suggestion
from fitdoctor.forecast.capacity import shipped_rule
from fitdoctor.runs.experiment import RowOrigin
from fitdoctor.schemas.codes import ActionCode, ModelFamily
from fitdoctor.schemas.numerals import probability

FAMILY_NAMES: dict[ModelFamily, str] = {
    "linear": "a linear model",
    "decision_tree": "a decision tree",
    "random_forest": "a random forest",
    "gradient_boosting": "gradient boosting",
    "nearest_neighbors": "nearest neighbours",
    "svm": "a support vector machine",
    "neural_network": "a neural network",
    "fine_tune": "a fine-tune",
    "prompt": "a prompt",
}

TITLES: dict[ActionCode, str] = {
    "increase_capacity": "Use a larger or more flexible model",
    "add_features": "Add features that carry more signal",
    "reduce_regularization": "Regularise less",
    "train_longer": "Train for longer",
    "regularize": "Regularise more",
    "reduce_capacity": "Use a simpler model",
    "stop_early": "Stop training at the best validation score",
    "get_more_data": "Get more training data",
    "augment_data": "Augment the training data",
    "ensemble": "Average several models",
    "fix_measurement": "Fix how the scores are measured",
    "estimate_best_possible": "Estimate the best possible score",
    "check_leakage": "Check for leakage",
    "cross_validate": "Cross-validate, or score more rows",
    "lower_learning_rate": "Lower the learning rate",
    "raise_learning_rate": "Raise the learning rate",
    "move_threshold": "Decide at another probability",
    "change_model": "Use another kind of model",
    "ship": "Ship it",
}

# The cures that a family has, the best for bias and the best for variance first. One that is not listed is not advised.
_CURES: dict[ModelFamily | None, dict[ActionCode, str | None]] = {
    None: dict.fromkeys(
        [
            *("increase_capacity", "add_features", "reduce_regularization", "train_longer"),
            *("regularize", "get_more_data", "reduce_capacity"),
        ]
    ),
    "linear": {
        "reduce_regularization": "Weaken the penalty (lower alpha, or higher C)",
        "add_features": "Add interactions, splines or new features",
        "increase_capacity": "Move to a non-linear model",
        "regularize": "Strengthen the penalty (higher alpha, or lower C)",
        "get_more_data": None,
        "reduce_capacity": "Drop weak or collinear features",
    },
    "decision_tree": {
        "increase_capacity": "Grow the tree deeper, or allow smaller leaves",
        "add_features": None,
        "reduce_regularization": "Prune less (lower ccp_alpha)",
        "reduce_capacity": "Limit the depth, or require larger leaves",
        "ensemble": "Average many trees in a random forest",
        "get_more_data": None,
        "regularize": "Prune the tree (raise ccp_alpha)",
    },
    "random_forest": {
        "increase_capacity": "Allow smaller leaves, deeper trees or more features per split",
        "add_features": None,
        "reduce_capacity": "Require larger leaves",
        "get_more_data": None,
        "regularize": "Try fewer features per split",
    },
    "gradient_boosting": {
        "increase_capacity": "Use deeper trees or more leaves",
        "train_longer": "Boost for more rounds",
        "add_features": None,
        "reduce_regularization": "Weaken the leaf penalties, or sample more rows",
        "reduce_capacity": "Use shallower trees",
        "stop_early": "Stop boosting at the best validation score",
        "get_more_data": None,
        "regularize": "Sample rows and columns, or raise the leaf penalties",
    },
    "nearest_neighbors": {
        "increase_capacity": "Use fewer neighbours",
        "add_features": "Scale the features, and replace those that carry no signal",
        "reduce_capacity": "Use more neighbours",
        "get_more_data": None,
    },
    "svm": {
        "reduce_regularization": "Raise C",
        "increase_capacity": "Use an RBF kernel, or raise gamma",
        "add_features": None,
        "regularize": "Lower C",
        "get_more_data": None,
        "reduce_capacity": "Lower gamma, or use a linear kernel",
    },
    "neural_network": {
        "increase_capacity": "Make the network wider or deeper",
        "train_longer": None,
        "reduce_regularization": "Lower weight decay or dropout",
        "add_features": "Give the network richer inputs",
        "regularize": "Add weight decay or dropout",
        "augment_data": None,
        "get_more_data": None,
        "stop_early": None,
    },
    "fine_tune": {
        "increase_capacity": "Raise the adapter rank, unfreeze more, or start from a larger model",
        "train_longer": None,
        "reduce_regularization": "Lower weight decay or dropout",
        "stop_early": None,
        "regularize": "Add weight decay or dropout",
        "get_more_data": None,
        "reduce_capacity": "Lower the adapter rank, or freeze more of the model",
    },
    "prompt": {
        "add_features": "Put the missing context, definitions or examples in the prompt",
        "increase_capacity": "Use a stronger model, or split the task into steps",
        "reduce_capacity": "Cut the instructions that were written for single examples",
        "get_more_data": "Tune on more, and more varied, examples",
        "ensemble": "Take a vote over several answers",
    },
}

# A family's first cure for each side, where scores alone chose it: a guess, and worded as one.
_GUESSES: dict[ModelFamily, dict[Side, str]] = {
    "linear": {
        "bias": "Try a weaker penalty (lower alpha, or higher C)",
        "variance": "Try a stronger penalty (higher alpha, or lower C)",
    },
    "decision_tree": {"bias": "Try a deeper tree, or smaller leaves", "variance": "Try less depth, or larger leaves"},
    "random_forest": {
        "bias": "Try smaller leaves, deeper trees or more features per split",
        "variance": "Try larger leaves",
    },
    "gradient_boosting": {"bias": "Try deeper trees or more leaves", "variance": "Try shallower trees"},
    "nearest_neighbors": {"bias": "Try fewer neighbours", "variance": "Try more neighbours"},
    "svm": {"bias": "Try a higher C", "variance": "Try a lower C"},
}

# How each cure works. In a reason it follows the size of the bias or the variance.
_WHY: dict[Side, dict[ActionCode, str]] = {
    "bias": {
        "increase_capacity": "A more flexible model fits more of the pattern.",
        "add_features": "Error that more capacity cannot remove comes from signal that the inputs lack.",
        "reduce_regularization": "A penalty that is too strong holds the fit back.",
        "train_longer": "This helps for as long as the training score still improves.",
    },
    "variance": {
        "regularize": "A constraint gives up some training fit for a better score on new rows.",
        "reduce_capacity": "A simpler model has less room to fit noise.",
        "stop_early": "The last part of training mostly fits noise.",
        "get_more_data": "More rows narrow a gap, but cost the most. A learning curve tells first what they would buy.",
        "augment_data": "Varied copies of the rows are harder to memorise.",
        "ensemble": "Averaging cancels what single models get wrong by chance.",
    },
}
AGAINST_BIAS, AGAINST_VARIANCE = tuple(_WHY["bias"]), tuple(_WHY["variance"])
FLOOR_COMMAND = "fitdoctor floor TABLE --target COLUMN --output floor.json"

_OTHER: dict[Side, Side] = {"bias": "variance", "variance": "bias"}
# These help whichever way capacity should go.
_EITHER_WAY: tuple[ActionCode, ...] = ("get_more_data", "add_features", "ensemble")
# One answer does not move a setting both ways.
_OPPOSITES: dict[ActionCode, ActionCode] = {
    "increase_capacity": "reduce_capacity",
    "reduce_regularization": "regularize",
    "train_longer": "stop_early",
    "raise_learning_rate": "lower_learning_rate",
}
_OPPOSITES |= {down: up for up, down in _OPPOSITES.items()}
# A simulation leaks nothing, and its noise floor is exact.
_NEEDLESS: dict[RowOrigin, tuple[ActionCode, ...]] = {
    "caller": (),
    "split_here": ("fix_measurement",),
    "simulated": ("fix_measurement", "check_leakage", "estimate_best_possible"),
}
_LEAKS_PAST_A_SPLIT = (
    "fitdoctor kept the held-out rows apart, but cannot tell whether every column is known when a prediction is made. "
    "Name any that is not in ignore, and a column that ties rows together, such as a patient, in groups."
)


class Advice(NamedTuple):
    actions: list[Suggestion]
    avoid: list[Suggestion]


def rank(
    suggestions: Iterable[Suggestion], family: ModelFamily | None, may_ship: bool = True, rows: RowOrigin = "caller"
) -> Advice:
    """Each action once, by its strongest case."""
    strongest: dict[ActionCode, Suggestion] = {}
    for candidate in sorted(suggestions, key=_strength):
        if candidate.code not in _NEEDLESS[rows] and (may_ship or candidate.code != "ship"):
            strongest.setdefault(candidate.code, candidate)
    if rows == "split_here" and (leak := strongest.get("check_leakage")):
        strongest["check_leakage"] = leak._replace(reason=_LEAKS_PAST_A_SPLIT)
    usual_order = _usual_order(family)

    def place(candidate: Suggestion) -> tuple[Priority, bool, float, int]:
        # Another run costs less than more data, whatever each would gain.
        is_dear = candidate.gain is not None and candidate.code == "get_more_data"
        return candidate.priority, is_dear, -(candidate.gain or 0.0), usual_order[candidate.code]

    advice, ruled_out = Advice([], []), set()
    for candidate in sorted(strongest.values(), key=place):
        if candidate.against:
            advice.avoid.append(candidate)
        elif candidate.code not in ruled_out:
            advice.actions.append(candidate)
            ruled_out.add(_OPPOSITES.get(candidate.code))
    return advice


def _strength(candidate: Suggestion) -> tuple[Priority, bool, float, bool]:
    """A measured gain outweighs the textbook, wherever in the list it is to stand. In a tie, caution wins."""
    priority = candidate.priority if candidate.gain is None else min(candidate.priority, Priority.MEASURED)
    return priority, not candidate.against, -(candidate.gain or 0.0), candidate.title is not None


@cache
def _usual_order(family: ModelFamily | None) -> dict[ActionCode, int]:
    codes: dict[ActionCode, None] = dict.fromkeys([*cures(family), *get_args(ActionCode)])
    return {code: place for place, code in enumerate(codes)}


def cures(family: ModelFamily | None) -> list[ActionCode]:
    return list(_CURES[family])


def title_of(code: ActionCode, family: ModelFamily | None) -> str:
    return _CURES[family].get(code) or TITLES[code]


def usual_candidates(pair: ErrorPair, judgement: Judgement) -> Iterator[Suggestion]:
    if judgement.verdict == "good_fit":
        yield from _shipping(pair)
        if judgement.split and judgement.lead:
            yield from cures_for(pair, judgement, judgement.lead, Priority.LATER, 1, "For what little is left: ")
    elif judgement.verdict == "inconclusive":
        yield from _finding_out(pair, judgement)
    elif judgement.lead is None:
        yield from _close_call(pair, judgement)
    elif judgement.verdict == "both":
        yield from cures_for(pair, judgement, judgement.lead, Priority.USUAL, 2)
        # Beside a long shot, the opposite way is a longer one.
        if not (judgement.split and judgement.split.is_long_shot):
            later, preface = judgement._replace(split=None), "Later, one cure at a time: "
            yield from cures_for(pair, later, _OTHER[judgement.lead], Priority.LATER, 3, preface)
    else:
        yield from _one_cure(pair, judgement, judgement.lead)
    if judgement.basis == "wide_gap":
        yield asking_for_reference(pair, Priority.FOLLOW_UP)


def cures_for(
    pair: ErrorPair, judgement: Judgement, side: Side, priority: Priority, most: int | None = None, preface: str = ""
) -> Iterator[Suggestion]:
    family, split, size = pair.criteria.family, judgement.split, _size(pair, side)
    for place, code in enumerate(_cures(family, side)[:most]):
        title, reason = None, f"{size}. {_WHY[side][code]}"
        if family and split and split.odds and place == 0:
            title = _GUESSES[family][side]
            reason = (
                f"{_corrected_size(pair, judgement)}. This is a guess from the scores: one step helped in "
                f"{probability(split.odds.helps)} of real cases like this, and hurt in {probability(split.odds.hurts)}."
            )
        elif family and split and code == "get_more_data":
            saved = shipped_rule().twice_the_data[family]
            reason = f"{size}. In real cases of this kind, twice the data saved a median {saved:.0%} of the error."
        # A long shot is told, but is not the next run.
        is_put_off = split and split.is_long_shot and code not in _EITHER_WAY
        yield Suggestion(code, Priority.LATER if is_put_off else priority, upper_first(preface + reason), title)


def asking_for_reference(pair: ErrorPair, priority: Priority) -> Suggestion:
    has_target, validation = pair.criteria.target is not None, pair.scale.say(pair.validation.error)
    question = f"how much better than {validation} a model could do" if has_target else f"whether {validation} is good"
    reason = (
        f"Nothing here says {question}. Send best_possible, which is how well people or the strongest known model do "
        f"on these rows{'' if has_target else ', or a target'}."
    )
    if pair.criteria.family not in ("fine_tune", "prompt", "neural_network"):
        reason += f" For a table, `{FLOOR_COMMAND}` estimates it."
    return Suggestion(
        "estimate_best_possible",
        priority,
        reason,
        "Estimate the best possible score" + ("" if has_target else ", or set a target"),
    )


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


@cache
def _cures(family: ModelFamily | None, side: Side) -> list[ActionCode]:
    return [code for code in cures(family) if code in _WHY[side]]


def _shipping(pair: ErrorPair) -> Iterator[Suggestion]:
    scale, target = pair.scale, pair.criteria.target
    validation = scale.say(pair.validation.error)
    if pair.meets_target and target is not None:
        place = f"meets the target of {scale.say(target)}"
    elif pair.best is not None:
        place = f"is within {scale.say_distance(pair.validation.error - pair.best)} of the best possible"
    else:
        place = "leaves little to gain"
    yield Suggestion("ship", Priority.SHOWN, f"A validation score of {validation} {place}.")


def _one_cure(pair: ErrorPair, judgement: Judgement, lead: Side) -> Iterator[Suggestion]:
    yield from cures_for(pair, judgement, lead, Priority.USUAL)
    size, opposite = _size(pair, lead), _cures(pair.criteria.family, _OTHER[lead])[0]
    harm = "fit the training rows still worse" if lead == "bias" else "widen the gap"
    yield Suggestion(opposite, Priority.USUAL, f"It would {harm}, and {size}.", against=True)
    if lead == "bias" and pair.gap:
        gap = f"which is only {pair.scale.say_distance(pair.variance)}" if pair.variance else "and there is none"
        yield Suggestion("get_more_data", Priority.USUAL, f"More rows narrow the gap, {gap}; {size}.", against=True)


def _close_call(pair: ErrorPair, judgement: Judgement) -> Iterator[Suggestion]:
    size = upper_first(_corrected_size(pair, judgement) or _size(pair, "variance"))
    data, features = Priority.USUAL, Priority.LATER
    if judgement.verdict == "underfitting":
        data, features = features, data
    yield Suggestion("get_more_data", data, f"{size}. More rows help whichever way capacity should go.")
    bias = upper_first(_size(pair, "bias"))
    yield Suggestion("add_features", features, f"{bias}. {_WHY['bias']['add_features']}")
    reason = f"{size}. These scores cannot say whether a larger or a smaller model is better."
    yield Suggestion("cross_validate", Priority.LATER, reason, "Try both a larger and a smaller model")


def _finding_out(pair: ErrorPair, judgement: Judgement) -> Iterator[Suggestion]:
    scale, baseline = pair.scale, pair.criteria.baseline
    if judgement.basis == "target_beats_best" and baseline:
        limit = scale.say(baseline.error)
        reason = f"These inputs allow {limit} at best. Only new information moves that limit."
        yield Suggestion("add_features", Priority.SHOWN, reason)
        reason = f"If the target is known to be in reach, {limit} is too cautious."
        yield Suggestion("estimate_best_possible", Priority.USUAL, reason)
    elif judgement.basis == "noise":
        yield _narrowing_noise(pair)
    elif baseline is None and judgement.lacks_reference:
        yield asking_for_reference(pair, Priority.ASK)
    if judgement.lead:
        # Where real models of this family show which way to turn, that is worth more than a question.
        priority = Priority.MEASURED if judgement.split and judgement.lacks_reference else Priority.LATER
        yield from cures_for(pair, judgement, judgement.lead, priority, 2, "If a better score is possible: ")
    elif judgement.basis == "no_gap" and (baseline or pair.misses_target):
        reason = "The gap between training and validation tells whether the model needs more capacity or less."
        yield Suggestion("fix_measurement", Priority.ASK, reason, "Log the same metric on the training rows")


def _narrowing_noise(pair: ErrorPair) -> Suggestion:
    scale, estimate, baseline = pair.scale, pair.validation, pair.criteria.baseline
    if baseline and (baseline.high - baseline.low) / 2 > estimate.margin:
        low, high = (scale.say(end) for end in sorted((baseline.low, baseline.high), key=scale.score))
        reason = f"The best possible score could be anywhere from {low} to {high}. More rows narrow that range."
        return Suggestion(
            "estimate_best_possible", Priority.ASK, reason, "Estimate the best possible score more closely"
        )
    low, high = (scale.say(end) for end in sorted((estimate.low, estimate.high), key=scale.score))
    reason = f"The true validation score could be anywhere from {low} to {high}. Four times the rows halve that range."
    return Suggestion("cross_validate", Priority.ASK, reason)


def _size(pair: ErrorPair, side: Side) -> str:
    scale = pair.scale
    if not pair.train:
        return f"validation stands at {scale.say(pair.validation.error)}"
    if side == "variance":
        return f"validation is {scale.say_distance(pair.variance or 0.0)} worse than training"
    for name, reference in (("the best possible", pair.best), ("the target", pair.criteria.target)):
        if reference is not None and pair.train.error > reference:
            return f"training is {scale.say_distance(pair.train.error - reference)} short of {name}"
    return f"training stands at {scale.say(pair.train.error)}"


def _corrected_size(pair: ErrorPair, judgement: Judgement) -> str | None:
    split, family = judgement.split, pair.criteria.family
    if not split or not family:
        return None
    bias, variance = pair.scale.say_distance(split.bias), pair.scale.say_distance(split.variance)
    return (
        f"for {FAMILY_NAMES[family]}, about {split.optimism:.0%} of a gap comes from a training score that is too "
        f"optimistic, which leaves {bias} of bias within reach against {variance} of variance"
    )
