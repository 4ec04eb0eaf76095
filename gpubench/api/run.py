"""`gpubench.run`: the command of the same name, from Python."""

from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench.api.keywords import File, RunKeywords, with_keywords
from gpubench.api.results import Results
from gpubench.data.loading import InMemory
from gpubench.report.painters import Painters
from gpubench.runner.executors import Resources
from gpubench.runner.run import Request, carry_out, planned
from gpubench.study import EXTERNAL, Study


@with_keywords
def run(
    data: Any = None, labels: Any = None, *, report: bool = True, quiet: bool = False, **settings: Unpack[RunKeywords]
) -> Results:
    """Run a study, or finish or extend it, and open its folder.

    Bad input raises `InputError`. Cells that fail do not raise: see `Results.failed`.

    Args:
        data: A `Study`, the path of a study file or of data, or a NumPy, CuPy, pandas or cuDF table.
        labels: An array, a Series, or the path of a labels file.
        report: Write the page and its figures, besides the tables.
        quiet: Print nothing.
    """
    terminal = Terminal(quiet)
    results = run_and_report(request_for(data, labels, **settings), terminal, page=report)[0]
    for note in results.distrust:
        terminal.say(str(note))
    return results


def run_and_report(request: Request, terminal: Terminal, *, page: bool) -> tuple[Results, Path]:
    """With the folder's path as the user would write it."""
    with Painters(request.resources.threads) as painters:
        with planned(request, terminal) as ready:
            if page and ready.plan.uses_gpu:
                painters.start()  # the cores are idle until then
            folder = carry_out(request, ready, terminal)
        results = Results(folder, {name: model.estimator for name, model in request.study.models.items()})
        results.report.write(page=page, threads=request.resources.threads, painters=painters)
    return results, folder


def request_for(
    data: Any = None,
    labels: Any = None,
    *,
    study: Study | File | None = None,
    out: File | None = None,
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
    arrays = {
        name: settings.pop(name)
        for name in ("group", "test", "test_labels")
        if settings.get(name) is not None and not _is_path(settings[name])
    }
    if isinstance(study, Study):
        study = study.updated(**settings)
    else:
        study = Study.from_file(Path(study), **settings) if study else Study(**settings)
    if "test" in arrays:
        study = study.model_copy(update={"schemes": tuple(dict.fromkeys((*study.schemes, EXTERNAL)))})
    return Request(
        study, Path(out) if out else None, Resources(threads, workers, scheduler), InMemory(data, labels, **arrays)
    )


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)
