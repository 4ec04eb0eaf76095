"""A few of a finished run's problems, on which slower engines can be timed."""

import numpy as np

from gpubench.api import request_for
from gpubench.protocol.evaluation import Cell
from gpubench.protocol.tuning import Trial
from gpubench.runner.jobs import prepare_job, split_key
from gpubench.runner.run import planned
from gpubench.terminal import Terminal


class Sample:
    """From the run's first repeat."""

    def __init__(self, run):
        with planned(request_for(run / "study.toml"), Terminal(quiet=True), in_process=True) as ready:
            self.plan = ready.plan
            ready.inputs.fill(Terminal(quiet=True), None)
        self._first = [cell for cell in self.plan.cells() if cell.repeat == 1]
        self._prepared = prepare_job(self.plan, self._first)

    def cells(self, name):
        return [Cell(self._prepared[split_key(key)], key.noise, key.remedy) for key in self._first if key.model == name]

    def cell_count(self, name):
        return sum(cell.model == name for cell in self.plan.cells())

    def problems(self, name, count):
        """One from each of up to `count` cells, evenly spread: an inner fold if the model is tuned, else the fit."""
        cells, model = self.cells(name), self.plan.study.models[name]
        chosen = [cells[round(place)] for place in np.linspace(0, len(cells) - 1, min(count, len(cells)))]
        return [_problem(Trial(cell.split, cell.noise, name, model, False)) for cell in chosen]

    def problem_count(self, name):
        """How many such problems the whole run has."""
        study = self.plan.study
        return self.cell_count(name) * (study.inner_folds if study.models[name].candidate_count > 1 else 1)


def _problem(trial):
    if len(trial.candidates) > 1:
        return trial.inner_problems()[0]
    rows = trial.split.matrix.train_rows
    return trial.problem(np.ones(rows, bool), np.arange(rows, len(trial.split.matrix.values)), trial.candidates, -1)
