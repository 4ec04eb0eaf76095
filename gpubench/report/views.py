"""The parts of a study that get their own sentences, tables and figures."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gpubench.report.phrases import NAMES, joined
from gpubench.stats.comparisons import baseline_remedy
from gpubench.stats.factors import varying
from gpubench.stats.paired import ALPHA, factors_but
from gpubench.stats.run_tables import RunTables

CONTEXT = factors_but("noise", "remedy", "model")
MOST_VIEWS = 4
MEAN = "balanced_accuracy_mean"


@dataclass(frozen=True, eq=False)
class View:
    """One combination of data, features and scheme; or the mean of many, which has no intervals."""

    results: RunTables
    contexts: pd.DataFrame
    title: str = ""  # empty where the study has no other context
    suffix: str = ""  # of its figures' file names

    @property
    def pooled(self) -> bool:
        return len(self.contexts) > 1

    @property
    def remedy(self) -> str:
        """Which remedy its tables and figures show, as a clause; empty for a study that has none."""
        baseline = baseline_remedy(self.results.summary)
        return (
            f", with the remedy {baseline}"
            if baseline != "none"
            else ", with no remedy" * bool(len(self.results.remedies))
        )

    def within(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.merge(self.contexts, on=CONTEXT) if len(table) else table

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        """Its rows of `table`, under the baseline remedy."""
        return self.within(table[table["remedy"] == baseline_remedy(self.results.summary)])

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The summary, with a row for each rate and model."""
        cells = self.own(self.results.summary).dropna(subset=MEAN)
        means = cells.groupby(["noise", "model"], sort=False).mean(numeric_only=True)
        if self.pooled:
            means[means.filter(regex="_(low|high)$").columns] = float("nan")
        return means.reset_index().sort_values("noise", kind="stable")

    @property
    def rates(self) -> list[float]:
        return self.cells["noise"].unique().tolist()

    def ranking(self, noise: float) -> pd.DataFrame:
        """The models, best first, each with its paired test against the best unless the view is pooled."""
        ranked = self.cells[self.cells["noise"] == noise].sort_values(MEAN, ascending=False, kind="stable")
        tests = self.tests(noise)
        tests = tests[(tests["model"] == ranked["model"].iloc[0]) & (not self.pooled)]
        return ranked.set_index("model").join(tests.set_index("against")[["difference", "low", "high", "p_holm"]])

    def tests(self, noise: float) -> pd.DataFrame:
        """Each pair of models, both ways round."""
        tests = self.own(self.results.comparisons)
        tests = tests[tests["noise"] == noise]
        mirrored = tests.rename(columns={"model": "against", "against": "model", "low": "high", "high": "low"})
        mirrored[["difference", "low", "high"]] *= -1
        return pd.concat([tests, mirrored], ignore_index=True)

    def times_beaten(self, noise: float) -> pd.Series:
        """For each model, the contexts in which another is significantly better."""
        tests = self.tests(noise)
        lost = tests[(tests["p_holm"] < ALPHA) & (tests["difference"] < 0)].drop_duplicates([*CONTEXT, "model"])
        return lost["model"].value_counts().reindex(self.cells["model"].unique(), fill_value=0)


def views_of(results: RunTables) -> list[View]:
    summary = results.summary
    scored = summary[summary["remedy"] == baseline_remedy(summary)].dropna(subset=MEAN)
    sizes = scored.groupby(CONTEXT, sort=False).size()
    contexts, named = sizes.index.to_frame(index=False), [name for name in varying(summary) if name in CONTEXT]
    # A model that failed on the hard data must not look better for it, so only whole contexts are averaged.
    whole = contexts[sizes.to_numpy() == len(scored.drop_duplicates(["noise", "model"]))]
    if len(contexts) > MOST_VIEWS and len(whole) > 1:
        factors = joined(NAMES[name] for name in named)
        proviso = " in which every model has results" * (len(whole) < len(contexts))
        return [View(results, whole, f"mean of {len(whole):,} combinations of {factors}{proviso}")]
    return [
        View(results, contexts.iloc[[place]], ", ".join(own[named]), f"-{place + 1}" * (len(contexts) > 1))
        for place, own in contexts.head(MOST_VIEWS).iterrows()
    ]


def factor_metric(results: RunTables) -> str:
    """Accuracy, as in the factorial paper, where classes are 1:1. Elsewhere it would reward naming the larger one."""
    return "accuracy" if results.info["study"]["balance"] else "balanced_accuracy"
