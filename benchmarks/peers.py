"""The peers, driven as an expert would. Each gives the seconds of one core, or of the GPU, for one problem's grid.

Shared work is not charged to them: kernels are precomputed off the clock, and R's start-up is left out.
"""

import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gpubench.engines import NOT_IN_CUML, Placement, open_engine
from gpubench.engines.base import Failure
from gpubench.engines.sklearn import LIBRARY
from gpubench.runner.hardware import count_gpus
from gpubench.threads import using_threads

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
    found = {"scikit-learn": partial(_engine, Placement("sklearn", "cpu"), None)}
    if model.algorithm == "lasso" and shutil.which("Rscript"):
        found["glmnet"] = _glmnet
    if model.algorithm in ("forest", "knn", "svm-linear", "svm-radial") and find_spec("sklearnex"):
        found["intelex"] = partial(_engine, Placement("sklearn", "cpu"), _intelex())
    if model.algorithm not in NOT_IN_CUML and find_spec("cuml") and count_gpus()[0]:
        found["cuML"] = partial(_engine, Placement("cuml", "cuda"), None)
    return found


def _intelex():
    from sklearnex import ensemble, neighbors, svm

    return replace(
        LIBRARY,
        forest=partial(ensemble.RandomForestClassifier, n_jobs=1),
        neighbours=partial(neighbors.NearestNeighbors, n_jobs=1),
        svc=partial(svm.SVC, n_jobs=1),
        vote_share=lambda forest, x: forest.predict_proba(x)[:, 1],
    )


def timed_solve(placement, model, problem, library=None):
    """The seconds, and the scores. `library` takes the place of the engine's own."""
    engine = open_engine(placement, model.algorithm, model.scale)
    if library:
        engine.recipe = library.recipes()[model.algorithm]
        engine._wants_kernel = lambda *_: False  # on a precomputed kernel it would only call libsvm
    with using_threads(1):
        start = time.perf_counter()
        (result,) = engine.solve([problem])
        seconds = time.perf_counter() - start - engine.kernel_seconds
    return np.inf if isinstance(result, Failure) else seconds, result


def _engine(placement, library, model, problem):
    return timed_solve(placement, model, problem, library)[0]


def _glmnet(model, problem):
    values = problem.matrix.centred(model.scale)
    arrays = {
        "x": values[np.flatnonzero(problem.fitted)].T,
        "y": problem.labels[problem.fitted],
        "asked": values[problem.asked].T,
        "lambda": [candidate["lambda"] for candidate in problem.candidates],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, "f8").tofile(Path(folder, name))
        return float(subprocess.check_output(["Rscript", "-e", GLMNET], cwd=folder, stderr=subprocess.DEVNULL))
