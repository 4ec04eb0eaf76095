import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.io.dataset import GAP
from gpubench.preprocessing import correlation
from gpubench.preprocessing.genotypes import fit_ld_imputer
from gpubench.preprocessing.preprocessor import Preprocessor
from gpubench.solvers.backends.cpu import Cpu
from gpubench.solvers.stack import Stack
from tests.support import awkward, continuous, genotypes, prepare, with_gaps


def fill_from_ld(calls, n_train):
    stack = Stack.of(Cpu(), [calls], [n_train])
    return fit_ld_imputer(stack, False).transform(stack).columns_of(0).T


@given(st.sampled_from(["calls", "numbers"]), st.integers(0, 1000))
def test_new_samples_are_treated_as_test_rows_are(kind, seed):
    values, preprocessor = awkward(kind, seed), Preprocessor(0.9, 0.9, for_new_samples=True)
    expected, _ = prepare(values, 60, 0.9, 0.9)
    preprocessor.fit_transform(Stack.of(Cpu(), [values[:60]], [60]))
    new = Stack.of(Cpu(), [values[60:]], [0])
    for step in preprocessor.steps_on_host(Cpu()):
        new = step.transform(new)
    assert np.array_equal(new.columns_of(0).T, expected[60:])


@given(st.sampled_from(["calls", "numbers"]), st.integers(0, 1000))
def test_a_matrix_is_prepared_alike_in_any_company(kind, seed):
    matrices, n_train = [awkward(kind, seed + n, 50 + 41 * n, 20 - 6 * n) for n in range(3)], [30, 80, 77]
    together = Preprocessor(0.9, 0.9).fit_transform(Stack.of(Cpu(), matrices, n_train))
    for place, values in enumerate(matrices):
        assert np.array_equal(together.columns_of(place).T, prepare(values, n_train[place], 0.9, 0.9)[0])


def test_it_knows_which_columns_it_kept():
    values, preprocessor = continuous(50, 6)[0], Preprocessor(0.95, 0.99)
    values[:, 1], values[:, 4] = 7, -values[:, 2]
    prepared = preprocessor.fit_transform(Stack.of(Cpu(), [values], [40]))
    assert preprocessor.kept_.tolist() == [[0, 2, 3, 5]]
    assert np.array_equal(prepared.columns_of(0).T, values[:, preprocessor.kept_[0]])


@given(st.integers(0, 1000), st.integers(1, 12))
def test_medians_are_numpys(seed, n_train):
    values = continuous(14, 3, seed)[0]
    values[np.random.default_rng(seed).random(values.shape) < 0.3], values[:2] = np.nan, [[1], [2]]
    expected = np.where(np.isnan(values), np.nanmedian(values[: n_train + 1], axis=0), values)
    assert np.array_equal(prepare(values, n_train + 1, 0.95, 1)[0], expected)


def test_of_a_snp_its_copy_and_its_mirror_one_survives_and_a_training_constant_goes():
    snp, other = genotypes(100, 40)[0][:, [0, 25]].T
    constant_in_training = (np.arange(100) >= 70).astype("i1")
    values, counts = prepare(np.column_stack([snp, snp, 2 - snp, constant_in_training, other]), 70, 0.95, 0.99)
    assert counts == {"low_call_rate": 0, "constant": 1, "collinear": 2, "kept": 2}
    assert abs(np.corrcoef(values[:, 0], snp)[0, 1]) == pytest.approx(1)


def test_the_call_rate_is_judged_on_the_training_rows():
    calls = genotypes(200, 3)[0]
    calls[:5, 0], calls[:6, 1], calls[100:, 2] = GAP, GAP, GAP
    values, counts = prepare(calls, 100, 0.95, 1)
    assert (counts["low_call_rate"], counts["kept"]) == (1, 2)
    assert values.min() >= 0


@given(st.integers(0, 1000), st.sampled_from([8, 9, 120]))
def test_which_allele_a_file_counts_changes_nothing(seed, rows):
    calls = with_gaps(genotypes(rows + 10, 30, seed)[0], 0.03, seed)
    mirrored = np.where((np.random.default_rng(seed).random(30) < 0.5) & (calls != GAP), 2 - calls, calls)
    assert np.array_equal(prepare(calls, rows, 0.8, 0.99)[0], prepare(mirrored, rows, 0.8, 0.99)[0])


@given(st.integers(0, 1000), st.floats(0.3, 0.99), st.sampled_from(["i1", "f8"]))
def test_the_tiled_filter_is_the_plain_greedy_one(seed, limit, dtype):
    calls, rng = genotypes(150, 20, seed)[0], np.random.default_rng(seed)
    near_copies = [np.where(rng.random(calls.shape) < rate, 1, 2 - calls) for rate in (0.01, 0.05)]
    calls = np.hstack([calls, *near_copies]).astype(dtype)
    calls = calls[:, np.ptp(calls, axis=0) > 0] + (1e6 if dtype == "f8" else 0)
    pairs, expected = np.abs(np.corrcoef(calls.T)), []
    for column in range(len(pairs)):
        if not (pairs[column, expected] > limit + 1e-7).any():
            expected.append(column)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlation, "LEAST_TILE", 7)
        patch.setattr(Cpu, "tile", 1)
        assert (
            np.flatnonzero(correlation.stand_ins(Stack.of(Cpu(), [calls], [len(calls)]), limit + 1e-7) < 0).tolist()
            == expected
        )


def test_ld_fills_better_than_the_commonest_call_and_keeps_what_was_called():
    truth = genotypes(600, 80)[0]
    masked = with_gaps(truth, 0.03)
    filled, gaps = fill_from_ld(masked, 400), masked == GAP
    commonest = np.broadcast_to([np.bincount(column).argmax() for column in truth.T], truth.shape)
    assert np.array_equal(filled[~gaps], truth[~gaps])
    assert np.mean(filled[gaps] == truth[gaps]) > np.mean(commonest[gaps] == truth[gaps]) + 0.1


def test_a_perfect_partner_fills_perfectly():
    snp = genotypes(300, 1)[0][:, 0]
    truth = np.column_stack([snp, 2 - snp])
    masked = truth.copy()
    masked[::30, 0] = GAP
    assert np.array_equal(fill_from_ld(masked, 200), truth)


def test_other_features_are_filled_with_the_training_median():
    values = np.array([[1.0, np.nan], [2, np.nan], [np.nan, np.nan], [10, np.nan], [np.nan, 5], [99, 6]])
    filled, counts = prepare(values, 4, 0.95, 1)
    assert filled[:, 0].tolist() == [1, 2, 2, 10, 2, 99]
    assert counts["constant"] == 1


@pytest.mark.parametrize("values", [with_gaps(genotypes()[0], 0.03), continuous()[0]])
def test_test_rows_teach_nothing(values):
    changed = values.copy()
    changed[200:] = changed[200:][::-1, ::-1]
    assert np.array_equal(prepare(values, 160, 0.95, 0.7)[0][:200], prepare(changed, 160, 0.95, 0.7)[0][:200])
