"""What one model of a finished run would have cost its fastest peer, from a sample of the same fits.

The peers fit the same inner folds in turn, and those that fall behind drop out. The fastest then repeats some of the
run's refits with the run's chosen parameters, which gives both sides' accuracy on the same test rows.
"""

import json
import time
from contextlib import ExitStack
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from gpubench.resampling.evaluation import Trials
from peers.process import Fit, PeerProcess, PeerStoppedError
from peers.roster import installed_peers

LEAST_FITS = 3  # whatever the budget: one low, one middling and one high rate
PATIENCE, GRACE_SECONDS = 3, 2  # a fit is stopped at this many times the fastest peer's time, plus the grace
LONGEST_SECONDS = 180  # for one fit, until a peer has finished it
CLOSE = 1.3  # a peer within this many times the fastest never drops out
QUICK_SECONDS = 1  # a first fit under this may be mostly first calls, so it is timed again
TREE_SHARE, LEAST_TREES = 0.1, 10  # that are grown in an inner fold, whose predictions are not needed


class Result(NamedTuple):
    peer: str
    core_seconds: float  # for the whole study
    our_accuracy: float
    its_accuracy: float
    folds: int  # that were timed
    refits: int
    others: dict[str, str]  # how each other peer fared


class NoPeerError(Exception):
    """With the reason."""


class Work:
    """One model's fits in a run's first split, and how many like them the whole run has."""

    def __init__(self, sample, name):
        self.trials = Trials(sample.matrices, name, sample.cells[name])
        self.batch, self.rows = self.trials.batch, sample.rows_of(name).iloc[np.argsort(self.trials.of_cell)]
        self.refit_count = sample.cell_count(name)
        self.fold_count = sample.problem_count(name) if self.trials.model.candidate_count > 1 else 0
        self.matrix_count = len(self.batch.stack) * self.refit_count / len(self.batch)
        self.order = [own for own in evenly_spread(len(self.batch)) if self.rows["status"].iloc[own] != "failed"]

    def matrix(self, trial):
        """As `PeerProcess.share` takes it."""
        stack, place = self.batch.stack, self.batch.matrix[trial]
        X = stack.device.to_host(stack.centred(place, self.batch.scale))
        return X, stack.n_train[place], _fit_of(self.batch, trial).params

    def fold(self, trial):
        inner = self.trials.inner(np.array([trial]))[0]
        return _fit_of(inner, trial % len(inner))

    def refit(self, trial):
        """A Lasso's includes the path down to the chosen penalty, as glmnet's authors advise."""
        fit, chosen = _fit_of(self.batch, trial), json.loads(self.rows["params"].iloc[trial])
        place = self.batch.candidates_of(trial).index(chosen)
        kept = slice(0 if self.trials.model.algorithm == "lasso" else place, place + 1)
        return fit._replace(params={name: own[kept] for name, own in fit.params.items()})

    def accuracies(self, trial, predicted):
        """The run's and the peer's. Any real negatives, which follow the test rows, do not count."""
        splits, split = self.trials.matrices.splits, self.trials.split[trial]
        truth = splits.y[split, splits.n_train[split] : splits.n_rows[split]].astype(float)
        score = _correlation if self.batch.task.name == "regression" else balanced_accuracy_score
        return self.rows[self.batch.task.main_metric].iloc[trial], score(truth, predicted[: len(truth)])


class Entrant:
    """One peer's times."""

    def __init__(self, process, work):
        self.process, self.work, self.matrix = process, work, None
        self.shared, self.folds, self.refits, self.accuracies = [], [], [], []

    @property
    def core_seconds(self):
        work = self.work
        parts = (self.shared, work.matrix_count), (self.folds, work.fold_count), (self.refits, work.refit_count)
        return sum(fmean(seconds) * count for seconds, count in parts if seconds)

    def time(self, trial, fit, is_fold, limit=None):
        """Returns the fit's seconds on the wall clock."""
        is_first = self.matrix is None
        if self.matrix != (matrix := self.work.batch.matrix[trial]):
            self.matrix = matrix
            self.shared.append(self.process.share(*self.work.matrix(trial)))
        start = time.perf_counter()
        seconds, predicted = self._on_few_trees(fit, limit) if is_fold else self.process.fit(fit, limit)
        waited = time.perf_counter() - start
        if is_first and waited < QUICK_SECONDS:
            self.shared[0] = self.process.share(*self.work.matrix(trial))
            return self.time(trial, fit, is_fold, limit)
        (self.folds if is_fold else self.refits).append(seconds)
        if not is_fold:
            self.accuracies.append(self.work.accuracies(trial, predicted))
        return waited

    def _on_few_trees(self, fit, limit):
        """A forest's time is a fixed cost and the same again for each tree, so two small forests give it."""
        trees = fit.params.get("trees", np.zeros(1))
        if np.ptp(trees) or (few := round(trees[0] * TREE_SHARE)) < LEAST_TREES:
            return self.process.fit(fit, limit)
        forests = (fit._replace(params=fit.params | {"trees": np.full(len(trees), own)}) for own in (few, 1))
        some, one = (self.process.fit(own, limit)[0] for own in forests)
        return one + max(some - one, 0) * (trees[0] - 1) / (few - 1), None


def race(sample, name, budget):
    work, others = Work(sample, name), {}
    with ExitStack() as processes:
        entrants = [
            Entrant(processes.enter_context(PeerProcess(peer, work.batch.task.name)), work)
            for peer in installed_peers(work.trials.model.algorithm)
        ]
        entrants, is_tuned = [own for own in entrants if _has_started(own, others)], work.fold_count > 0
        for done, trial in _within(work.order, budget / (1 + is_tuned), LEAST_FITS):
            fit = work.fold(trial) if is_tuned else work.refit(trial)
            entrants = _heat(entrants, trial, fit, is_tuned, max(CLOSE, 1 + (PATIENCE - 1) / done), others)
        if not (entrants and work.order):
            raise NoPeerError("; ".join(map(" ".join, others.items())) or "none is installed, or no fit succeeded")
        best, *rest = sorted(entrants, key=lambda own: own.core_seconds)
        others |= {own.process.peer.name: _behind(own, best) for own in rest}
        for _, trial in _within(work.order if is_tuned else [], budget / 2, 1):
            best.time(trial, work.refit(trial), is_fold=False)
    counts = len(best.folds), len(best.refits)
    return Result(best.process.peer.name, best.core_seconds, *np.mean(best.accuracies, axis=0), *counts, others)


def _has_started(entrant, dropped):
    try:
        entrant.process.wait_until_ready()
    except PeerStoppedError as reason:
        dropped[entrant.process.peer.name] = str(reason)
        return False
    return True


def _heat(entrants, trial, fit, is_fold, allowed, dropped):
    """All time one fit. Returns those within `allowed` times the fastest so far, and notes the rest in `dropped`."""
    finished, limit = [], LONGEST_SECONDS
    for entrant in entrants:
        try:
            waited = entrant.time(trial, fit, is_fold, limit)
        except PeerStoppedError as reason:
            dropped[entrant.process.peer.name] = str(reason)
            entrant.process.close()
        else:
            limit = min(limit, PATIENCE * waited + GRACE_SECONDS)
            finished.append(entrant)
    finished.sort(key=lambda own: own.core_seconds)
    left = [own for own in finished if own.core_seconds <= allowed * finished[0].core_seconds]
    dropped |= {own.process.peer.name: _behind(own, finished[0]) for own in finished if own not in left}
    return left


def _within(trials, seconds, least):
    """Each with its count from 1, until the time is up."""
    end = time.perf_counter() + seconds
    for done, trial in enumerate(trials, start=1):
        if done > least and time.perf_counter() > end:
            return
        yield done, trial


def evenly_spread(count):
    """0 to count - 1, in an order whose every start covers the range: the middle, the quarters, the eighths..."""
    parts = (2**level for level in range(count.bit_length() + 1))
    return list(dict.fromkeys(int((part + 0.5) * count / total) for total in parts for part in range(total)))


def _fit_of(batch, problem):
    train = np.flatnonzero(batch.weight[problem])
    params = {name: own[problem, : batch.n_candidates[problem]] for name, own in batch.params.items()}
    return Fit(train, batch.y[problem, train], batch.test_index[problem, : batch.n_test[problem]], params)


def _correlation(truth, predicted):
    return np.corrcoef(truth, predicted)[0, 1] if np.ptp(predicted) else 0.0


def _behind(entrant, best):
    return f"{entrant.core_seconds / best.core_seconds:.1f} times as long"
