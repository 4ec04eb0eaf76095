"""`gpubench.load`: a file as a pandas or cuDF frame."""

from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from gpubench._utils.errors import InputError
from gpubench.api.keywords import File, ReadingKeywords, with_keywords
from gpubench.io.dataset import GAP, Dataset
from gpubench.io.reading import read
from gpubench.io.source import source_from


@with_keywords
def load(path: File, device: Literal["cpu", "cuda"] = "cpu", **settings: Unpack[ReadingKeywords]) -> Any:
    """The matrix in a file, with sample ids as the index and a column for each feature.

    Genotypes are Int8 with NA for a gap, and other values float64 with NaN. `attrs["alleles"]` maps each variant to
    its counted and its other allele, and `attrs["notes"]` says what reading decided.

    Args:
        path: Genotypes or a table, in any format that is read.
        device: With "cuda" the frame is cuDF's, and otherwise pandas'.
    """
    if device not in ("cpu", "cuda"):
        raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    cudf = _cudf() if device == "cuda" else None
    dataset = read(
        source_from(data=path, **{name: own for name, own in settings.items() if own is not None}),
        on_gpu=cudf is not None,
    )
    frame = to_frame(dataset)
    if cudf is not None:
        frame = cudf.from_pandas(frame)
    pairs = [] if dataset.alleles is None else map(tuple, dataset.alleles.tolist())
    frame.attrs = {"alleles": dict(zip(dataset.features.tolist(), pairs, strict=False)), "notes": dataset.notes}
    return frame


def to_frame(dataset: Dataset) -> pd.DataFrame:
    index, names = pd.Index(dataset.samples, name="sample"), dataset.features.tolist()
    if not dataset.is_genotypes:
        return pd.DataFrame(dataset.values, index=index, columns=names)
    columns = (pd.arrays.IntegerArray(calls, calls == GAP) for calls in np.ascontiguousarray(dataset.values.T))
    return pd.DataFrame(dict(zip(names, columns, strict=True)), index=index, copy=False)


def _cudf() -> Any:
    try:
        import cudf

        cudf.Series([0])  # importing can succeed with no GPU
    except Exception as error:
        raise InputError(
            f"device='cuda' needs cuDF and an NVIDIA GPU ({type(error).__name__}: {error}). Install the extra cuda12 "
            "or cuda13, as in pip install '.[cuda13]' in a checkout, or use device='cpu'."
        ) from error
    return cudf
