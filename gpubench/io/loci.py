"""Where variants lie: PLINK's .bim and .map files, and tables such as Illumina's SNP_Map.txt."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.io.files import fields_of, suffix_of
from gpubench.io.formats.delimited import read_delimited
from gpubench.io.names import CHROMOSOMES, POSITIONS, VARIANT_IDS, VariantNamer, find_usual
from gpubench.io.tables.table import Table


def chromosome_key(name: str) -> str:
    """`19` for `chr19` and `Chr19`. Any other name is taken as it is, whatever the species."""
    return name.casefold().removeprefix("chr")


def make_loci(
    origin: object, names: Sequence[str], chromosomes: Iterable[str], positions: Iterable[str]
) -> pd.DataFrame:
    """Loci indexed by unique variant names. A position under 1 means that it is unknown."""
    chromosomes = list(chromosomes)
    numbers = [_position(origin, name, text) for name, text in zip(names, positions, strict=True)]
    unique = list(map(VariantNamer(), names, chromosomes, numbers))
    return pd.DataFrame({"chromosome": chromosomes, "position": numbers}, index=unique)


def _position(origin: object, name: str, text: str) -> int:
    try:
        return 0 if text in ("", ".", "NA") else int(float(text))  # R writes 100000 as 1e+05
    except (ValueError, OverflowError):
        raise InputError(f"{origin}: the position of {name!r} is {text!r}. Make it a whole number.") from None


def read_plink_variants(path: Path) -> pd.DataFrame:
    """The loci in a .map file, or those in a .bim file with their `counted` and `other` allele."""
    widths = (6,) if suffix_of(path) == ".bim" else (3, 4)
    rows = []
    for number, fields in fields_of(path):
        if len(fields) not in widths:
            raise InputError(f"{path}, line {number}: {len(fields)} fields, not {widths[-1]}. Export it again.")
        widths = (len(fields),)
        rows.append(fields)
    if not rows:
        raise InputError(f"{path} lists no variants. Export it again.")
    chromosomes, names, *rest = zip(*rows, strict=True)
    if widths == (6,):
        return make_loci(path, names, chromosomes, rest[1]).assign(counted=rest[2], other=rest[3])
    return make_loci(path, names, chromosomes, rest[-1])


def loci_in(table: Table, names: Sequence[str]) -> pd.DataFrame | None:
    """The loci of a table with a row for each variant, if it has columns for them."""
    chromosome, position = find_usual(CHROMOSOMES, table.names), find_usual(POSITIONS, table.names)
    if not (chromosome and position):
        return None
    return make_loci(table.origin, names, table.column(chromosome[0]), table.column(position[0]))


def read_map(path: Path) -> pd.DataFrame:
    if suffix_of(path) in (".map", ".bim"):
        return read_plink_variants(path)
    table = read_delimited(path)
    for column in find_usual((*VARIANT_IDS, "name", "id"), table.names):
        names = table.column(column)
        if 2 * len(set(names)) > len(names) and (loci := loci_in(table, names)) is not None:
            return loci
    raise InputError(f"{path} is no map. Give a .map or .bim file, or a table of Name, Chromosome and Position.")
