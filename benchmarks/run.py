"""Make the tables in the docs: python benchmarks/run.py [TABLE ...]

Peers are used if they are installed: scikit-learn-intelex, cuML, and R with glmnet. Otherwise recorded.toml stands in.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import audit
import commands
import findings
import floors
import grids
import host
import models
import scaling
import studies

TABLES = {
    "noise": studies.noise,
    "factorial": studies.factorial,
    "small": commands.small,
    "commands": commands.each,
    "loading": commands.loading,
    "growth": commands.growth,
    "floors": floors.floors,
    "host": host.host_work,
    "cells": host.many_cells,
    "scaling": scaling.scheduler,
    "findings": findings.factorial,
    "audit": audit.beside_cleanlab,
    "audit-null": audit.on_null_sets,
    "grids": grids.default_grids,
    "predict": models.predicting,
    "estimators": models.beside_grid_search,
    "importance": models.cost_of_importance,
    "large": studies.large,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; all but large by default")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--herd", type=Path, help="an .npz of calls X and labels y, in place of the packaged herd")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}")
    warnings.simplefilter("ignore")
    for name in options.tables or list(TABLES)[:-1]:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = (options.keep or Path(temporary)).absolute() / name
            scratch.mkdir(parents=True)
            TABLES[name](scratch, options)
