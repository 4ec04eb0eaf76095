"""Fitting a study's only model on all of a pool."""

import numpy as np

from gpubench.data.pool import Pool
from gpubench.engines import open_engine
from gpubench.estimators.scorer import Scorer, fit_scorer
from gpubench.resampling.matrices import prepare_matrices
from gpubench.resampling.splits import whole_pool
from gpubench.solvers.backends import open_device
from gpubench.study import Study
from gpubench.study.hardware import place, preparing_device, probe, wants_gpu

ROOM_TO_PREPARE = 6  # times the table's size


def fit_on_all(
    study: Study, pool: Pool, as_if_equal: bool = False, with_reliance: bool = True
) -> tuple[Scorer, np.ndarray]:
    """The study has one model, remedy and feature set. Also returns the table's columns that the model takes."""
    hardware, (name,), (remedy,) = probe(wants_gpu(study)), study.models, study.remedies
    device = open_device(preparing_device(study, ROOM_TO_PREPARE * pool.table.values.nbytes, hardware))
    only = np.zeros(1, np.intp), np.array(list(study.feature_sets))
    matrices = prepare_matrices(device, whole_pool(study, pool), *only, for_new_samples=True)
    placement = place(study, name, matrices.stack.shape, hardware, matrices.splits.task.n_outputs)
    engine = open_engine(placement, study.models[name].learner)
    return fit_scorer(engine, matrices, name, remedy, as_if_equal, with_reliance), matrices.raw_features[
        matrices.raw_features >= 0
    ]
