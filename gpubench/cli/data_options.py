"""The command-line form of `Source`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

labels_option = partial(typer.Option, rich_help_panel="Labels")


class LabelOptions:
    label: Annotated[str | None, labels_option(metavar="COLUMN", help="The column of labels.")]
    labels: Annotated[Path | None, labels_option(metavar="FILE", help="A second file that holds that column.")]
    id: Annotated[str | None, labels_option(metavar="COLUMN", help="The column of sample ids.")]
    positive: Annotated[str | None, labels_option(metavar="VALUE", help="The label of the positive class.")]
    carriers_of: Annotated[str | None, labels_option(metavar="VARIANT", help="Label its minor allele's carriers.")]
    group: Annotated[str | None, labels_option(metavar="COLUMN", help="Keep each group on one side of every split.")]
    split_by: Annotated[str | None, labels_option(metavar="COLUMN", help="Take the parts from a train/test column.")]


DATA_OPTIONS = (LabelOptions,)
