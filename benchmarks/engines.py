"""Each model of a finished run beside the other engines: python benchmarks/engines.py RUN ...

The run's own time is as measured. The others solve a sample of its problems, and are scaled to all of them: the
batched engine on the CPU a whole split, scikit-learn one problem for each core, and cuML as many of those as it can
in a few seconds. scikit-learn is credited with perfect use of all cores. Neither it nor cuML is charged for
precomputed kernels, or for the refits after tuning. These are gpubench's own engines; studies.py times its peers.
"""

import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import machine, print_table
from joblib import Parallel, delayed
from sampling import Sample

from gpubench import Results
from gpubench._utils.threads import thread_count, using_threads
from gpubench.engines import FitByFit, Placement, open_engine
from gpubench.resampling.evaluation import evaluate
from gpubench.solvers.backends import open_device

CUML_SECONDS = 2
CPU, SKLEARN, CUML = Placement("batched", "cpu"), "sklearn", "cuml"


def compare(run):
    sample, rows = Sample(run), Results(run).rows
    headings = ["model", "this run, s", "batched on the CPU, s", "scikit-learn, s", "cuML, s"]
    headings += ["agreement with: the CPU", "scikit-learn", "cuML"]
    with using_threads(None):
        lines = (_row(sample, name, own["seconds"].sum()) for name, own in rows.groupby("model", sort=False))
        print_table(f"{rows['dataset'].iloc[0]}, by engine, on {machine(run)}", headings, lines)


def _row(sample, name, seconds):
    model, placement = sample.plan.study.models[name], sample.plan.placements[name]
    problems, count = sample.problems(name, thread_count()), sample.problem_count(name)
    if model.algorithm == "forest":  # cuML needs seconds for one forest, so the middle candidate stands for all
        middle, count = model.candidate_count // 2, count * model.candidate_count
        problems = [own.with_candidate(np.minimum(middle, own.n_candidates - 1)) for own in problems]
    ours, on_cpu = (list(map(open_engine(on, model.learner).solve, problems)) for on in (placement, CPU))
    sklearn = Parallel(thread_count())(delayed(_warm_then_timed)(SKLEARN, model, own) for own in problems)
    cuml = _on_cuml(model, problems) if placement.device == "cuda" and model.learner.cuml_dtype else {}
    threshold = model.learner.threshold
    return [
        f"`{name}`",
        seconds,
        _on_cpu(sample, name),
        np.mean([seconds for seconds, _ in sklearn]) * count / thread_count(),
        np.mean([seconds for seconds, _ in cuml.values()]) * count if cuml else "",
        _agreement(ours, on_cpu, threshold),
        _agreement(ours, [scores for _, scores in sklearn], threshold),
        _agreement([ours[place] for place in cuml], [scores for _, scores in cuml.values()], threshold) if cuml else "",
    ]


def _on_cpu(sample, name):
    model, cells = sample.plan.study.models[name], sample.cells[name]
    start = time.perf_counter()
    evaluate(open_engine(CPU, model.learner), sample.matrices, name, cells)
    return (time.perf_counter() - start) * sample.cell_count(name) / len(cells.matrix)


def timed_solve(library, model, problem):
    """The seconds of one core, or of the GPU, and the solution."""
    with using_threads(1):
        engine = FitByFit(model.learner, open_device("cuda" if library == CUML else "cpu"), library)
        start = time.perf_counter()
        solution = engine.solve(problem)
        seconds = time.perf_counter() - start - engine.kernel_seconds
    return np.inf if solution.failure[0] else seconds, solution


def _warm_up(library, model, problem):
    """Imports and first calls are off the clock."""
    first = problem.with_candidate(0)
    cheap = {name: np.full_like(values, 2) if name == "trees" else values for name, values in first.params.items()}
    timed_solve(library, model, replace(first, params=cheap))


def _warm_then_timed(library, model, problem):
    _warm_up(library, model, problem)
    return timed_solve(library, model, problem)


def _on_cuml(model, problems):
    """By place in `problems`. It starts from the middle, since the first have the cleanest labels, which are easy."""
    _warm_up(CUML, model, problems[0])
    solved = {}
    for place in np.argsort(np.abs(np.arange(len(problems)) - len(problems) / 2)).tolist():
        solved[place] = timed_solve(CUML, model, problems[place])
        if sum(seconds for seconds, _ in solved.values()) > CUML_SECONDS:
            break
    return solved


def _agreement(ours, theirs, threshold):
    """The share of equal predictions, over all candidates, among our positives or our negatives: the lower."""
    own, other = (np.concatenate([each.scores.ravel() > threshold for each in side]) for side in (ours, theirs))
    return f"{min(np.mean(other[own == label] == label) for label in np.unique(own)):.1%}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for folder in sys.argv[1:]:
        compare(Path(folder))
