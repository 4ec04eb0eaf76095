"""What the fit-by-fit engine hands to cuML, checked with no GPU and no cuML."""

import sys
from dataclasses import replace
from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.engines.fit_by_fit import fold_of
from gpubench.learners import LEARNERS
from tests.support import batch_of, continuous, problem, solve


@given(st.integers(1, 60_000), st.data())
def test_a_forest_gets_its_mtry_after_either_librarys_rounding(features, data):
    library, batch = MagicMock(__name__="cuml"), batch_of([problem("forest", *continuous(40, 3))])
    mtrys = data.draw(st.lists(st.integers(1, features), min_size=20, max_size=20))
    fold = fold_of(library, batch, 0, [0], np.zeros((40, 3)), False)
    candidates = [{"trees": 1, "mtry": mtry} for mtry in mtrys]
    list(LEARNERS["forest"].fit_fold(replace(fold, n_features=features, candidates=candidates)))
    shares = [call.kwargs["max_features"] for call in library.ensemble.RandomForestClassifier.call_args_list]
    assert [int(share * features) for share in shares] == mtrys
    assert [int(np.float32(share) * np.float32(features)) for share in shares] == mtrys


@pytest.mark.parametrize(
    ("algorithm", "dtype"), [("lasso", "f8"), ("svm-linear", "f8"), ("svm-radial", "f8"), ("forest", "f4")]
)
def test_folds_are_rows_of_one_array_in_the_precision_that_converges(monkeypatch, algorithm, dtype):
    folds, first = [], problem(algorithm, *continuous())
    first = replace(first, candidates=first.candidates[:1])
    monkeypatch.setitem(sys.modules, "cuml", MagicMock(__name__="cuml"))
    monkeypatch.setattr("gpubench.engines.fit_by_fit.thread_count", lambda: 1)
    monkeypatch.setattr(LEARNERS[algorithm], "fit_fold", lambda fold: folds.append(fold) or [(lambda X: X[:, 0], True)])
    solve(algorithm, first, replace(first, fitted=~first.fitted), library="cuml")
    assert folds[0].inputs is folds[1].inputs
    assert (type(folds[0].inputs), folds[0].X.dtype) == (np.ndarray, dtype)
