"""Which peers have each model, and which of them are installed."""

import shutil
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

PYTHON_PACKAGES = {"sklearn": "scikit-learn", "sklearnex": "scikit-learn-intelex"}  # the other libraries are R's


class Peer(NamedTuple):
    name: str
    library: str
    recipe: str  # a function in recipes.py or recipes.R

    @property
    def command(self):
        if self.library in PYTHON_PACKAGES:
            return sys.executable, "-P", Path(__file__).with_name("recipes.py"), self.library
        return "Rscript", Path(__file__).with_name("recipes.R"), self.library


def _both(recipe):
    return Peer("intelex", "sklearnex", recipe), Peer("scikit-learn", "sklearn", recipe)


SVMS = Peer("libsvm, shared kernels", "sklearn", "svm_on_shared_kernels"), *_both("svm")
PEERS = {
    "lasso": (Peer("glmnet", "glmnet", "lasso"), Peer("scikit-learn", "sklearn", "lasso")),
    "gblup": (Peer("rrBLUP", "rrBLUP", "gblup"),),
    "svm-linear": SVMS,
    "svm-radial": SVMS,
    "one-class": (Peer("scikit-learn", "sklearn", "one_class"),),
    "knn": _both("knn"),
    "forest": (*_both("forest"), Peer("ranger", "ranger", "forest")),
    "tree": (Peer("scikit-learn", "sklearn", "tree"),),
    "naive-bayes": (Peer("scikit-learn", "sklearn", "naive_bayes"),),
    "mlp": (Peer("RProp in NumPy", "sklearn", "mlp"),),
}
"""The one that is usually fastest comes first, since its time limits the others'."""


@cache
def version_of(library):
    """None if it is not installed."""
    if library in PYTHON_PACKAGES:
        return next((own.version for own in metadata.distributions(name=PYTHON_PACKAGES[library])), None)
    if not shutil.which("Rscript"):
        return None
    asked = ["Rscript", "-e", f"cat(format(packageVersion('{library}')))"]
    return subprocess.run(asked, capture_output=True, text=True).stdout or None


def installed_peers(algorithm):
    return [peer for peer in PEERS.get(algorithm, ()) if version_of(peer.library)]


def describe_libraries(algorithms):
    """Their versions. One that is missing is named too, since a ratio without it may be too high."""
    libraries = dict.fromkeys(peer.library for algorithm in algorithms for peer in PEERS.get(algorithm, ()))
    return ", ".join(f"{PYTHON_PACKAGES.get(own, own)} {version_of(own) or 'NOT INSTALLED'}" for own in libraries)
