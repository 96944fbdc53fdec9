import pytest
from sklearn.metrics import get_scorer_names

from fitdoctor.schemas.metric import find_metric


def test_every_scorer_of_scikit_learn_is_known_and_higher_is_better():
    assert [name for name in get_scorer_names() if not getattr(find_metric(name), "higher_is_better", False)] == []


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("R²", "r2"), ("F1-Score", "f1"), ("macro f1", "f1"), ("AUROC", "roc_auc"), ("Cross Entropy", "log_loss")],
)
def test_usual_spellings(spelling, name):
    assert find_metric(spelling).name == name


@pytest.mark.parametrize("name", ["score", "neg_accuracy", ""])
def test_a_name_that_gives_no_direction_is_unknown(name):
    assert find_metric(name) is None
