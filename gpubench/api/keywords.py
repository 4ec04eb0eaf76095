"""Every setting that a caller can give: named, typed and described once, for Python and the command line alike.

A function takes a group as `**settings: Unpack[Group]`, which editors understand. `with_keywords` then spells the
group out for `help` and notebooks, and `cli.options` turns it into options.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

Function = TypeVar("Function", bound=Callable[..., Any])
File = str | PathLike[str]
Names = str | Sequence[str]  # text has commas between them
Assignments = str | Sequence[str] | Mapping[str, Any]


class Help(NamedTuple):
    text: str
    placeholder: str | None = None  # for the option's value
    repeatable: bool = False  # the option may be given several times


class LabelKeywords(TypedDict, total=False):
    label: Annotated[Names, Help("The column of labels; or several, which then share one study.", "COLUMNS")]
    task: Annotated[
        Literal["binary", "multiclass", "regression"], Help("Two classes, many, or a trait, if the labels leave doubt.")
    ]
    positive: Annotated[Any, Help("The label of the positive class, or several.", "VALUES")]
    unlabelled: Annotated[Names, Help("Labels that mean there is none.", "VALUES")]
    carriers_of: Annotated[str, Help("Label the carriers of this variant's minor allele.", "VARIANT")]
    group: Annotated[Any, Help("Keep each group on one side of every split. In Python, also an array.", "COLUMN")]
    split_by: Annotated[str, Help("Take the parts from a train/test column.", "COLUMN")]


class PartKeywords(TypedDict, total=False):
    chromosome: Annotated[Names | int, Help("Only these chromosomes, as in 7,19.", "NAMES")]
    region: Annotated[str, Help("Only this region, ends included.", "CHR:START-END")]
    variants: Annotated[File, Help("Only the features in this file, one a line.", "FILE")]
    samples: Annotated[File, Help("Only the samples in this file, one a line.", "FILE")]
    map: Annotated[File, Help("Variants' positions, if the data has none.", "FILE")]


class FileKeywords(TypedDict, total=False):
    id: Annotated[str, Help("The column of sample ids.", "COLUMN")]
    ignore: Annotated[Names, Help("Columns or variants to leave out.", "COLUMNS")]
    gap: Annotated[Names, Help("Further words that mean a missing value.", "VALUES")]
    codes: Annotated[str | Mapping[str, float], Help("The value of each word among the features.", "A=0,H=1,B=2")]
    categories: Annotated[Names, Help("Columns to read as categories.", "COLUMNS")]
    kind: Annotated[Literal["genotypes", "continuous"], Help("What the values are.")]
    samples_in: Annotated[Literal["rows", "columns"], Help("Which way a table lies.")]
    sheet: Annotated[str, Help("The workbook's sheet, or the .npz's matrix.", "NAME")]
    dosages: Annotated[bool, Help("Read dosages in place of calls.")]
    impute: Annotated[Literal["ld", "beagle"], Help("How missing calls are filled (ld).")]


class ModelKeywords(TypedDict, total=False):
    preset: Annotated[Literal["noise", "factorial"], Help("Start from a paper's protocol.")]
    models: Annotated[
        Names | Mapping[str, Any],
        Help(
            "Of gblup, lasso, svm-linear, svm-radial, knn, forest, tree, boosting, naive-bayes, mlp, one-class.",
            "NAMES",
        ),
    ]
    set: Annotated[Assignments, Help("One value fixes a parameter; several are tuned.", "MODEL.PARAM=VALUES", True)]
    inner_folds: Annotated[int, Help("Folds for tuning (10).", "K")]
    max_correlation: Annotated[float, Help("Drop one of two features above this; 1 keeps all (0.99).", "R")]
    min_call_rate: Annotated[float, Help("The least call rate: for samples, then SNPs (0.95).", "SHARE")]
    seed: Annotated[int, Help("Of every random draw (0).", "N")]


class MethodKeywords(TypedDict, total=False):
    noise: Annotated[
        str | float | Sequence[float], Help("Shares of training labels to make wrong, as in 0,0.1.", "RATES")
    ]
    flip: Annotated[Literal["both", "positives", "negatives"], Help("Whose labels may flip (both).")]
    repeats: Annotated[int, Help("Monte Carlo splits (10), or rounds of k-fold.", "N")]
    test_size: Annotated[float, Help("The share that each Monte Carlo split tests (0.3).", "SHARE")]
    folds: Annotated[int, Help("Use k-fold cross-validation.", "K")]
    test: Annotated[Any, Help("Other data: models also learn from all the study's, and score this.", "DATA")]
    test_labels: Annotated[Any, Help("Its labels, if they are not where the study's are.", "FILE")]
    metric: Annotated[str, Help("What tuning, the winner and the tests go by (balanced_accuracy; pearson).", "NAME")]
    importance: Annotated[
        Literal["auto", "permutation", "none"], Help("auto: for models that give it; permutation: for the rest too.")
    ]
    predictions: Annotated[bool, Help("Keep every test score.")]


class FactorKeywords(TypedDict, total=False):
    sweep: Annotated[Assignments, Help("A model for each value.", "MODEL.PARAM=VALUES", True)]
    remedies: Annotated[Names, Help("Of none, class-weights, threshold, clean.", "NAMES")]
    schemes: Annotated[Names, Help("Ways to split, to compare: monte-carlo,10-fold.", "NAMES")]
    negatives: Annotated[Names | Mapping[str, Any], Help("Of given, colshuf, rowshuf, or files.", "NAMES")]
    feature_sets: Annotated[Names | Mapping[str, Names], Help("Of all, fast, slow, low-variance.", "NAMES")]
    balance: Annotated[bool, Help("Sample the larger class down to 1:1.")]
    negative_shuffle: Annotated[
        Literal["separate", "pooled"], Help("Shuffle each part apart, or all before splitting.")
    ]
    relatives: Annotated[
        Names, Help("group keeps copies and families out of each other's tests; or ignore, or both.", "NAMES")
    ]
    shuffles: Annotated[int, Help("Behind each hairpin z-score (100).", "N")]


class DeviceKeywords(TypedDict, total=False):
    device: Annotated[Literal["auto", "cpu", "cuda"], Help("auto takes a GPU if one works.")]
    threads: Annotated[int, Help("CPU threads (all cores).", "N")]


class EngineKeywords(TypedDict, total=False):
    engine: Annotated[Literal["auto", "batched", "cuml", "sklearn"], Help("auto takes the fastest that fits.")]


class ClusterKeywords(TypedDict, total=False):
    workers: Annotated[int, Help("Start a local Dask cluster of this size.", "N")]
    scheduler: Annotated[Any, Help("Join a Dask cluster: its address or file, or from Python a Client.", "ADDRESS")]


class LevelKeywords(TypedDict, total=False):
    model: Annotated[str, Help("By default, the one with the best result at noise 0.", "NAME")]
    dataset: Annotated[str, Help("Needed if the run has several.", "NAME")]
    negatives: Annotated[str, Help("Needed if the run has several sets of real negatives.", "NAME")]
    relatives: Annotated[str, Help("How tuning treats relatives, if the run tried both ways (group).", "NAME")]
    feature_set: Annotated[str, Help("Needed if the run has several.", "NAME")]
    remedy: Annotated[str, Help("One of the run's remedies (none).", "NAME")]


class FoldKeywords(TypedDict, total=False):
    folds: Annotated[int, Help("Of the cross-validation (5).", "K")]
    repeats: Annotated[int, Help("Rounds of it (3).", "N")]
    negatives: Annotated[Names, Help("A file of them, where the data holds the positives alone.", "FILE")]
    relatives: Annotated[Literal["group", "ignore"], Help("Whether relatives may vouch for each other (group: no).")]


class ReadingKeywords(PartKeywords, FileKeywords, total=False):
    pass


class StudyKeywords(ModelKeywords, DeviceKeywords, EngineKeywords, ClusterKeywords, LabelKeywords, total=False):
    study: Annotated[Any, Help("A Study, or a study file, to apply to the data.")]
    out: Annotated[File | None, Help("The run folder; by default, one under runs/.")]


class RunKeywords(StudyKeywords, MethodKeywords, FactorKeywords, ReadingKeywords, total=False):
    datasets: Annotated[Mapping[str, Mapping[str, Any]], Help("Several labelled datasets, each with its settings.")]
    positives: Annotated[Sequence[File] | Mapping[str, Any], Help("Files of positives, to cross with the negatives.")]


class AuditKeywords(FoldKeywords, StudyKeywords, ReadingKeywords, total=False):
    pass


class FitKeywords(LevelKeywords, DeviceKeywords, total=False):
    estimator: Annotated[Any, Help("The estimator itself, for a model that was one, if the run was made elsewhere.")]


class TruthKeywords(TypedDict, total=False):
    label: Annotated[str, Help("A column of true labels, to judge the calls by.", "COLUMN")]
    unlabelled: Annotated[Names, Help("Labels that mean there is none.", "VALUES")]


class PredictKeywords(FitKeywords, TruthKeywords, ReadingKeywords, total=False):
    pass


def keywords_of(group: type) -> dict[str, tuple[Any, Help]]:
    """Each one's type and description."""
    return {name: get_args(annotation) for name, annotation in group.__annotations__.items()}


def with_keywords(function: Function) -> Function:
    """List the keywords of its `**settings` in its signature and its docstring. One that is None is not set."""
    signature = inspect.signature(function)
    *own, settings = signature.parameters.values()
    keywords = keywords_of(*get_args(settings.annotation))
    keyword = inspect.Parameter.KEYWORD_ONLY
    named = [inspect.Parameter(name, keyword, default=None, annotation=own[0] | None) for name, own in keywords.items()]
    lines = "".join(f"\n    {name}: {described.text}" for name, (_, described) in keywords.items())
    function.__doc__ = f"{inspect.getdoc(function)}\n\nKeyword Args:{lines}"
    function.__signature__ = signature.replace(parameters=own + named)  # type: ignore[attr-defined]
    return function
