"""Result rows with chosen values, and small real studies."""

from itertools import product

import numpy as np
import pandas as pd

import gpubench
from gpubench.tasks.metrics import Confusion
from tests.support import continuous, frame

DEFAULTS = {
    "dataset": ["d"],
    "negatives": ["given"],
    "relatives": ["group"],
    "feature_set": ["all"],
    "noise": [0.0],
    "remedy": ["none"],
    "scheme": ["monte-carlo"],
    "model": ["a"],
}
TRAIN_ROWS = 700


def rows_of(tpr=lambda cell: 0.8, tnr=lambda cell: 0.9, *, splits=10, sizes=(100, 200), seed=0, exact=False, **levels):
    """A row for each cell and split. Counts are binomial around the rates, unless `exact`."""
    levels = DEFAULTS | levels | {"repeat": range(1, splits + 1), "fold": [1]}
    rows = pd.DataFrame(product(*levels.values()), columns=list(levels))
    draw = (lambda size, rates: np.rint(size * rates).astype(int)) if exact else np.random.default_rng(seed).binomial
    tp, tn = (
        draw(size, np.array([rate(cell) for cell in rows.itertuples()]))
        for size, rate in zip(sizes, (tpr, tnr), strict=True)
    )
    counts = Confusion(tp, sizes[1] - tn, tn, sizes[0] - tp)
    rest = {"auc": 0.9, "train_rows": TRAIN_ROWS, "status": "ok", "message": None, "edge": None, "seconds": 0.1}
    rest |= {"real_tnr": np.nan, "average_precision": 0.8}
    return rows.assign(**counts._asdict(), **counts.metrics(), **rest).astype({"edge": "str", "message": "str"})


def failing(rows, mask):
    scores = [*Confusion._fields, *Confusion(1, 1, 1, 1).metrics(), "auc"]
    rows = rows.astype(dict.fromkeys(scores, float))
    rows.loc[mask, scores] = np.nan
    rows.loc[mask, ["status", "message"]] = "failed", "it broke"
    return rows


def small_study(folder, table=None, **settings):
    """`table` is False where the settings name the data."""
    table = frame(*continuous(rows=150, features=5)) if table is None else None if table is False else table
    defaults = {"models": ["naive-bayes", "tree"], "repeats": 3, "inner_folds": 2, "report": False, "label": "status"}
    return gpubench.run(table, out=folder, engine="sklearn", threads=1, quiet=True, **defaults | settings)
