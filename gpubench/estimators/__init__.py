"""Models to keep: tuned as a study tunes them, fitted on all the samples, and ready to score new ones."""

from typing import TYPE_CHECKING

from gpubench._utils.lazy import lazy_names

if TYPE_CHECKING:
    from gpubench.estimators.classifier import Classifier
    from gpubench.estimators.fitted_model import FittedModel
    from gpubench.estimators.regressor import Regressor

__all__ = ["Classifier", "FittedModel", "Regressor"]

__getattr__ = lazy_names(__name__, Classifier="classifier", FittedModel="fitted_model", Regressor="regressor")
