"""Against the real libraries, which .ci/check-frameworks installs."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

import fitdoctor

X, Y = make_classification(300, 5, flip_y=0.3, random_state=0)
OVERFITTERS = {
    "xgboost": ("XGBClassifier", {"n_estimators": 30, "enable_categorical": True}),
    "lightgbm": ("LGBMClassifier", {"n_estimators": 30, "learning_rate": 0.6}),
    "catboost": ("CatBoostClassifier", {"iterations": 30, "learning_rate": 0.9, "cat_features": ["town"]}),
}


@pytest.mark.parametrize("library", OVERFITTERS)
def test_a_booster_that_overfits_is_held_back_in_silence(library, capfd, tmp_path, monkeypatch):
    pandas, (name, settings) = pytest.importorskip("pandas"), OVERFITTERS[library]
    model = getattr(pytest.importorskip(library), name)(**settings)
    table = pandas.DataFrame(X, columns=list("abcde")).assign(town=pandas.Categorical(list("xyz") * 100))
    monkeypatch.chdir(tmp_path)
    before = repr(model.get_params())
    got = fitdoctor.diagnose_model(model, table, Y, metric="log_loss", cores=1)
    assert (repr(model.get_params()), capfd.readouterr().out, list(tmp_path.iterdir())) == (before, "", [])
    assert got.next_run.validation < got.validation
    assert got.next_run.settings.items() <= model.set_params(**got.next_run.settings).get_params().items()


def test_a_leak_in_a_polars_frame():
    table = pytest.importorskip("polars").DataFrame({"a": X[:, 0], "b": X[:, 1], "closed": np.array(Y, float)})
    assert "closed" in fitdoctor.diagnose_model(SVC(), table, Y, cores=1).headline
