import re

import pytest

from fitdoctor.comparison import compare
from fitdoctor.diagnosis import diagnose
from fitdoctor.reports.topics import outline
from fitdoctor.schemas.comparison import CompareRequest
from fitdoctor.schemas.observations import History, Iterations, LearningCurve, Metrics, Sweep

CURVES = {"train": [1, 2, 3, 3.2], "validation": [9, 7, 6, 5.5]}


@pytest.mark.parametrize(
    "request_with",
    [
        lambda s: Metrics(metric=s("mse"), train=s(0.04), validation=s(0.0931), best_possible=s(0.03), target=s(0.05)),
        lambda s: LearningCurve(metric=s("mse"), sizes=[100, 200, 400, 800], **s(CURVES)),
        lambda s: Sweep(metric=s("mse"), parameter="depth", values=[1, 2, 3, 4], **s(CURVES)),
        lambda s: History(metric=s("mse"), **s({"train": [8, 6, 5, 4, 3, 2], "validation": [9, 7, 6, 6.5, 7, 8]})),
        lambda s: Iterations(metric=s("mse"), runs=[s({"train": 1, "validation": each}) for each in (3, 2)]),
    ],
)
def test_a_negated_scorer_has_the_figures_of_its_loss(request_with):
    def negated(value):
        if isinstance(value, dict):
            return {key: negated(each) for key, each in value.items()}
        return [*map(negated, value)] if isinstance(value, list) else "neg_mse" if value == "mse" else -value

    answer = diagnose(request_with(negated))
    said, plain = outline(answer), outline(diagnose(request_with(lambda value: value)))
    assert said.subject.startswith("mean squared error (lower is better)")
    assert said.facts == plain.facts
    assert str([table.rows for table in said.tables]).replace("mean squared error", "mse") == str(
        [table.rows for table in plain.tables]
    )
    assert answer.validation < 0


def test_sentences_tell_of_the_loss():
    summary = diagnose(Metrics(metric="neg_mse", train=-0.04, validation=-0.0931)).summary
    assert "mean squared error (0.04)" in summary
    assert not re.search(r"neg_|-0", summary)


def test_a_loss_that_got_worse_rose():
    answer = compare(CompareRequest(metric="neg_mse", before=[-1, -1.01, -0.99], after=[-2, -2.01, -1.99]))
    assert "mean squared error rose by 1" in answer.headline
    assert re.search(r"from 1 to 2 \(\+1, 95% interval \+0\.9\d+ to \+1\.0", answer.summary)
    assert answer.difference < 0
