"""The six columns that PLINK keeps for each sample."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpubench.errors import InputError
from gpubench.io.files import fields_of
from gpubench.io.names import tidy, unique_sample_ids

COLUMNS = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")


def sample_facts(path: Path, rows: Sequence[Sequence[str]], names: Sequence[str]) -> pd.DataFrame:
    """A frame of text, indexed by sample id."""
    if not rows:
        raise InputError(f"{path} has no samples to read. Check the file, and any list given with --samples.")
    facts = pd.DataFrame(rows, columns=list(names))
    return facts.set_axis(unique_sample_ids(path, [tidy(name) for name in facts["IID"]], facts.get("FID")))


def read_sample_file(path: Path) -> pd.DataFrame:
    """A .fam or .psam file. Further phenotypes in a .fam, as GEMMA has them, are PHENOTYPE2 and so on."""
    lines = [(number, fields) for number, fields in fields_of(path) if not fields[0].startswith("##")]
    if lines and lines[0][1][0] in ("#FID", "#IID"):
        names = [name.removeprefix("#") for name in lines.pop(0)[1]]
    else:
        width = max(len(lines[0][1]) if lines else 0, len(COLUMNS) - 1)
        names = [*COLUMNS, *(f"PHENOTYPE{i - 4}" for i in range(len(COLUMNS), width))][:width]
    if "IID" not in names:
        raise InputError(f"{path} has no IID column. Export it again.")
    for number, fields in lines:
        if len(fields) != len(names):
            raise InputError(
                f"{path}, line {number}: {len(fields)} fields, not {len(names)}. Mend that line; ids may hold no spaces."
            )
    return sample_facts(path, [fields for _, fields in lines], names)
