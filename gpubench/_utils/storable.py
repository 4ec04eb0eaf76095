"""The kinds of record that a model file may hold. Their names and fields are part of its format."""

from typing import Any, TypeVar

Record = TypeVar("Record", bound=type)
STORABLE: dict[str, Any] = {}


def storable(record: Record) -> Record:
    """For a NamedTuple of arrays, plain values and other such records. Opening a file builds nothing else."""
    STORABLE[record.__name__] = record
    return record
