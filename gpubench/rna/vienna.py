"""ViennaRNA, which is optional, and is imported only when something is folded."""

from typing import Any

from gpubench._utils.errors import InputError


def vienna() -> Any:
    try:
        import RNA
    except ModuleNotFoundError:
        raise InputError(
            "These features need ViennaRNA, from the extra `rna`. In a checkout, run pip install '.[rna]'"
        ) from None
    return RNA
