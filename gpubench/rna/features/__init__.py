"""The definition of every feature."""

from collections.abc import Sequence
from difflib import get_close_matches

from gpubench._utils.errors import InputError
from gpubench.rna.features.composition import COMPOSITION
from gpubench.rna.features.energy import ENSEMBLE, MFE
from gpubench.rna.features.shape import SHAPE
from gpubench.rna.features.significance import SIGNIFICANCE

DEFINITIONS = COMPOSITION | SHAPE | MFE | ENSEMBLE | SIGNIFICANCE
FEATURES = tuple(DEFINITIONS)


def columns_of(names: Sequence[str]) -> list[int]:
    """Where these features stand in FEATURES."""
    for name in names:
        if name not in DEFINITIONS:
            close = get_close_matches(name, FEATURES)
            hint = f" Close names: {', '.join(close)}." if close else ""
            raise InputError(f"No hairpin feature is called {name!r}.{hint} `gpubench features --list` names them all.")
    return [FEATURES.index(name) for name in names]
