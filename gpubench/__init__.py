"""Which classifier to trust on your data, and how wrong your labels can be before it breaks.

Names load on first use, so importing the package is quick and loads nothing from CUDA.
"""

from typing import TYPE_CHECKING

from gpubench._utils.errors import InputError
from gpubench._utils.lazy import lazy_names
from gpubench._utils.version import __version__

if TYPE_CHECKING:
    from gpubench.api.audit import audit
    from gpubench.api.load import load
    from gpubench.api.predict import predict
    from gpubench.api.results import Results
    from gpubench.api.run import run
    from gpubench.estimators.fitted_model import load_model
    from gpubench.study import Study

__all__ = ["InputError", "Results", "Study", "__version__", "audit", "load", "load_model", "predict", "run"]

__getattr__ = lazy_names(
    __name__,
    Results="api.results",
    Study="study",
    audit="api.audit",
    estimators="estimators",
    load="api.load",
    load_model="estimators.fitted_model",
    predict="api.predict",
    run="api.run",
)
