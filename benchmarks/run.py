"""Make tables for the docs: python benchmarks/run.py TABLE ...

studies.py sets a whole study beside its peers.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import audit
import commands
import findings
import grids
import host
import scaling
import studies

TABLES = {
    "small": commands.small,
    "commands": commands.each,
    "compiling": commands.compiling,
    "predict": commands.predicting,
    "loading": commands.loading,
    "growth": commands.growth,
    "host": host.host_work,
    "cells": host.many_cells,
    "workers": scaling.two_cpu_workers,
    "scheduler": scaling.scheduler,
    "findings": findings.factorial,
    "audit": audit.beside_cleanlab,
    "audit-null": audit.on_null_sets,
    "grids": grids.default_grids,
    "large": studies.large,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES, metavar="TABLE", help=f"of {', '.join(TABLES)}")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--tiny", action="store_true", help="only show that it works; the figures mean nothing")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = (options.keep or Path(temporary)).absolute() / name
            scratch.mkdir(parents=True)
            TABLES[name](scratch, options)
