"""Doing a job, here or on a worker: prepare its matrices once, then run each model on them."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gpubench.engines.base import reason_for
from gpubench.resampling import evaluation
from gpubench.resampling.evaluation import evaluate
from gpubench.resampling.matrices import Matrices, prepare_matrices
from gpubench.resampling.splits import draw_splits
from gpubench.runner.plan import Cells, Plan
from gpubench.runner.units import failed_unit, finished_unit
from gpubench.solvers.backends import open_device

Prepared = Matrices | str
"""Or why they could not be made."""


def prepare_job(plan: Plan, job: Cells) -> Prepared:
    matrices, first = np.unique(_matrix_of(plan, job), return_index=True)
    at, place = plan.axes(job[first]), np.unique(matrices // plan.shape.pool, return_inverse=True)[1]
    _, first, split = np.unique(at.pool * plan.shape.split + at.split, return_index=True, return_inverse=True)
    try:
        splits = draw_splits(plan.study, plan.pools, at.pool[first], plan.split_ids.take(at.split[first]))
        feature_set = np.array(list(plan.study.feature_sets))[at.feature_set]
        return prepare_matrices(open_device(plan.preparing_device), splits, split, feature_set, place=place)
    except Exception as error:  # the other jobs go on
        return reason_for(error)


def cells_by_model(plan: Plan, job: Cells) -> Iterator[tuple[str, Cells, evaluation.Cells]]:
    """Each model's name and cells: as the plan knows them, and by their places in the job's matrices."""
    at, study = plan.axes(job), plan.study
    matrix = np.unique(_matrix_of(plan, job), return_inverse=True)[1]
    noise, remedy = np.array(study.noise)[at.noise], np.array(study.remedies)[at.remedy]
    by_matrix = np.argsort(matrix, kind="stable")
    for model, name in enumerate(study.models):
        if len(own := by_matrix[at.model[by_matrix] == model]):
            yield name, job[own], evaluation.Cells(matrix[own], noise[own], remedy[own])


def run_job(plan: Plan, job: Cells, prepared: Prepared) -> Iterator[pa.Table]:
    """A unit for each model, as it is finished."""
    for name, cells, levels in cells_by_model(plan, job):
        if isinstance(prepared, str):
            yield failed_unit(plan, cells, prepared)
            continue
        start = time.perf_counter()
        try:
            outcomes = evaluate(plan.engine_for(name), prepared, name, levels)
        except Exception as error:  # the other models go on
            yield failed_unit(plan, cells, reason_for(error))
        else:
            yield finished_unit(plan, cells, outcomes, time.perf_counter() - start)


def _matrix_of(plan: Plan, cells: Cells) -> Cells:
    """Numbered so that those with the same values are neighbours."""
    at = plan.axes(cells)
    return (plan.shared_split(cells) * plan.shape.feature_set + at.feature_set) * plan.shape.pool + at.pool
