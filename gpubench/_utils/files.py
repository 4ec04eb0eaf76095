"""Writing files: never over an input, and whole or not at all."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gpubench._utils.errors import InputError

DRAFT = re.compile(r"\.(.+)\.\d+\.partial")  # of the final name, and the process that writes it


def check_destination(out: Path, inputs: Iterable[Path | str | None], suffix: str | None = ".csv") -> None:
    """Called before the work, so that none is lost."""
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and would be overwritten. Name another file to write.")
    if suffix and out.suffix.lower() != suffix:
        raise InputError(f"{out} would hold CSV. Give it a name that ends in .csv.")
    if out.is_dir():
        raise InputError(f"{out} cannot be written: it is a folder. Name a file.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}). Name another file.") from None


def can_write_in(folder: Path) -> bool:
    """Whether files could be made in `folder`, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A place to write, which takes the place of `path` once it is whole and on the disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def draft_of(path: Path) -> Path | None:
    """The file that `path` was to become, if `atomically` named it."""
    match = DRAFT.fullmatch(path.name)
    return path.with_name(match[1]) if match and match[1] != "." else None


def write_text(path: Path, text: str) -> None:
    with atomically(path) as partial:
        partial.write_text(text, "utf-8")
