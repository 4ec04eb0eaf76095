"""The command-line form of `Study`, and of what a run may use."""

from functools import partial
from typing import Annotated

import typer

from gpubench.cli.data_options import DATA_OPTIONS

model_option = partial(typer.Option, rich_help_panel="Models")
method_option = partial(typer.Option, rich_help_panel="Method")
factor_option = partial(typer.Option, rich_help_panel="Further factors")
machine_option = partial(typer.Option, rich_help_panel="Where it runs")


class ModelOptions:
    preset: Annotated[str | None, model_option(metavar="noise|factorial", help="Start from a paper's protocol.")]
    models: Annotated[
        str | None,
        model_option(
            metavar="NAMES", help="Of lasso, svm-linear, svm-radial, knn, forest, tree, naive-bayes, mlp, one-class."
        ),
    ]
    set: Annotated[
        list[str] | None, model_option(metavar="MODEL.PARAM=VALUES", help="One value fixes it; several are tuned.")
    ]
    inner_folds: Annotated[int | None, model_option(metavar="K", help="Folds for tuning (10).")]
    max_correlation: Annotated[
        float | None, model_option(metavar="R", help="Drop one of two features above this; 1 keeps all (0.99).")
    ]
    min_call_rate: Annotated[float | None, model_option(metavar="SHARE", help="For samples, then SNPs (0.95).")]
    seed: Annotated[int | None, model_option(metavar="N", help="Of every random draw (0).")]


class MethodOptions:
    noise: Annotated[str | None, method_option(metavar="RATES", help="Shares of training labels to flip: 0,0.1.")]
    flip: Annotated[str | None, method_option(metavar="both|positives|negatives", help="Whose labels may flip.")]
    repeats: Annotated[int | None, method_option(metavar="N", help="Monte Carlo splits (10), or rounds of k-fold.")]
    test_size: Annotated[float | None, method_option(metavar="SHARE", help="Of each Monte Carlo split (0.3).")]
    folds: Annotated[int | None, method_option(metavar="K", help="Use k-fold cross-validation.")]
    predictions: Annotated[bool | None, method_option(help="Keep every test score.", show_default=False)]


class FactorOptions:
    sweep: Annotated[list[str] | None, factor_option(metavar="MODEL.PARAM=VALUES", help="A model for each value.")]
    remedies: Annotated[str | None, factor_option(metavar="NAMES", help="Of none, class-weights, threshold, clean.")]
    schemes: Annotated[str | None, factor_option(metavar="NAMES", help="To compare: monte-carlo,10-fold.")]
    negatives: Annotated[str | None, factor_option(metavar="NAMES", help="Of given, colshuf, rowshuf, or files.")]
    feature_sets: Annotated[str | None, factor_option(metavar="NAMES", help="Of all, fast, slow, low-variance.")]
    balance: Annotated[bool | None, factor_option(help="Sample the larger class down to 1:1.", show_default=False)]
    negative_shuffle: Annotated[
        str | None, factor_option(metavar="separate|pooled", help="Shuffle each part apart, or all before splitting.")
    ]
    relatives: Annotated[str | None, factor_option(metavar="group|ignore", help="Hairpins that share a 20-mer.")]
    shuffles: Annotated[int | None, factor_option(metavar="N", help="Behind each hairpin z-score (100).")]


class DeviceOptions:
    device: Annotated[str | None, machine_option(metavar="auto|cpu|cuda", help="auto takes a GPU if one works.")]
    threads: Annotated[int | None, machine_option(metavar="N", help="CPU threads (all cores).")]


class EngineOptions:
    engine: Annotated[
        str | None, machine_option(metavar="auto|batched|cuml|sklearn", help="auto takes the fastest that fits.")
    ]


class ClusterOptions:
    workers: Annotated[int | None, machine_option(metavar="N", help="Start a local Dask cluster.")]
    scheduler: Annotated[str | None, machine_option(metavar="ADDRESS", help="Join a Dask cluster.")]


STUDY_OPTIONS = (ModelOptions, MethodOptions, FactorOptions, DeviceOptions)
RUN_OPTIONS = (*STUDY_OPTIONS, EngineOptions, ClusterOptions)
RUN_ON_DATA_OPTIONS = (*RUN_OPTIONS, *DATA_OPTIONS)
