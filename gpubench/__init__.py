"""Which classifier to trust on your data, and how wrong your labels can be before it breaks.

Names load on first use, so importing the package is quick and loads nothing from CUDA.
"""

from typing import TYPE_CHECKING

from gpubench.errors import InputError
from gpubench.lazy import lazy_names

if TYPE_CHECKING:
    from gpubench.api import run
    from gpubench.io import load
    from gpubench.results import Results
    from gpubench.study import Study
    from gpubench.use.audit import audit
    from gpubench.use.predict import predict

__version__ = "0.1.0"
__all__ = ["InputError", "Results", "Study", "audit", "load", "predict", "run"]

__getattr__ = lazy_names(
    __name__, Results="results", Study="study", audit="use.audit", load="io", predict="use.predict", run="api"
)
