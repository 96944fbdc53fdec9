"""Which of two classes is the positive one, and which one a lone probability is of.

How well a probability fits the labels never picks its class, or an inverted model would pass for a good one.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import Numbers
from fitdoctor.schemas.ordering import natural_order
from fitdoctor.schemas.quoting import quoted

_YES_AND_NO = ({"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}, {"negative", "positive"}, {"neg", "pos"})
_SOUGHT = re.compile(
    r"fraud.*|spam|malignant|malicious|malware|phishing|attack|anomal.*|abnormal|outlier|churn.*|default(?:ed)?"
    r"|defect.*|faulty|toxic|fake|sick|diseased?|cancer|tumou?r"
)
_ORDINARY = re.compile(r"legit.*|genuine|ham|benign|normal|healthy|clean|safe|control|background|none|other")
_DENIAL = re.compile(r"not|non|no|un|in")
# A useless model ranks the classes backward by this many standard errors once in 700 tables.
_CLEARLY = 3


class Tie(NamedTuple):
    place: int
    """Among the two classes."""
    reason: str
    """Empty where there is no doubt."""


def customary(names: list[str]) -> int | None:
    """The place of the class that is looked for by custom, among two in sorted order."""
    if _is_firm(names):
        return 1
    first, second = (re.sub(r"[\W_]", "", name.lower()) for name in names)

    def weight(name: str, other: str) -> int:
        is_denied = other.endswith(name) and _DENIAL.fullmatch(other.removesuffix(name))
        return bool(is_denied or _SOUGHT.fullmatch(name)) - bool(_ORDINARY.fullmatch(name))

    lead = weight(second, first) - weight(first, second)
    return int(lead > 0) if lead else None


def _is_firm(names: list[str]) -> bool:
    return {name.lower() for name in names} in _YES_AND_NO or all(natural_order(name)[0] < np.inf for name in names)


def tie(names: list[str], probability: Numbers, label: NDArray[np.intp], prediction: NDArray[np.intp] | None) -> Tie:
    """The class that a probability is of. Labels and predictions are 0, 1, or anything else for neither class."""
    if _is_firm(names):
        return Tie(1, "")
    if prediction is not None and (lean := _lean(probability, prediction)):
        return Tie(int(lean > 0), "it is high where that is predicted")
    custom = customary(names)
    place = 1 if custom is None else custom
    # scikit-learn's second column is the later class. Where custom agrees with that, the model is what is wrong.
    if custom != 1 and prediction is None and _lean(probability, label) * (1 if place else -1) < -_CLEARLY:
        raise InputError(
            f"Nothing says whether the probability is of {quoted(names[0])} or of {quoted(names[1])}. As that of "
            f"{quoted(names[place])}, it ranks the examples backward. Name its class in positive."
        )
    return Tie(place, "that is the later in sorted order" if custom is None else "that is the class usually looked for")


def _lean(values: Numbers, classes: NDArray[np.intp]) -> float:
    """By how many standard errors the values of class 1 lie above those of class 0."""
    first, second = (values[(classes == place) & np.isfinite(values)] for place in (0, 1))
    if not len(first) or not len(second):
        return 0.0
    with np.errstate(all="ignore"):
        error = np.r_[first, second].std() * np.sqrt(1 / len(first) + 1 / len(second))
        return float(np.nan_to_num((second.mean() - first.mean()) / error))
