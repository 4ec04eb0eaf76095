"""The command-line form of `Source`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

labels_option = partial(typer.Option, rich_help_panel="Labels")
part_option = partial(typer.Option, rich_help_panel="Reading a part")
file_option = partial(typer.Option, rich_help_panel="How to read")


class LabelOptions:
    label: Annotated[str | None, labels_option(metavar="COLUMN", help="The column of labels.")]
    labels: Annotated[Path | None, labels_option(metavar="FILE", help="A second file that holds that column.")]
    positive: Annotated[
        str | None, labels_option(metavar="VALUES", help="The label of the positive class, or several.")
    ]
    unlabelled: Annotated[str | None, labels_option(metavar="VALUES", help="Labels that mean there is none.")]
    carriers_of: Annotated[str | None, labels_option(metavar="VARIANT", help="Label its minor allele's carriers.")]
    group: Annotated[str | None, labels_option(metavar="COLUMN", help="Keep each group on one side of every split.")]
    split_by: Annotated[str | None, labels_option(metavar="COLUMN", help="Take the parts from a train/test column.")]


class PartOptions:
    chromosome: Annotated[str | None, part_option(metavar="NAMES", help="Only these chromosomes, as in 7,19.")]
    region: Annotated[str | None, part_option(metavar="CHR:START-END", help="Only this region, ends included.")]
    variants: Annotated[Path | None, part_option(metavar="FILE", help="Only these features, one a line.")]
    samples: Annotated[Path | None, part_option(metavar="FILE", help="Only these samples, one a line.")]
    map: Annotated[Path | None, part_option(metavar="FILE", help="Variants' positions, if the data has none.")]


class FileOptions:
    id: Annotated[str | None, file_option(metavar="COLUMN", help="The column of sample ids.")]
    ignore: Annotated[str | None, file_option(metavar="COLUMNS", help="Columns or variants to leave out.")]
    gap: Annotated[str | None, file_option(metavar="VALUES", help="Further cells that mean a missing value.")]
    codes: Annotated[str | None, file_option(metavar="A=0,H=1,B=2", help="The value of each word among the features.")]
    categories: Annotated[str | None, file_option(metavar="COLUMNS", help="Columns to read as categories.")]
    kind: Annotated[str | None, file_option(metavar="genotypes|continuous", help="What the values are.")]
    samples_in: Annotated[str | None, file_option(metavar="rows|columns", help="Which way a table lies.")]
    sheet: Annotated[str | None, file_option(metavar="NAME", help="The workbook's sheet, or the .npz's matrix.")]
    dosages: Annotated[bool | None, file_option("--dosages", help="Read dosages in place of calls.")]
    impute: Annotated[str | None, file_option(metavar="ld|beagle", help="How missing calls are filled (ld).")]


READING_OPTIONS = (PartOptions, FileOptions)
DATA_OPTIONS = (LabelOptions, *READING_OPTIONS)
