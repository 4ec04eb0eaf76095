import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from gpubench.estimators import Classifier, Regressor
from tests.support import classes_of, continuous, problem, solve, trait_of

VALUES, LABELS = continuous(300, 6)


@pytest.mark.parametrize("labels", [LABELS, classes_of(VALUES), trait_of(VALUES)], ids=["two", "many", "trait"])
def test_each_candidate_and_the_kept_trees_score_as_scikit_learns_own_fit(labels):
    is_trait, fold = labels.dtype == float, problem("boosting", VALUES, labels, trees=(3, 8), leaves=(4, 15))
    make = HistGradientBoostingRegressor if is_trait else HistGradientBoostingClassifier

    def scores(X, y, new, trees, leaves):
        model = make(max_iter=trees, max_leaf_nodes=leaves).fit(X, y)
        return (model.predict if is_trait else model.decision_function)(new)

    rows = np.flatnonzero(fold.fitted)
    expected = [
        scores(VALUES[rows], labels[rows], VALUES[fold.test_index], own["trees"], own["leaves"])
        for own in fold.candidates
    ]
    np.testing.assert_allclose(solve("boosting", fold).values, expected, atol=1e-5)
    kept = (Regressor if is_trait else Classifier)("boosting", trees=8, inner_folds=2).fit(VALUES[:240], labels[:240])
    expected = scores(VALUES[:240], labels[:240], VALUES[240:], 8, 15)
    np.testing.assert_allclose(kept.scorer_.scores(VALUES[240:]), expected, atol=1e-5)


def test_a_small_table_is_still_split():
    assert solve("boosting", problem("boosting", VALUES[:40], LABELS[:40])).values.std(axis=1).all()
