"""`gpubench.predict`: scoring new samples with a model, and saying how far to trust the calls."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpubench._utils.errors import InputError
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench._utils.wording import counted
from gpubench.api.keywords import File, FitKeywords, PredictKeywords, keywords_of, with_keywords
from gpubench.data.new_samples import read_labelled_like, read_new
from gpubench.estimators.fitted_model import Contents, FittedModel, load_model
from gpubench.tasks import task_of_labels
from gpubench.tasks.calibration import ClassCalibration, PredictionError

if TYPE_CHECKING:
    from gpubench.api.results import Results

SURE = 0.8  # a call less likely than this to be right is too uncertain to trust


@with_keywords
def predict(
    run: "Results | FittedModel | File",
    data: Any,
    labels: Any = None,
    *,
    quiet: bool = False,
    **settings: Unpack[PredictKeywords],
) -> pd.DataFrame:
    """New samples' `sample`, `score`, `predicted`, `class`, and `probability` of being positive.

    With many classes, `predicted` is the class's number, and `probability` that of this class. For a trait,
    `predicted` is its value, and the last two columns are absent.

    A run's model is fitted on all its labelled data, the first time that it is used. If the samples have labels, the
    table gains `label`, and `attrs["metrics"]` holds the metrics of the calls.

    Args:
        run: A run's results or its folder; or a fitted model or its file.
        data: The new samples: a path, or a NumPy, CuPy, pandas or cuDF table.
        labels: Their true labels, if known: an array, a Series, or the path of a labels file.
        quiet: Print nothing.
    """
    reading: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    choice = {name: reading.pop(name) for name in keywords_of(FitKeywords) if name in reading}
    if isinstance(labels, str | Path):
        reading["labels"], labels = labels, None
    model, terminal = _model_of(run, choice), Terminal(quiet)
    own, source = model.contents, model.source_for(data, reading)
    data = None if source.data else data
    with using_threads(choice.get("threads")):
        if source.label or labels is not None:
            table, is_labelled = read_labelled_like(
                source, data, labels, own.classes, own.profile, own.hairpins, terminal
            )
            assert table.labels is not None
            samples, scores = model.score_tables(iter([table]), terminal.say)
            calls = model.calls(samples, scores)
            calls["label"] = pd.Series(table.labels, dtype=calls["predicted"].dtype).where(is_labelled)
            known = is_labelled & calls["score"].notna().to_numpy()
            calls.attrs["metrics"] = _metrics(own, table.labels[known], scores[known])
        else:
            tables = read_new(source, data, own.profile, own.hairpins, terminal)
            calls = model.calls(*model.score_tables(tables, terminal.say))
    for line in (describe(own), *_confidence(own, calls.dropna(subset="score")), *own.cautions):
        terminal.say(line)
    return calls


def _model_of(run: Any, choice: dict[str, Any]) -> FittedModel:
    if isinstance(run, FittedModel) or (isinstance(run, str | Path) and Path(run).is_file()):
        if needless := sorted(choice.keys() - {"threads", "device"}):
            raise InputError(f"A fitted model is already chosen: leave out --{needless[0].replace('_', '-')}.")
        return run if isinstance(run, FittedModel) else load_model(run)
    from gpubench.api.results import Results

    return (run if isinstance(run, Results) else Results(run)).fit(**choice)


def describe(model: Contents) -> str:
    scorer = model.scorer
    meaning = f" A prediction of 1 means {model.classes[1]!r}." if len(model.classes) == 2 else ""
    return (
        f"The model is {model.name} {json.dumps(scorer.params)}, fitted on {scorer.n_train:,} samples."
        f"{meaning}{'' if scorer.converged else ' The fit reached its step limit.'}"
    )


def _confidence(model: Contents, calls: pd.DataFrame) -> Iterator[str]:
    if isinstance(learnt := model.scorer.calibration, PredictionError):
        yield (
            f"Out of fold, its predictions had a correlation of {learnt.pearson:.2f} with the trait, and a typical "
            f"error (RMSE) of {learnt.rmse:.3g}."
        )
        return
    chance = calls["probability"]
    if isinstance(learnt, ClassCalibration):
        yield f"If the classes are as common as in the study, expect {learnt.accuracy:.1%} of the calls to be right."
    else:
        yield from _predictive_values(model)
        chance = chance.where(calls["predicted"] == 1, 1 - chance)
    count = f"{(chance < SURE).sum():,} of {counted(len(calls), 'call')}"
    yield f"Too uncertain to trust, with under {SURE:.0%} chance of being right: {count}."


def _predictive_values(model: Contents) -> Iterator[str]:
    scorer, share = model.scorer, model.scorer.prevalence
    right, wrong = np.array(
        [[share * scorer.tpr, (1 - share) * scorer.tnr], [(1 - share) * (1 - scorer.tnr), share * (1 - scorer.tpr)]]
    )
    parts = [
        f"{hits / (hits + misses):.1%} of {kind} calls ({name})"
        for kind, name, hits, misses in zip(("positive", "negative"), ("PPV", "NPV"), right, wrong, strict=True)
        if hits + misses
    ]
    yield f"If {share:.1%} of such samples are positive, as in the study, expect {' and '.join(parts)} to be right."
    if not scorer.tpr:
        yield "Out of fold, it called no positive rightly. Go by probability, or use a run with --remedies threshold."


def _metrics(model: Contents, y: NDArray[Any], scores: NDArray[Any]) -> dict[str, float]:
    if not len(y):
        raise InputError("No sample has both a label and a score. Check the labels.")
    task, scores = task_of_labels(y, n_classes=len(model.classes)), scores.reshape(1, len(y), -1)
    predicted: Any = task.predict(scores, np.float64(model.scorer.threshold))
    counts = task.test_statistics(y[None], scores, predicted, np.ones((1, len(y)), bool))
    found = counts | task.metrics(counts)
    return {name: found[name].item() for name in (*task.count_names, *task.metric_names)}
