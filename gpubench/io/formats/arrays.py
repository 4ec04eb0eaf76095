"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.contents import Contents
from gpubench.io.files import blaming
from gpubench.io.formats.memory import as_word, read_array
from gpubench.io.limits import MAX_CELLS, check_size
from gpubench.io.names import SAMPLE_IDS, VARIANT_IDS, find_usual
from gpubench.io.source import Source

FEATURE_NAMES = ("features", "featurenames", "variants", "snps", "markers", "columns", *VARIANT_IDS)


def read_npy(path: Path, source: Source) -> Contents:
    with blaming(path, "a NumPy array"), path.open("rb") as file:
        _check_header(path, file, MAX_CELLS)
        array = np.load(path, allow_pickle=False)
    return read_array(path, array, source)


def read_npz(path: Path, source: Source) -> Contents:
    """The archive's one matrix. Its vectors are ids, feature names, or columns such as the labels."""
    with blaming(path, "a NumPy archive"):
        check_archive(path, MAX_CELLS)
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    if source.sheet not in matrices and (source.sheet is not None or len(matrices) != 1):
        raise InputError(f"{path} must hold one matrix, or --sheet must name one. It has {listed(matrices)}.")
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1}

    def vector(usual: tuple[str, ...]) -> np.ndarray | None:
        return next((list(vectors.values())[i] for i in find_usual(usual, list(vectors))), None)

    samples = vectors.get(source.id or "", vector((*SAMPLE_IDS, "sampleids")))
    contents = read_array(path, arrays[source.sheet or matrices[0]], source, samples, vector(FEATURE_NAMES))
    facts = {
        name: list(map(as_word, v.tolist())) for name, v in vectors.items() if len(v) == len(contents.data.samples)
    }
    return replace(contents, facts=pd.DataFrame(facts))


def check_archive(path: Path, most: int) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                _check_header(path, member, most)


def _check_header(path: Path, file: IO[bytes], most: int) -> None:
    """Refuse an array of more than `most` values before it is read."""
    major, _ = np.lib.format.read_magic(file)
    shape = (np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0)(file)[0]
    if math.prod(shape) > most:
        check_size(path, shape[0], math.prod(shape[1:]), most)
