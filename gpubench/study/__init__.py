"""A study: data x factors x splits x models. A preset is only a study file."""

from gpubench.study.model import ESTIMATOR, Model
from gpubench.study.schema import (
    BY_COLUMN,
    EXTERNAL,
    MONTE_CARLO,
    NEED_INNER_FOLDS,
    SET_SIZE,
    FeatureSet,
    Study,
    folds_of,
)

__all__ = [
    "BY_COLUMN",
    "ESTIMATOR",
    "EXTERNAL",
    "MONTE_CARLO",
    "NEED_INNER_FOLDS",
    "SET_SIZE",
    "FeatureSet",
    "Model",
    "Study",
    "folds_of",
]
