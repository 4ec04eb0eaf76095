"""Each sample's parents, where the data or the labels file names them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench.io.contents import as_text
from gpubench.io.names import FATHERS, MOTHERS, find_usual, label_key
from gpubench.io.tables.cells import GAP_WORDS

NO_PARENT = {*GAP_WORDS, "0", "-9", "unknown"}


def parents_in(facts: pd.DataFrame) -> NDArray[np.str_] | None:
    """Text that full sibs share, and that is empty unless both parents are known. None if none is known."""
    fathers, mothers, families, ids = (find_usual(own, list(facts)) for own in (FATHERS, MOTHERS, ["fid"], ["iid"]))
    if not (fathers and mothers):
        return None
    pair = facts.iloc[:, [fathers[0], mothers[0]]].fillna("").astype(str).map(label_key)
    known = ~pair.isin(NO_PARENT).any(axis=1)
    names = pair.iloc[:, 0] + "\t" + pair.iloc[:, 1]
    if families and ids and not facts.iloc[:, ids[0]].is_unique:  # PLINK lets each family number its own members
        names += "\t" + facts.iloc[:, families[0]]
    return as_text(names.where(known, "")) if known.any() else None
