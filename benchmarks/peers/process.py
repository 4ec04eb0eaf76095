"""A peer in a process of its own, on one core, so that one that is far too slow can be stopped.

Arrays pass as files of float64 in its working folder. A request is one line: the step, the recipe, the task, the
matrix's rows and its training rows. The answer is one line too: the CPU seconds, which leave out reading the files.
"""

import os
import select
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Fit(NamedTuple):
    """Some candidates, to be fitted on some rows of a matrix."""

    train: np.ndarray
    y: np.ndarray
    test: np.ndarray
    params: dict[str, np.ndarray]  # each parameter's value for each candidate


class PeerStoppedError(Exception):
    """It failed, or ran out of time."""


class PeerProcess:
    def __init__(self, peer, task):
        self.peer, self.task, self._shape = peer, task, ()
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (self._folder / "messages").open("w") as messages:
            self._process = subprocess.Popen(
                peer.command, cwd=self._folder, env=os.environ | ONE_THREAD, stderr=messages, **pipes
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        with self._process, self._scratch:
            self._process.kill()

    def wait_until_ready(self):
        self._answer(None)

    def share(self, X, n_train, params):
        """The seconds of the work that all fits on this matrix share."""
        self._shape = len(X), n_train
        return self._ask("share", {"X": X.T}, params, None)

    def fit(self, fit, limit=None):
        """The seconds, and the last candidate's predictions. `limit` is in seconds of the wall clock."""
        seconds = self._ask("fit", {"train": fit.train, "y": fit.y, "test": fit.test}, fit.params, limit)
        return seconds, np.fromfile(self._folder / "predicted")

    def _ask(self, step, arrays, params, limit):
        for name, values in (arrays | {f"{name}.parameter": own for name, own in params.items()}).items():
            np.ascontiguousarray(values, "f8").tofile(self._folder / name)
        self._process.stdin.write(
            " ".join(map(str, (step, self.peer.recipe, self.task, *self._shape))).encode() + b"\n"
        )
        return self._answer(limit)

    def _answer(self, limit):
        if not select.select([self._process.stdout], [], [], limit)[0]:
            raise PeerStoppedError(f"stopped at {limit:.0f} s on one fit")
        if not (line := self._process.stdout.readline()):
            raise PeerStoppedError(f"failed ({' '.join((self._folder / 'messages').read_text().split())[-200:]})")
        return float(line)
