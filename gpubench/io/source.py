"""The settings that say where data is and how to read it. A study has all of them."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    data: Path | None = None  # None where Python passes the data itself
    label: str | None = None
    labels: Path | None = None
    id: str | None = None
    positive: str | None = None
    carriers_of: str | None = None
    group: str | None = None
    split_by: str | None = None
