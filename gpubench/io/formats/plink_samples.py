"""The six columns that PLINK keeps for each sample."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.io.files import fields_of
from gpubench.io.names import tidy, unique_sample_ids
from gpubench.io.tables.table import Table, encode_rows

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
                f"{path}, line {number}: {len(fields)} fields, not {len(names)}. Mend it; an id may hold no space."
            )
    return sample_facts(path, [fields for _, fields in lines], names)


def sample_table(path: Path) -> Table:
    """A .fam or .psam file as a file of labels."""
    facts = read_sample_file(path)
    codes, words = encode_rows(path, facts.to_numpy().tolist(), facts.shape[1])
    return Table(str(path), list(facts), codes, words, range(1, len(facts) + 1))
