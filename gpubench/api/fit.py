"""`Results.fit`: choosing one of a run's models, and fitting it with the run's verdict attached."""

from typing import Any

import pandas as pd

from gpubench._utils.threads import using_threads
from gpubench.estimators.fitted_model import FittedModel
from gpubench.report.phrases import NAMES, figure
from gpubench.report.views import CONTEXT, View
from gpubench.runner.refit import choose_levels, refit
from gpubench.stats.run_tables import RunTables
from gpubench.study import EXTERNAL


def fit_from(run: RunTables, estimators: dict[str, Any], settings: dict[str, Any]) -> FittedModel:
    """`estimators` are the user's own, by name, if the run was made in this process."""
    levels = choose_levels(run, settings)
    estimator = settings["estimator"] if settings.get("estimator") is not None else estimators.get(levels["model"])
    with using_threads(settings.get("threads")):
        return refit(run, levels, _cautions(run, levels), estimator, settings.get("device") or "auto")


def _cautions(run: RunTables, levels: dict[str, str]) -> list[str]:
    entries = run.summary.merge(pd.DataFrame([levels])).query(f"scheme != '{EXTERNAL}'")
    own, cautions = entries.nsmallest(1, "noise").iloc[0], []
    view = View(run, entries[CONTEXT].drop_duplicates(), shown_remedy=levels["remedy"])
    if view.rates and levels["model"] not in view.better_than_guessing:
        cautions.append(
            f"In its study, {levels['model']} was no better than chance (a {NAMES[view.main]} of "
            f"{figure(view.main, own[f'{view.main}_mean'])}). Do not act on its calls."
        )
    if levels["negatives"] in run.shuffled_negatives:
        start = f"This model learnt from shuffled negatives ({levels['negatives']})"
        cautions.append(
            f"{start}, and was never tested on real ones. It may call most real negatives positive."
            if pd.isna(own["real_tnr_mean"])
            else f"{start}. In the study it called {1 - own['real_tnr_mean']:.0%} of real negatives positive."
        )
    return cautions
