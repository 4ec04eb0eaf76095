"""`gpubench.predict`: scoring new samples with one of a run's models."""

import json
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench.api.keywords import File, PredictKeywords, with_keywords
from gpubench.api.results import Results
from gpubench.data.new_samples import in_line, read_new
from gpubench.io.source import source_from
from gpubench.runner.refit import LEVELS, Refit
from gpubench.study.model import plain


@with_keywords
def predict(
    run: Results | File, data: Any, *, quiet: bool = False, **settings: Unpack[PredictKeywords]
) -> pd.DataFrame:
    """Fit one of a run's models on all its labelled data, and give new samples' `sample`, `score` and `predicted`.

    Args:
        run: A run's results, or its folder.
        data: The new samples: a path, or a NumPy, CuPy, pandas or cuDF table.
        quiet: Print nothing.
    """
    results, terminal = run if isinstance(run, Results) else Results(run), Terminal(quiet)
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    with using_threads(given.pop("threads", None)):
        levels = {name: given.pop(name, None) for name in LEVELS}
        refit = Refit(results, levels, given.pop("estimator", None), given.pop("device", "auto"))
        study, known, is_path = refit.study, refit.training_data, isinstance(data, str | PathLike)
        as_in_the_study = {"dosages": study.dosages, "codes": study.codes, "categories": known.categories}
        source = source_from(**as_in_the_study | {"data": data if is_path else None} | given)
        new = read_new(source, None if is_path else data, known, results.info["hairpin_features"], terminal)
        X, usable = in_line(new, known, study.min_call_rate, terminal.say)
        model = refit.fit()
        scores = model.decision_function(X[usable])
    params = json.dumps({name: plain(value) for name, value in model.params.items()})
    terminal.say(
        f"Refitted {refit.cell['model']} {params} on {model.n_train:,} samples"
        f"{', sampled 1:1 as in the study' * study.balance}. A prediction of 1 means {known.classes[1]!r}."
        f"{'' if model.converged else ' The fit reached its step limit.'}"
    )
    if refit.warning:
        terminal.say(refit.warning)
    scored = {"score": scores[:, 0], "predicted": pd.array(model.decide(scores), "Int8")}
    return pd.DataFrame({"sample": new.samples}).join(pd.DataFrame(scored, np.flatnonzero(usable)))
