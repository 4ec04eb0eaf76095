"""`gpubench features`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpubench._utils.errors import InputError
from gpubench.api.keywords import ClusterKeywords, DeviceKeywords
from gpubench.cli.options import with_options


def list_features(wanted: bool) -> None:
    if wanted:
        from gpubench.rna import FEATURES

        print("\n".join(FEATURES))
        raise typer.Exit


@with_options(DeviceKeywords, ClusterKeywords)
def features(
    fasta: Annotated[Path, typer.Argument(metavar="FASTA", help="Hairpin sequences, gzipped or not.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The table to write.")],
    chosen: Annotated[
        str, typer.Option("--features", metavar="NAMES", help="all, fast, slow or feature names, with commas between.")
    ] = "all",
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles behind each z-score and p-value.")] = 100,
    _list: Annotated[
        bool, typer.Option("--list", is_eager=True, callback=list_features, help="Name every feature and exit.")
    ] = False,
    **options: Any,
) -> None:
    """Compute sequence, structure and energy features of RNA hairpins."""
    from gpubench._utils.terminal import Terminal, printable
    from gpubench.rna.export import export_features
    from gpubench.runner.executors import Resources, open_executor
    from gpubench.study.layers import listed

    if (wanted := options.pop("device", "auto")) not in ("auto", "cpu", "cuda"):
        raise InputError(f"--device must be auto, cpu or cuda, but is {wanted!r}.")
    resources = Resources(**options)
    # A cluster with a worker for each GPU would leave the ensembles, which only a CPU computes, too few cores.
    with_gpu = wanted == "cuda" or (wanted == "auto" and not (resources.workers or resources.scheduler))
    with open_executor(resources, with_gpu) as executor:
        device = "cuda" if with_gpu and (hardware := executor.hardware()).gpu else "cpu"
        if wanted == "cuda" and device != "cuda":
            raise InputError(f"CUDA cannot be used: {hardware.no_gpu_because}. Or run on the CPU, with --device cpu.")
        with Terminal().progress("Hairpins") as update:
            summary = export_features(
                fasta,
                out,
                listed(chosen),
                shuffles=shuffles,
                device=device,
                map_chunks=executor.map_chunks,
                on_progress=update,
            )
    print(printable(summary))
