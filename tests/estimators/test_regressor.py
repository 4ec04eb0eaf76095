import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator

from gpubench.estimators import Regressor
from gpubench.learners import LEARNERS_BY_TASK
from tests.support import continuous, trait_of

QUICK = {"forest": {"trees": 20}, "boosting": {"trees": 20, "inner_folds": 2, "n_jobs": 1}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("algorithm", LEARNERS_BY_TASK["regression"])
def test_it_passes_scikit_learns_checks(algorithm):
    results = check_estimator(Regressor(algorithm, **QUICK.get(algorithm, {})), on_fail=None)
    assert len(results) > 40
    assert [own["check_name"] for own in results if own["status"] == "failed"] == []


def test_predictions_are_those_of_libsvm_with_the_chosen_values():
    trait = trait_of(values := continuous(300)[0])
    ours = Regressor("svm-radial", C=[0.01, 2], gamma=0.05).fit(values[:200], trait[:200])
    assert ours.best_params_ == {"C": 2, "gamma": 0.05, "epsilon": 0.1}
    theirs = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR(**ours.best_params_)), transformer=StandardScaler()
    )
    np.testing.assert_allclose(
        ours.predict(values[200:]), theirs.fit(values[:200], trait[:200]).predict(values[200:]), atol=0.1
    )
