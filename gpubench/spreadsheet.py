"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

FORMULA_START = r"^(?=[=+\-@\t\r])"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame`, with an apostrophe before any text, headers too, that a spreadsheet would run as a formula."""
    text = frame.select_dtypes(include=["str", "object"]).columns
    safe = frame.assign(**{name: frame[name].str.replace(FORMULA_START, "'", regex=True) for name in text})
    safe.columns = safe.columns.str.replace(FORMULA_START, "'", regex=True)
    safe.to_csv(path, index=False)
