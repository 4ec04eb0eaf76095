"""The largest inputs that are read. docs/data.md states the same figures."""

from gpubench._utils.errors import InputError

MAX_SAMPLES = 2_000_000
MAX_FEATURES = 10_000_000
MAX_GENOTYPES = 8_000_000_000
MAX_CELLS = 1_000_000_000  # of a table, or of dosages
MAX_TABLE_BYTES = 2_000_000_000  # on disk; a plain text table within it is within MAX_CELLS too
MAX_LINE_CHARACTERS = 2**27


def check_size(origin: object, samples: int, features: int, most: int = MAX_GENOTYPES) -> None:
    """Refuse a matrix from its shape, before it is made."""
    for count, limit, what in (
        (samples, MAX_SAMPLES, "samples"),
        (features, MAX_FEATURES, "features"),
        (samples * features, most, "values"),
    ):
        if count > limit:
            raise InputError(
                f"{origin} has more than the limit of {limit:,} {what}. Read a part of it: from a PLINK or VCF file, "
                "choose one with --chromosome, --region, --variants or --samples."
            )


def check_table(origin: object, rows: int, columns: int) -> None:
    """The same for a table, whose samples may turn out to be in rows or in columns."""
    if max(rows, columns) > MAX_FEATURES or rows * columns > MAX_CELLS:
        raise InputError(
            f"{origin} is past a table's limit of {MAX_CELLS:,} cells and {MAX_FEATURES:,} rows or columns. "
            "Use a PLINK or VCF file."
        )
