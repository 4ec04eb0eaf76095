"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

# Text that already starts with apostrophes gets one more, so that `unescape` is exact.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` with its text, headers too, escaped."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(include=["str", "object", "category"]):
        if formulas := {cell: escape(cell) for cell in frame[name].unique() if escape(cell) is not cell}:
            safe[name] = frame[name].astype(object).replace(formulas)
    for name in frame.select_dtypes(include="float64"):
        codes, numbers = pd.factorize(frame[name].to_numpy())  # metrics repeat, and writing a number out is slow
        safe[name] = np.array([*map(str, numbers.tolist()), ""], object)[codes]
    safe.rename(columns=escape).to_csv(path, index=False)
