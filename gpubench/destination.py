"""Whether a command may write its table where it was told to."""

from collections.abc import Iterable
from pathlib import Path

from gpubench.errors import InputError


def check_destination(out: Path, inputs: Iterable[Path | str | None]) -> None:
    """Called before the work, so that none is lost."""
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and would be overwritten. Name another file to write.")
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out} would hold CSV. Give it a name that ends in .csv.")
    if out.is_dir():
        raise InputError(f"{out} cannot be written: it is a folder. Name a file.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}). Name another file.") from None
