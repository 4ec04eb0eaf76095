"""A whole `Dataset` in one file: a NumPy archive with no pickles."""

from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from gpubench._utils.errors import InputError
from gpubench.io.contents import Contents, as_text
from gpubench.io.dataset import Dataset
from gpubench.io.files import blaming
from gpubench.io.formats.arrays import check_archive
from gpubench.io.limits import MAX_GENOTYPES

VERSION = 1
TEXT_FIELDS = (
    "name",
    "samples",
    "features",
    "alleles",
    "classes",
    "groups",
    "notes",
    "categories",
    "parents",
    "chromosomes",
    "carried",
)


def save(dataset: Dataset, path: Path | str) -> None:
    """Write `dataset` so that `read` gives it back as it is, if `path` ends in `.dataset`."""
    present = {field.name: value for field in fields(dataset) if (value := getattr(dataset, field.name)) is not None}
    arrays: dict[str, Any] = {name: as_text(value) if name in TEXT_FIELDS else value for name, value in present.items()}
    # As `np.savez_compressed` writes, whose fixed level takes five times as long on calls.
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"version": VERSION, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_stored(path: Path) -> Contents:
    with blaming(path, "a gpubench dataset"):
        check_archive(path, MAX_GENOTYPES)
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        if arrays.pop("version") != VERSION:
            raise InputError(f"{path} was written by another version of gpubench. Read it with that version.")
        arrays |= {
            name: tuple(arrays[name].tolist())
            for name in ("classes", "notes", "categories", "carried")
            if name in arrays
        }
        arrays |= {name: arrays[name].item() for name in ("name", "ploidy") if name in arrays}
        dataset = Dataset(**arrays)
        if dataset.values.shape != (len(dataset.samples), len(dataset.features)):
            raise ValueError("its names do not fit its matrix")
    return Contents(dataset)
