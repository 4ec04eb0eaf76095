"""The settings that say where data is and how to read it. A study has all of them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from gpubench._utils.errors import InputError


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return (value,) if isinstance(value, int | float) else value


def _as_codes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [part.rpartition("=")[::2] for part in _as_list(value)]
    if not all(word for word, _ in pairs) or len(dict(pairs)) < len(pairs):
        raise ValueError(f"{value!r} does not give each word one value. Write WORD=VALUE, as in A=0,H=1,B=2")
    return {word.strip(): number for word, number in pairs}


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
LabelValue = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]


class Region(NamedTuple):
    chromosome: str
    start: int
    end: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(.+):(\d+)-(\d+)", re.sub(r"[,\s]", "", text))
        if not match or int(match[2]) > int(match[3]):
            raise ValueError(f"{text!r} is not a region. Write CHROMOSOME:START-END, as in 19:1000000-2000000")
        return cls(match[1], int(match[2]), int(match[3]))


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    data: Path | None = None  # None where Python passes the data itself

    label: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    task: Literal["binary", "multiclass", "regression"] | None = None  # by default, the labels show it
    labels: Path | None = None
    positive: LabelValue | tuple[LabelValue, ...] | None = None
    unlabelled: Names = ()
    carriers_of: str | None = None
    group: str | None = None
    split_by: str | None = None

    chromosome: Names = ()
    region: str | None = None
    variants: Path | None = None
    samples: Path | None = None
    map: Path | None = None

    id: str | None = None
    ignore: Names = ()
    gap: Names = ()
    codes: Annotated[dict[str, FiniteFloat], BeforeValidator(_as_codes)] = Field(default={})
    categories: Names = ()
    kind: Literal["genotypes", "continuous"] | None = None
    samples_in: Literal["rows", "columns"] | None = None
    sheet: str | None = None
    dosages: bool = False
    impute: Literal["ld", "beagle"] = "ld"
    min_call_rate: float = Field(default=0.95, ge=0, le=1)  # quality control's; Beagle leaves what is under it alone

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label or ()

    @property
    def sample_columns(self) -> list[str]:
        """The columns that are named as facts about samples, and so are never features."""
        return [name for name in (*self.label_columns, self.group, self.split_by) if name is not None]

    @field_validator("region")
    @classmethod
    def _check_region(cls, region: str | None) -> str | None:
        if region is not None:
            Region.parse(region)
        return region

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        roles = [name.casefold() for name in self.sample_columns]
        contradictions = {
            "label and carriers_of both give the labels: keep one": self.label and self.carriers_of,
            "with carriers_of the carriers are positive: leave out positive": self.carriers_of and self.positive,
            "labels names a file: name its column of labels with label (--label)": self.labels and not roles,
            "label, group and split_by need a column each": len(set(roles)) < len(roles),
            "id and label name the same column": self.id in self.label_columns,
            "positive and carriers_of each make two classes: leave out task": (self.positive or self.carriers_of)
            and self.task not in (None, "binary"),
            "carriers_of is removed from the features anyway: leave it out of ignore": self.carriers_of in self.ignore,
            "positive is also listed in unlabelled": {self.positive, *(_as_list(self.positive) or ())}
            & {*self.unlabelled},
            "categories are not genotypes: leave out kind": self.categories and self.kind == "genotypes",
            "region already names a chromosome: leave out chromosome": self.region and self.chromosome,
            "dosages are continuous: leave out kind": self.dosages and self.kind == "genotypes",
            "Beagle imputes calls, not continuous values: leave out impute": self.impute == "beagle"
            and (self.dosages or self.kind == "continuous"),
        }
        for message, holds in contradictions.items():
            if holds:
                raise ValueError(message)
        return self


def source_from(**settings: Any) -> Source:
    """A `Source`, or one `InputError` for all that is wrong with its settings."""
    try:
        return Source(**settings)
    except ValidationError as error:
        faults = [(*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")) for fault in error.errors()]
        raise InputError("; ".join(": ".join(fault) for fault in faults) + ".") from None
