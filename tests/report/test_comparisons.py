import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gpubench import InputError
from gpubench.stats.comparisons import breakdown_points, compare_models, compare_remedies
from gpubench.stats.paired import holm
from tests.report.made_up import TRAIN_ROWS, failing, rows_of

RATES = [0.0, 0.05, 0.1, 0.15, 0.2]


def corrected(first, second):
    """SciPy's paired test, with its standard error widened by Nadeau and Bengio's factor. Many splits come to this."""
    both = ~np.isnan(first + second)
    plain, widening = stats.ttest_rel(first[both], second[both]), np.sqrt(1 + both.sum() * 300 / TRAIN_ROWS)
    mean, (low, high) = (first - second)[both].mean(), plain.confidence_interval()
    margin = widening * (high - low) / 2
    return pytest.approx(
        [mean, mean - margin, mean + margin, 2 * stats.t.sf(abs(plain.statistic) / widening, plain.df)], abs=5e-4
    )


def scores(rows, query):
    return rows.query(query).sort_values("repeat")["balanced_accuracy"].to_numpy()


@given(st.integers(0, 999), st.integers(300, 400))
def test_each_pair_matches_scipy_whatever_the_row_order_and_failures(seed, splits):
    rows = rows_of(model=list("abc"), noise=[0, 0.1], splits=splits, seed=seed)
    rows = failing(rows, (rows["model"] == "b") & (rows["repeat"] == 2)).sample(frac=1, random_state=seed)
    table = compare_models(rows)
    assert len(table) == 6
    for own in table.itertuples():
        pair = (scores(rows, f"noise == {own.noise} and model == '{model}'") for model in (own.model, own.against))
        assert [own.difference, own.low, own.high, own.p] == corrected(*pair)
        assert own.splits == splits - ("b" in (own.model, own.against))


def test_holm_on_a_worked_case_with_two_families_and_a_gap():
    table = pd.DataFrame({"family": list("xxxxxyy"), "p": [0.01, 0.04, 0.03, np.nan, 0.005, 0.9, 0.6]})
    np.testing.assert_allclose(holm(table, ["family"]), [0.03, 0.06, 0.06, np.nan, 0.02, 1, 1])


@given(st.lists(st.floats(0, 0.2), min_size=1, max_size=12), st.floats(0.011, 0.49))
def test_holm_rejects_what_the_step_down_procedure_does(values, alpha):
    rejected = 0
    while rejected < len(values) and sorted(values)[rejected] * (len(values) - rejected) < alpha:
        rejected += 1
    assert (holm(pd.DataFrame({"family": 0, "p": values}), ["family"]) < alpha).sum() == rejected


def test_on_three_splits_one_carrier_is_no_lead_and_28_points_are():
    tprs = {
        "best": [1, 0.967, 1],
        "close": [0.967, 0.933, 0.967],
        "knn": [0.3, 0.4, 0.6],
        "c": [0.9] * 3,
        "d": [0.9] * 3,
    }
    rows = rows_of(
        lambda cell: tprs[cell.model][cell.repeat - 1], model=list(tprs), splits=3, sizes=(30, 270), exact=True
    )
    table = compare_models(rows)
    leader = table.query("model == 'best'").set_index("against")
    assert leader.loc["close", "p"] > 0.3
    assert leader.loc["knn", "p_leader"] < 0.05
    assert table.query("model != 'best'")["p_leader"].isna().all()


def test_the_leader_in_an_error_rate_is_the_lowest():
    rows = rows_of(lambda cell: {"a": 0.5, "b": 0.7, "c": 0.9}[cell.model], model=list("abc"))
    assert compare_models(rows, "fnr").dropna(subset="p_leader")["against"].tolist() == ["c", "c"]


def test_a_leader_counts_the_pairs_among_those_still_tied_with_it():
    table = pd.DataFrame({"family": 0, "p": [0.02, 0.001, 0.004]})
    np.testing.assert_allclose(holm(table, ["family"], against_leader=True), [0.02, 0.006, 0.012])


@pytest.mark.parametrize(("lead", "splits", "significant"), [(0, 10, False), (0.01, 2, False), (0.4, 3, True)])
def test_the_same_difference_in_every_split_is_judged_by_its_size(lead, splits, significant):
    rows = rows_of(lambda cell: 0.5 + lead * (cell.model == "a"), model=list("ab"), splits=splits, exact=True)
    (p,) = compare_models(rows)["p"]
    assert p > 0
    assert (p < 0.05) == significant


def test_one_split_has_a_difference_and_no_test():
    table = compare_models(rows_of(model=list("ab"), splits=1))
    assert table["difference"].notna().all()
    assert table[["low", "high", "p", "p_holm"]].isna().all(axis=None)


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match="Choose from accuracy"):
        compare_models(rows_of(), "recall")


def test_remedies_are_set_against_none_and_a_skipped_pair_has_no_row():
    rows = rows_of(model=list("ab"), remedy=["class-weights", "none", "clean"], splits=300)
    rows = rows.query("not (model == 'b' and remedy == 'class-weights')")
    table = compare_remedies(rows).set_index(["model", "remedy"])
    assert sorted(table.index) == [("a", "class-weights"), ("a", "clean"), ("b", "clean")]
    pair = (scores(rows, f"model == 'b' and remedy == '{remedy}'") for remedy in ("clean", "none"))
    assert table.loc["b", "clean"][["difference", "low", "high", "p"]].tolist() == corrected(*pair)


@pytest.mark.parametrize(
    ("tprs", "holds_to", "point", "verdict"),
    [
        ([0.95, 0.92, 0.4, 0.3, 0.1], 0.05, 0.1, "breaks down"),
        ([0.95, 0.3, 0.95, 0.3, 0.3], np.nan, 0.15, "breaks down"),
        ([0.95, 0.3, 0.3, 0.3, 0.95], np.nan, np.nan, "cannot tell"),
        ([0.95, 0.92, 0.9, 0.76, 0.73], 0.1, np.nan, "cannot tell"),
        ([0.95, 0.95, 0.93, 0.92, 0.9], 0.2, np.nan, "holds"),
        ([0.1, 0, 0, 0, 0], np.nan, np.nan, "clean TPR under 0.2"),
    ],
)
def test_holding_and_breaking_each_need_the_interval_on_their_side(tprs, holds_to, point, verdict):
    rows = rows_of(lambda cell: tprs[RATES.index(cell.noise)], noise=RATES[::-1], exact=True)
    (own,) = breakdown_points(rows).itertuples()
    assert ([own.holds_to, own.breakdown], own.verdict) == (pytest.approx([holds_to, point], nan_ok=True), verdict)


def test_breakdown_needs_clean_labels_noisy_labels_and_two_splits():
    assert breakdown_points(rows_of(noise=[0.1, 0.2])).empty
    assert breakdown_points(rows_of()).empty
    assert breakdown_points(rows_of(noise=RATES, splits=1))["verdict"].tolist() == ["too few splits"]
