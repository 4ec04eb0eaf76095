from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from gpubench.data.pool import Pool
from gpubench.io.dataset import GAP, Dataset
from gpubench.stats.factors import rank_sums, variance_shares
from gpubench.stats.separation import separating_features
from tests.report.made_up import failing, rows_of

LEVELS = {"dataset": list("xyz"), "noise": [0, 0.1], "model": list("abc")}


def uneven(seed):
    rows = rows_of(
        lambda cell: 0.5 + 0.2 * (cell.model == "a") + cell.noise * (cell.dataset == "x"), splits=4, seed=seed, **LEVELS
    )
    return failing(
        rows, (np.random.default_rng(seed).random(len(rows)) < 0.2) | rows.eval("model == 'c' and dataset == 'y'")
    )


@given(st.integers(0, 999))
def test_rank_sums_match_scipy(seed):
    rows = uneven(seed)
    table, rows = rank_sums(rows).query("metric == 'accuracy'"), rows.dropna(subset="accuracy")
    assert len(table) == 8
    for own in table.itertuples():
        others = [name for name in LEVELS if name != own.factor]
        shared = rows.groupby(others).filter(lambda cell, own=own: set(cell[own.factor]) == set(LEVELS[own.factor]))
        ranks = rankdata(shared["fp"] + shared["fn"])
        chosen = ranks[shared[own.factor] == own.level]
        assert (own.results, own.rank_sum) == (len(chosen), chosen.sum())
        assert own.relative == pytest.approx(2 * chosen.mean() / (len(ranks) + 1))


def test_a_remedy_gains_nothing_by_skipping_the_worst_model():
    def tpr(cell):
        return 0.3 if cell.model == "knn" else 0.9 - 0.1 * (cell.remedy == "class-weights")

    rows = rows_of(tpr, model=["a", "knn"], remedy=["none", "class-weights"], exact=True)
    ranks = rank_sums(rows.query("model == 'a' or remedy == 'none'")).query(
        "factor == 'remedy' and metric == 'accuracy'"
    )
    assert ranks.sort_values("relative")["level"].tolist() == ["none", "class-weights"]


@pytest.mark.parametrize("seed", range(3))
def test_variance_shares_are_the_gains_in_r_squared_of_nested_regressions(seed):
    rows = uneven(seed)
    shares, rows = variance_shares(rows).query("metric == 'accuracy'")["share"], rows.dropna(subset="accuracy")
    columns, explained = [], [0]
    for term in (term for order in (1, 2, 3) for term in combinations(LEVELS, order)):
        columns.append(pd.get_dummies(rows[list(term)].astype(str).agg("|".join, axis=1)).to_numpy(float))
        design = np.hstack(columns)
        explained.append(LinearRegression().fit(design, rows["accuracy"]).score(design, rows["accuracy"]))
    np.testing.assert_allclose(shares, np.diff([*explained, 1]), atol=1e-8)


def test_a_pure_interaction_goes_to_the_pair():
    rows = rows_of(
        lambda cell: 0.5 + 0.3 * ((cell.model == "a") ^ (cell.dataset == "x")),
        model=list("ab"),
        dataset=list("xy"),
        exact=True,
    )
    shares = variance_shares(rows).query("metric == 'accuracy'").set_index("term")["share"]
    assert shares.to_dict() == pytest.approx({"dataset": 0, "model": 0, "dataset x model": 1, "splits": 0}, abs=1e-9)


def test_results_that_never_vary_have_no_shares():
    assert variance_shares(rows_of(model=list("ab"), exact=True)).empty


def pool_of(values, labels):
    names = [np.arange(size).astype(str) for size in values.shape]
    return Pool.of("d", Dataset("d", *names, values, labels=labels))


@given(st.integers(0, 999))
def test_the_screen_misses_no_feature_that_scikit_learn_finds(seed):
    rng, labels = np.random.default_rng(seed), np.arange(300) < 40
    values = rng.normal(size=(300, 8)) + rng.uniform(1.8, 3, 8) * rng.choice([-1, 1], 8) * labels[:, None]
    areas = {str(j): max(area := roc_auc_score(labels, column), 1 - area) for j, column in enumerate(values.T)}
    assert separating_features(pool_of(values, labels)) == pytest.approx({j: a for j, a in areas.items() if a >= 0.95})


def test_a_gap_is_not_a_genotype():
    labels = np.arange(100) < 30
    tag = np.where(np.arange(100) % 5, labels, GAP)
    calls = np.column_stack([np.where(labels, GAP, 0), tag, np.where(np.arange(100) % 5, GAP, labels)]).astype("i1")
    assert separating_features(pool_of(calls, labels)) == {"1": 1.0}
