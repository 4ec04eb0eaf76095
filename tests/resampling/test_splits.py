import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chisquare

from gpubench import Study
from gpubench.data.draws import key_of
from gpubench.data.pool import Pool
from gpubench.io.dataset import Dataset
from gpubench.resampling.splits import SplitIds, draw_splits


def pool_of(positives, negatives, groups=None):
    labels = np.arange(positives + negatives) < positives
    samples = np.array([f"s{i}" for i in range(len(labels))])
    values = np.zeros((len(labels), 1))
    return Pool.of("data", Dataset("data", samples, np.array(["x"]), values, labels=labels, groups=groups))


class Split:
    """One of many."""

    def __init__(self, splits, place):
        self.splits, self.place = splits, np.array([place])
        self.train, self.test = np.split(splits.index[place], [splits.n_train[place]])

    def labels(self, rate):
        return self.splits.training_labels(self.place, np.array([rate]))[0, : len(self.train)]

    def inner_folds(self, rate):
        return self.splits.inner_folds(self.place, np.array([rate]), self.labels(rate)[None])[0]


def partitions(pool, **settings):
    study = Study(**settings)
    ids = SplitIds.of(study.repeats_by_scheme)
    splits = draw_splits(study, [pool], np.zeros(len(ids.fold), int), ids)
    return [Split(splits, place) for place in range(len(ids.fold))]


@given(st.integers(4, 60), st.integers(4, 300), st.floats(0.2, 0.6), st.integers(0, 1000))
def test_monte_carlo_is_stratified_and_uses_every_sample_once(positives, negatives, size, seed):
    pool = pool_of(positives, negatives)
    for split in partitions(pool, test_size=size, seed=seed, repeats=2):
        assert sorted([*split.train, *split.test]) == list(range(positives + negatives))
        assert abs(pool.labels[split.test].sum() - size * positives) <= 0.5 + 1e-9
        assert abs((~pool.labels[split.test]).sum() - size * negatives) <= 0.5 + 1e-9


def test_every_sample_is_as_likely_to_be_tested():
    tested = np.concatenate([split.test for split in partitions(pool_of(20, 40), repeats=400)])
    assert chisquare(np.bincount(tested)).pvalue > 0.01


@given(st.integers(2, 7), st.integers(7, 40), st.integers(7, 90))
def test_k_fold_tests_every_sample_once_in_even_folds(folds, positives, negatives):
    pool = pool_of(positives, negatives)
    splits = partitions(pool, folds=folds)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(positives + negatives))
    assert np.ptp([pool.labels[split.test].sum() for split in splits]) <= 1


@given(st.integers(0, 1000), st.sampled_from([{"repeats": 2}, {"folds": 3}]))
def test_no_group_straddles_a_split_or_an_inner_fold(seed, scheme):
    groups = np.random.default_rng(seed).integers(40, size=200).astype(str)
    for split in partitions(pool_of(60, 140, groups), seed=seed, inner_folds=4, **scheme):
        assert not set(groups[split.train]) & set(groups[split.test])
        assert 0.2 < len(split.test) / 200 < 0.45
        assert len(set(zip(groups[split.train], split.inner_folds(0.1), strict=True))) == len(set(groups[split.train]))


def test_flips_are_nested_and_at_the_rate_asked():
    (split,) = partitions(pool_of(2000, 8000), repeats=1)
    low, high = (split.labels(rate) != split.labels(0) for rate in (0.05, 0.2))
    assert high[low].all()
    assert binomtest(int(low.sum()), len(low), 0.05).pvalue > 0.01
    assert binomtest(int(high[split.labels(0)].sum()), 1400, 0.2).pvalue > 0.01


@pytest.mark.parametrize("flip", ["positives", "negatives"])
def test_flips_can_be_limited_to_one_class(flip):
    (split,) = partitions(pool_of(100, 100), repeats=1, flip=flip)
    assert set(split.labels(0)[split.labels(0.3) != split.labels(0)]) == {flip == "positives"}


def test_inner_folds_are_stratified_on_the_noisy_labels():
    (split,) = partitions(pool_of(30, 500), repeats=1)
    assert np.ptp(np.bincount(split.inner_folds(0.2), split.labels(0.2))) <= 1


def test_the_order_of_rows_changes_no_draw():
    pool = pool_of(30, 70)
    shuffled = Pool.of("data", pool.table.take_samples(np.random.default_rng(0).permutation(100)))

    def facts(own):
        (split,) = partitions(own, repeats=1)
        return sorted(zip(own.samples[split.train], split.labels(0.2), split.inner_folds(0.2), strict=True))

    assert facts(pool) == facts(shuffled)


def test_one_to_one_sampling_is_fresh_for_each_split():
    pool = pool_of(30, 300)
    first, second = ({*split.train, *split.test} for split in partitions(pool, repeats=2, balance=True))
    assert len(first) == len(second) == 60
    assert first & second >= set(range(30))
    assert len(first & second) < 40


def test_k_fold_beside_monte_carlo_gets_as_many_splits():
    schemes = SplitIds.of(Study(schemes="monte-carlo,10-fold", repeats=100).repeats_by_scheme).scheme.tolist()
    assert schemes.count("monte-carlo") == schemes.count("10-fold") == 100


@given(st.text(st.characters(max_codepoint=0x24F).filter(str.isprintable)), st.integers(0, 2**63), st.floats(0, 1))
def test_a_key_is_the_hash_of_its_axes_as_python_writes_them_whatever_their_type(text, whole, number):
    for plain, from_numpy in (
        ((text,), (np.str_(text),)),
        ((whole, text, number), (np.uint64(whole), np.array([text]), np.float64(number))),
    ):
        expected = int.from_bytes(hashlib.blake2b(repr(plain).encode(), digest_size=8).digest(), "little")
        assert key_of(*plain) == key_of(*from_numpy) == expected
