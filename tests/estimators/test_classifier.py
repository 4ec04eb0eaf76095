"""`Classifier` is a scikit-learn estimator, and agrees with scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from gpubench.estimators import Classifier
from gpubench.learners import LEARNERS
from tests.support import continuous, genotypes

VALUES, LABELS = continuous(300)
QUICK = {"forest": {"trees": 20}, "boosting": {"trees": 20, "inner_folds": 2, "n_jobs": 1}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_it_passes_scikit_learns_checks(algorithm):
    results = check_estimator(Classifier(algorithm, **QUICK.get(algorithm, {})), on_fail=None)
    assert len(results) > 40
    assert [own["check_name"] for own in results if own["status"] == "failed"] == []


def test_uncalibrated_scores_are_those_of_libsvm_with_the_chosen_values():
    ours = Classifier("svm-radial", C=[0.01, 2], gamma=0.05, calibrate=False).fit(VALUES[:200], LABELS[:200])
    assert ours.best_params_ == {"C": 2, "gamma": 0.05}
    theirs = make_pipeline(StandardScaler(), SVC(**ours.best_params_)).fit(VALUES[:200], LABELS[:200])
    np.testing.assert_allclose(ours.decision_function(VALUES[200:]), theirs.decision_function(VALUES[200:]), atol=0.01)
    assert not hasattr(ours, "predict_proba")


def test_it_works_in_a_pipeline_a_search_and_a_pickle():
    table, words = pd.DataFrame(VALUES).add_prefix("x"), np.where(LABELS, "sick", "healthy")
    pipeline = make_pipeline(SelectKBest(k=5), Classifier("knn", k=[5, 15]))
    assert cross_validate(pipeline, table, words, scoring="neg_log_loss")["test_score"].mean() > -0.5
    search = GridSearchCV(clone(pipeline), {"classifier__k": [1, 25]}, scoring="roc_auc").fit(table, words)
    assert search.best_estimator_[-1].best_params_ == {"k": 25}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(table), search.predict(table))


def test_it_takes_device_arrays_and_genotypes_with_gaps():
    class OnDevice:
        __cuda_array_interface__ = None

        def __init__(self, array):
            self.get = lambda: array

    calls, labels = genotypes()
    gappy = np.where(np.random.default_rng(0).random(calls.shape) < 0.02, np.nan, calls)
    model = Classifier("lasso").fit(OnDevice(gappy), OnDevice(labels))
    assert model.is_genotypes_
    assert np.mean(model.predict(OnDevice(gappy)) == labels) > 0.85
    with pytest.raises(ValueError, match="kind='continuous'"):
        model.predict(gappy / 3)


def test_a_misspelt_parameter_is_named():
    with pytest.raises(ValueError, match="Did you mean 'trees'"):
        Classifier("forest", tres=5).fit(VALUES, LABELS)
