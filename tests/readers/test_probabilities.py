import numpy as np
import pytest
from pytest import approx

from fitdoctor import Examples, diagnose
from fitdoctor.logs import diagnose_log
from fitdoctor.schemas.errors import InputError
from tests.readers.support import request, table

RANDOM = np.random.default_rng(0)
IS_RARE = np.arange(400) % 5 == 0
GOOD = (1 / (1 + np.exp(1.5 - 2 * IS_RARE - RANDOM.normal(size=400)))).round(4)
AUC = approx((GOOD[IS_RARE, None] > GOOD[~IS_RARE]).mean(), abs=1e-3)


def judged(rare, common, options=None, **columns):
    return diagnose_log(table(label=np.where(IS_RARE, rare, common), **columns), metric="roc_auc", **options or {})


@pytest.mark.parametrize("classes", ["fraud legit", "spam ham", "late not_late", "ill healthy", "yes no", "1 0"])
def test_custom_names_the_class(classes):
    assert judged(*classes.split(), probability=GOOD).validation == AUC


@pytest.mark.parametrize("name", ["prob_cat", "cat_probability", "P(cat)", "cat_score"])
def test_the_header_names_the_class(name):
    assert judged("cat", "dog", **{name: GOOD}).validation == AUC
    assert judged("cat", "dog", {"positive": "dog"}, **{name: GOOD}).validation == AUC
    assert not judged("cat", "dog", **{name: 1 - GOOD}).gate.passed


def test_the_header_outranks_custom():
    assert judged("fraud", "legit", prob_legit=1 - GOOD).validation == AUC
    assert judged(1, 0, prob_0=1 - GOOD).validation == AUC


def test_the_predictions_name_the_class():
    assert judged("cat", "dog", probability=GOOD, prediction=np.where(GOOD > 0.5, "cat", "dog")).validation == AUC
    assert judged("cat", "dog", probability=GOOD, prediction=np.where(GOOD > 0.5, "dog", "cat")).validation < 0.5


def test_a_guess_is_told():
    assert any('to be of "dog"' in each for each in judged("dog", "cat", probability=GOOD).source.repairs)


@pytest.mark.parametrize(("classes", "probability"), [("cat dog", GOOD), ("fraud legit", 1 - GOOD)])
def test_a_ranking_that_is_backward_under_a_guess_is_refused(classes, probability):
    with pytest.raises(InputError, match="in positive"):
        judged(*classes.split(), probability=probability)
    with pytest.raises(InputError, match="in positive"):
        diagnose(Examples(label=np.where(IS_RARE, *classes.split()), probability=probability))


def test_the_option_settles_it():
    assert judged("cat", "dog", {"positive": "cat"}, probability=GOOD).validation == AUC


@pytest.mark.parametrize("classes", ["1 0", "yes no", "spam ham"])
def test_an_inverted_model_fails(classes):
    assert not judged(*classes.split(), probability=1 - GOOD).gate.passed


def test_a_useless_model_fails():
    assert not judged("cat", "dog", probability=GOOD[np.arange(400) // 5]).gate.passed


def test_further_scores_of_quality_are_kept_apart_from_costs():
    scores = dict.fromkeys(("f1", "rouge_l", "answer_relevancy", "judge_score"), GOOD)
    others = dict.fromkeys(("latency", "tokens", "cost", "credit_score", "rating"), GOOD)
    assert list(request(table(id=range(400), correct=IS_RARE, **scores, **others)).other_scores) == list(scores)


def test_two_qualities_are_no_versions():
    got = request(table(example_id=range(400), faithfulness_score=GOOD, relevance_score=1 - GOOD))
    assert (got.version, list(got.other_scores)) == (None, ["relevance_score"])
