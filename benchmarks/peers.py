"""The peers, driven as an expert would. Each gives the seconds of one core, or of the GPU, for one problem's grid.

Shared work is not charged to them: kernels are precomputed off the clock, and R's start-up is left out.
"""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from gpubench._utils.threads import using_threads
from gpubench.engines import FitByFit
from gpubench.solvers.backends import open_device
from gpubench.study.hardware import count_gpus

GLMNET = """
suppressMessages(library(glmnet))
read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y"); x <- matrix(read("x"), length(y)); asked <- matrix(read("asked"), ncol = ncol(x))
fit <- function(lambda) predict(glmnet(x, y, "binomial", lambda = lambda, standardize = FALSE), asked)
invisible(fit(1))
cat(system.time(fit(read("lambda")))[["elapsed"]])
"""


def peers_for(model):
    """Those that are installed and have this model, by name."""
    found = {"scikit-learn": partial(_library, "sklearn")}
    if model.algorithm == "lasso" and shutil.which("Rscript"):
        found["glmnet"] = _glmnet
    if model.algorithm in ("forest", "knn", "svm-linear", "svm-radial") and find_spec("sklearnex"):
        found["intelex"] = partial(_library, "sklearnex")
    if model.learner.cuml_dtype and find_spec("cuml") and count_gpus()[0]:
        found["cuML"] = partial(_library, "cuml")
    return found


def _intelex():
    """scikit-learn-intelex's classes, each on one core."""
    from sklearnex import ensemble, neighbors, svm

    def on_one_core(module, name):
        return SimpleNamespace(**{name: partial(getattr(module, name), n_jobs=1)})

    return SimpleNamespace(
        __name__="sklearnex",
        ensemble=on_one_core(ensemble, "RandomForestClassifier"),
        neighbors=on_one_core(neighbors, "NearestNeighbors"),
        svm=on_one_core(svm, "SVC"),
    )


def timed_solve(library, model, problem):
    """The seconds, and the solution."""
    with using_threads(1):
        engine = FitByFit(model.learner, open_device("cuda" if library == "cuml" else "cpu"), library)
        if library == "sklearnex":
            engine.library, engine._wants_kernel = _intelex(), lambda *_: False  # a kernel would only go to libsvm
        start = time.perf_counter()
        solution = engine.solve(problem)
        seconds = time.perf_counter() - start - engine.kernel_seconds
    return np.inf if solution.failure[0] else seconds, solution


def _library(library, model, problem):
    return timed_solve(library, model, problem)[0]


def _glmnet(model, problem):
    values, fitted = problem.stack.centred(0, problem.scale), np.flatnonzero(problem.weight[0])
    arrays = {
        "x": values[fitted].T,
        "y": problem.y[0, fitted],
        "asked": values[problem.test_index[0]].T,
        "lambda": problem.params["lambda"][0],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, "f8").tofile(Path(folder, name))
        return float(subprocess.check_output(["Rscript", "-e", GLMNET], cwd=folder, stderr=subprocess.DEVNULL))
