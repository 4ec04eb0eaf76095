"""`gpubench run` and `gpubench demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpubench.cli.options import DATA, MACHINES, STUDY, with_options

if TYPE_CHECKING:
    from gpubench.runner.run import Request

Data = Annotated[Path, typer.Argument(metavar="DATA|STUDY.toml", help="Genotypes, a table, hairpins or a study file.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder (runs/NAME).")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print cells, fits, engines and memory, and stop.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write the tables, but no page or figures.")]


@with_options(*STUDY, *MACHINES, *DATA)
def run(data: Data, out: Out = None, dry_run: DryRun = False, no_report: NoReport = False, **options: Any) -> None:
    """Run a study, or finish or extend one."""
    from gpubench.api.run import request_for

    _carry_out(request_for(data, out=out, **options), dry_run, page=not no_report)


@with_options(*STUDY, *MACHINES)
def demo(
    name: Annotated[str, typer.Argument(metavar="[noise|factorial|traits]", help="Which study.")] = "noise",
    full: Annotated[bool, typer.Option("--full", help="The whole grid.")] = False,
    out: Out = None,
    dry_run: DryRun = False,
    no_report: NoReport = False,
    **options: Any,
) -> None:
    """Run a paper's study, or one of traits, on packaged, simulated data."""
    from gpubench.api.run import request_for
    from gpubench.demo import demo_study

    _carry_out(request_for(demo_study(name, full), out=out, **options), dry_run, page=not no_report)


def _carry_out(request: "Request", dry_run: bool, *, page: bool) -> None:
    from gpubench._utils.terminal import Terminal
    from gpubench.api.run import run_and_report
    from gpubench.cli.closing import print_closing
    from gpubench.cli.dry_run import print_plan

    if dry_run:
        print_plan(request)
        return
    results, folder = run_and_report(request, Terminal(), page=page)
    print_closing(results, folder, page=page)
    if len(results.failed):
        raise typer.Exit(1)
