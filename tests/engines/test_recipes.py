"""What the cuML engine hands to cuML, checked with no GPU and no cuML."""

import importlib
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.engines import sklearn
from gpubench.engines.fit_by_fit import fold_of
from gpubench.solvers.cpu import Cpu
from tests.support import continuous, problem


@given(st.integers(1, 60_000), st.data())
def test_a_forest_gets_its_mtry_after_either_librarys_rounding(features, data):
    fold, forest = fold_of(problem("forest", *continuous(40, 3)), [0], np.zeros((40, 3)), False), MagicMock()
    library = replace(sklearn.LIBRARY, forest=forest, vote_share=lambda *_: None)
    mtrys = data.draw(st.lists(st.integers(1, features), min_size=20, max_size=20))
    candidates = [{"trees": 1, "mtry": mtry} for mtry in mtrys]
    list(library.recipes()["forest"](replace(fold, features=features, candidates=candidates)))
    shares = [call.kwargs["max_features"] for call in forest.call_args_list]
    assert [int(share * features) for share in shares] == mtrys
    assert [int(np.float32(share) * np.float32(features)) for share in shares] == mtrys


@pytest.fixture
def cuml_on_the_cpu(monkeypatch):
    """The engine's module, with mocks for cuML and the CPU for its device."""
    for name in (
        "cupy",
        "cuml",
        *(f"cuml.{own}" for own in ["ensemble", "linear_model", "naive_bayes", "neighbors", "svm"]),
    ):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    monkeypatch.setitem(sys.modules, "gpubench.solvers.cuda", SimpleNamespace(Cuda=Cpu))
    spec = importlib.util.find_spec("gpubench.engines.cuml")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize(
    ("algorithm", "dtype"), [("lasso", "f8"), ("svm-linear", "f8"), ("svm-radial", "f8"), ("forest", "f4")]
)
def test_folds_are_rows_of_one_array_in_the_precision_that_converges(cuml_on_the_cpu, algorithm, dtype):
    engine, folds, first = cuml_on_the_cpu.Cuml(algorithm, True), [], problem(algorithm, *continuous())
    first = replace(first, candidates=first.candidates[:1])
    engine.recipe = lambda fold: folds.append(fold) or [(np.zeros(len(fold.asked)), True)]
    engine.solve([first])
    engine.solve([replace(first, fitted=~first.fitted)])
    assert folds[0].inputs is folds[1].inputs
    assert (type(folds[0].inputs), folds[0].x.dtype) == (np.ndarray, dtype)
