"""A few of a finished run's problems, on which slower engines can be timed."""

import time
from dataclasses import replace

import numpy as np

from gpubench import Results
from gpubench._utils.terminal import Terminal
from gpubench.api.run import request_for
from gpubench.resampling.evaluation import Trials
from gpubench.runner.jobs import cells_by_model, prepare_job
from gpubench.runner.run import planned
from gpubench.solvers.backends import open_device


class Sample:
    """From the run's first repeat."""

    def __init__(self, run):
        with planned(request_for(run / "study.toml"), Terminal(quiet=True), in_process=True) as ready:
            self.plan = plan = ready.plan
            ready.inputs.fill(Terminal(quiet=True), None)
        self._first = first = (cells := plan.cells())[plan.split_ids.repeat[plan.axes(cells).split] == 1]
        self._rows = Results(run).rows.set_axis(cells)
        self.matrices = prepare_job(plan, first)
        self.cells = {name: own for name, _, own in cells_by_model(plan, first)}

    def rows_of(self, name):
        """The run's results for `cells[name]`."""
        return next(self._rows.loc[cells] for own, cells, _ in cells_by_model(self.plan, self._first) if own == name)

    def preparation_seconds(self):
        """The CPU time to split, impute and filter, scaled to the whole run."""
        start = time.process_time()
        prepare_job(self.plan, self._first)
        return (time.process_time() - start) * len(self._rows) / len(self._first)

    def cell_count(self, name):
        return np.count_nonzero(self.plan.axes(self.plan.cells()).model == list(self.plan.study.models).index(name))

    def problems(self, name, count):
        """A batch of one from each of up to `count` cells, evenly spread: an inner fold if the model is tuned."""
        trials = Trials(self.matrices, name, self.cells[name])
        chosen = np.linspace(0, len(trials.batch) - 1, min(count, len(trials.batch))).round().astype(int)
        tuned = self.plan.study.models[name].candidate_count > 1
        return [_alone(trials.inner(own)[0].take([0]) if tuned else trials.batch.take(own)) for own in chosen[:, None]]

    def problem_count(self, name):
        """How many such problems the whole run has."""
        study = self.plan.study
        return self.cell_count(name) * (study.inner_folds if study.models[name].candidate_count > 1 else 1)


def _alone(batch):
    """With only its own matrix, on the host, so that it can travel to another process."""
    stack = batch.stack.part(slice(batch.matrix[0], batch.matrix[0] + 1), open_device("cpu"))
    return replace(batch, stack=stack, matrix=0 * batch.matrix, test_index=batch.test_index[:, : batch.n_test[0]])
