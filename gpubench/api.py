"""`gpubench.run`: the command of the same name, from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

from gpubench.errors import InputError
from gpubench.report import write_answers
from gpubench.results import Results
from gpubench.runner.executors import Resources
from gpubench.runner.run import Request, run_study
from gpubench.study import Study
from gpubench.terminal import Terminal


def run(data: Any = None, labels: Any = None, *, report: bool = True, quiet: bool = False, **settings: Any) -> Results:
    """Run a study, or finish or extend it, and open its folder.

    `data` is a `Study`, the path of a study file or of data, or a NumPy, CuPy, pandas or cuDF table. `labels` is
    an array, a Series or the path of a labels file. Keywords are the keys of a study file, and these:

    - `study`: a `Study` or a study file to apply to `data`.
    - `out`: the run folder; by default one under `runs/`.
    - `threads`, `workers`, `scheduler`: what to run on. `scheduler` is an address or a `distributed.Client`.

    With `report=False` the folder gets its tables, but no page or figures.

    Bad input raises `InputError`. Cells that fail do not raise: see `Results.failed`.
    """
    terminal = Terminal(quiet)
    results = Results(run_study(request_for(data, labels, **settings), terminal))
    write_answers(results, page=report)
    for note in results.distrust:
        terminal.say(str(note))
    return results


def request_for(
    data: Any = None,
    labels: Any = None,
    *,
    study: Study | str | Path | None = None,
    out: str | Path | None = None,
    threads: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Request:
    if isinstance(data, Study) or (_is_path(data) and Path(data).suffix.lower() == ".toml"):
        if study is not None:
            raise InputError("Give one study, not two.")
        study, data = data, None
    if _is_path(data):
        settings["data"], data = data, None
    if _is_path(labels):
        settings["labels"], labels = labels, None
    if isinstance(study, Study):
        study = study.updated(**settings)
    else:
        study = Study.from_file(study, **settings) if study else Study(**settings)
    return Request(study, Path(out) if out else None, Resources(threads, workers, scheduler), data, labels)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)
