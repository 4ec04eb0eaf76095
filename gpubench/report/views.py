"""The parts of a study that get their own sentences, tables and figures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpubench.report.classes import ClassWords, class_words
from gpubench.report.phrases import NAMES, condition_name, joined
from gpubench.report.task_words import WORDS, TaskWords
from gpubench.stats.comparisons import baseline_remedy
from gpubench.stats.factors import varying
from gpubench.stats.intervals import FACTORS, TAIL
from gpubench.stats.paired import ALPHA, factors_but
from gpubench.stats.run_tables import RunTables
from gpubench.stats.splits import split_sizes
from gpubench.study import EXTERNAL
from gpubench.tasks import TASKS
from gpubench.tasks.metrics import IN_TRAIT_UNITS, OF_RANKING, sign_of

CONTEXT = factors_but("noise", "remedy", "model")
MOST_VIEWS, MOST_EXPLAINED = 4, 4
SHOWN_REPEATS = 50  # of the predictions; more would not change a figure visibly


@dataclass(frozen=True, eq=False)
class View:
    """One combination of data, features and scheme; or the mean of many, which has no intervals."""

    results: RunTables
    contexts: pd.DataFrame
    title: str = ""  # empty where the study has no other context
    suffix: str = ""  # of its figures' file names
    shown_remedy: str = ""  # by default, the baseline

    @property
    def pooled(self) -> bool:
        return len(self.contexts) > 1

    @property
    def words(self) -> TaskWords:
        return WORDS[self.results.task]

    @property
    def main(self) -> str:
        return main_metric(self.results)

    def comparable(self, metrics: tuple[str, ...]) -> list[str]:
        """Errors in different traits' units have no mean."""
        return [name for name in metrics if name not in IN_TRAIT_UNITS or self.contexts["dataset"].nunique() == 1]

    @property
    def pool(self) -> dict[str, Any]:
        """What the run recorded of its first dataset."""
        return next(own for own in self.results.info["inputs"] if own["dataset"] == self.contexts["dataset"].iloc[0])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """At the lowest rate. Empty for a mean of contexts, and unless every model that has results kept them."""
        if self.pooled or not self.results.info["study"]["predictions"]:
            return pd.DataFrame()
        found = self.own(self.results.first_predictions(self.rates[0], SHOWN_REPEATS))
        return found if set(found["model"].unique()) >= set(self.ranking(self.rates[0]).index) else pd.DataFrame()

    def predictions_of(self, model: str) -> pd.DataFrame:
        return self.predictions[self.predictions["model"] == model]

    @property
    def shown_model(self) -> str:
        return self.recommended or str(self.ranking(self.rates[0]).index[0])

    @cached_property
    def classes(self) -> ClassWords:
        return class_words(self.results.info, self.contexts)

    @property
    def remedy(self) -> str:
        """Which remedy its tables and figures show, as a clause; empty for a study that has none."""
        baseline = baseline_remedy(self.results.summary)
        if baseline != "none":
            return f", with the remedy {baseline}"
        return ", with no remedy" * bool(len(self.results.remedies))

    def within(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.merge(self.contexts, on=CONTEXT) if len(table) else table

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        """Its rows of `table`, under the remedy that it shows."""
        return self.within(table[table["remedy"] == (self.shown_remedy or baseline_remedy(self.results.summary))])

    @cached_property
    def entries(self) -> pd.DataFrame:
        """The summary by rate and model. `merit` is the study's metric, turned so that higher is better."""
        entries = self.own(self.results.summary).dropna(subset=f"{self.main}_mean")
        means = entries.groupby(["noise", "model"], sort=False).mean(numeric_only=True)
        if self.pooled:
            means[means.filter(regex="_(low|high)$").columns] = float("nan")
        means["merit"] = sign_of(self.results.metric) * means[f"{self.results.metric}_mean"].fillna(0)
        return means.reset_index().sort_values("noise", kind="stable")

    @property
    def rates(self) -> list[float]:
        return self.entries["noise"].unique().tolist()

    @cached_property
    def recommended(self) -> str | None:
        """Of the models that beat guessing at the lowest rate, the one with the highest mean over all rates."""
        by_rate = self.entries.pivot_table("merit", "model", "noise", sort=False)
        by_rate = by_rate.fillna(
            by_rate.min() - 0.1 * np.maximum(by_rate.abs().max(), 1)
        )  # a model gains nothing by failing
        merit = by_rate.loc[by_rate.index.isin(self.better_than_guessing)].mean(axis=1).round(12)
        return str(merit.idxmax()) if len(merit) else None

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Of the best few models that have any. What a guess relies on means nothing, so those have none."""
        table = self.own(self.results.importance)
        models = self.ranking(self.rates[0]).index.intersection(self.better_than_guessing, sort=False)
        models = models[models.isin(table.loc[table["noise"] == self.rates[0], "model"])][:MOST_EXPLAINED]
        return table[table["model"].isin(models) & (not self.pooled)]

    @property
    def explained_model(self) -> str | None:
        """The recommended model if it has importance, or else the best that has."""
        ranked = [self.recommended, *self.ranking(self.rates[0]).index]
        return next((model for model in ranked if (self.importance["model"] == model).any()), None)

    @cached_property
    def better_than_guessing(self) -> pd.Index:
        """In at least half of the contexts. The more models there are, the further the luckiest one strays."""
        entries = with_sizes(self.own(self.results.summary), self.results).dropna(subset=f"{self.main}_mean")
        entries = entries[entries["noise"] == self.rates[0]]
        widening = max(ndtri(1 - ALPHA / entries["model"].nunique()) / ndtri(1 - TAIL), 1)
        name = "auc" if self.results.metric in OF_RANKING else self.main
        chance = 0.5 if name == "auc" else result_of_guessing(entries)
        margin = (entries[f"{name}_mean"] - entries[f"{name}_low"]).fillna(stray_of_guessing(entries))
        shares = (entries[f"{name}_mean"] - widening * margin > chance).groupby(entries["model"]).mean()
        return shares.index[shares >= 0.5]

    def ranking(self, noise: float) -> pd.DataFrame:
        """The models, best first, each with its paired test against the best unless the view is pooled."""
        if noise not in self._rankings:
            self._rankings[noise] = self._rank(noise)
        return self._rankings[noise].copy(deep=False)

    @cached_property
    def _rankings(self) -> dict[float, pd.DataFrame]:
        return {}

    def _rank(self, noise: float) -> pd.DataFrame:
        ranked = (
            self.entries[self.entries["noise"] == noise].round(12).sort_values("merit", ascending=False, kind="stable")
        )
        tests = self.tests(noise)
        tests = tests[(tests["model"] == ranked["model"].iloc[0]) & (not self.pooled)].set_index("against")
        tests["p"] = tests["p_leader"].fillna(tests["p_holm"])  # failed splits can put another model in the lead
        return ranked.set_index("model").join(tests[["difference", "low", "high", "p"]])

    def tests(self, noise: float) -> pd.DataFrame:
        """Each pair of models, both ways round. A difference above 0 is in favour of `model`."""
        tests = self.own(self.results.comparisons)
        tests = tests[tests["noise"] == noise]
        if sign_of(self.results.metric) < 0:
            tests = tests.rename(columns={"model": "against", "against": "model"})
        mirrored = tests.rename(columns={"model": "against", "against": "model", "low": "high", "high": "low"})
        mirrored[["difference", "low", "high"]] *= -1
        return pd.concat([tests, mirrored], ignore_index=True)

    def times_beaten(self, noise: float) -> pd.Series:
        """For each model, the contexts in which the leader is significantly better."""
        tests = self.tests(noise)
        lost = tests[(tests["p_leader"] < ALPHA) & (tests["difference"] < 0)].drop_duplicates([*CONTEXT, "model"])
        return lost["model"].value_counts().reindex(self.entries["model"].unique(), fill_value=0)


def with_sizes(entries: pd.DataFrame, results: RunTables) -> pd.DataFrame:
    """Rows of the summary, with the mean sizes of their test parts."""
    sizes = split_sizes(results.rows).join(results.rows[FACTORS]).groupby(FACTORS, sort=False).mean()
    return entries.join(sizes, on=FACTORS)


def with_results(entries: pd.DataFrame) -> pd.DataFrame:
    """The rows of the summary in which some fit worked."""
    return entries[entries["failed"] < entries["splits"]]


def main_metric(results: RunTables) -> str:
    return TASKS[results.task].main_metric


def result_of_guessing(entries: pd.DataFrame) -> pd.Series | float:
    """Its balanced accuracy or its correlation, for entries `with_sizes`."""
    return 1 / entries["classes"] if "classes" in entries else 0.0


def stray_of_guessing(entries: pd.DataFrame) -> pd.Series:
    """One split has no interval, so it is judged by how far the result of guessing would stray."""
    if "classes" not in entries:
        return ndtri(1 - TAIL) / np.sqrt(entries["rows"])
    chance, samples = (
        result_of_guessing(entries),
        entries["balanced"] if "balanced" in entries else 2 * entries["pairs"],
    )
    return ndtri(1 - TAIL) * np.sqrt(chance * (1 - chance) / samples)


def telling(table: pd.DataFrame, results: RunTables) -> pd.DataFrame:
    """Without an external test set, which has its own section; nor shuffled negatives, if the run has real ones."""
    table = table[table["scheme"] != EXTERNAL]
    return table[table["negatives"].isin(results.real_negatives)] if results.real_negatives else table


def views_of(results: RunTables) -> list[View]:
    summary = telling(results.summary, results)
    scored = summary[summary["remedy"] == baseline_remedy(summary)].dropna(subset=f"{main_metric(results)}_mean")
    sizes = scored.sort_values("relatives", kind="stable").groupby(CONTEXT, sort=False).size()
    contexts, named = (
        sizes.index.to_frame(index=False),
        [name for name in varying(results.summary[results.summary["scheme"] != EXTERNAL]) if name in CONTEXT],
    )
    # A model that failed on the hard data must not look better for it, so only whole contexts are averaged.
    whole = contexts[sizes.to_numpy() == len(scored.drop_duplicates(["noise", "model"]))]
    has_mean = results.metric not in IN_TRAIT_UNITS or whole["dataset"].nunique() == 1
    if len(contexts) > MOST_VIEWS and len(whole) > 1 and has_mean:
        parts = [own for _, own in whole.groupby("relatives", sort=False)]  # two questions are never averaged
        proviso = " in which every model has results" * (len(whole) < len(contexts))
    else:
        parts, proviso = [contexts.iloc[[place]] for place in contexts.index[:MOST_VIEWS]], ""
    return [
        View(results, own, _title(own, named, proviso), f"-{place}" * (len(parts) > 1))
        for place, own in enumerate(parts, start=1)
    ]


def _title(contexts: pd.DataFrame, named: list[str], proviso: str) -> str:
    varied = [name for name in named if contexts[name].nunique() > 1]
    fixed = condition_name(contexts.iloc[0], [name for name in named if name not in varied])
    if not varied:
        return fixed
    mean = f"mean of {len(contexts):,} combinations of {joined(NAMES[name] for name in varied)}{proviso}"
    return mean + f", with {fixed}" * bool(fixed)


def factor_metric(results: RunTables) -> str:
    """Accuracy, as in the factorial paper, where classes are 1:1. Elsewhere it would reward naming the larger one."""
    return "accuracy" if results.info["study"]["balance"] else main_metric(results)
