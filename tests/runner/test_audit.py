"""`audit` finds wrong labels where the features can show them, and otherwise says that it cannot."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from scipy.special import expit

import gpubench
from gpubench.stats import mislabelling
from gpubench.tasks.mix_ups import MixUps
from gpubench.tasks.wrong_classes import Flips, Moves
from tests.support import continuous, flipped, frame, full_sibs


@pytest.mark.parametrize("kind", [Flips, Moves, MixUps])
def test_the_noise_models_gradient(kind):
    rng = np.random.default_rng(0)
    labels = {Flips: rng.random(50) < 0.3, Moves: rng.integers(3, size=50), MixUps: rng.normal(size=50)}[kind]
    model = kind(labels, rng.random((50, 2, 3) if kind is Moves else (50, 2)))
    loss, gradient = (lambda x, part=part: model.loss(x)[part] for part in (0, 1))
    assert check_grad(loss, gradient, rng.uniform(0.1, 0.4, len(model.start) + model.n_rates)) < 1e-3


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_wrong_classes_and_mixed_up_values_are_found(task, tmp_path, cli):
    values, rng = continuous(600, 5)[0], np.random.default_rng(1)
    if task == "multiclass":
        values[:, :4] += 5 * np.eye(4)[np.arange(600) % 4]
        truth = np.resize(list("abcd"), 600)
    else:
        truth = 100 + 10 * values.sum(axis=1) + rng.normal(0, 1, 600)
    labels = np.append(np.roll(truth[:30], 1), truth[30:])
    frame(values, y=labels).to_csv("data.csv", index=False)
    status, out, _ = cli("audit", "data.csv", "--label", "y", "--models", "gblup,lasso", "--out", "run")
    found, noise = pd.read_csv("run/audit.csv", index_col="sample"), pd.read_csv("run/audit-noise.csv").iloc[0]
    suspects = found.index[found["suspect"]].str[1:].astype(int)
    assert (status, "looks like" in out, "expected" in out) == (0, task == "multiclass", task == "regression")
    assert (suspects < 30).sum() >= 24
    assert (suspects >= 30).sum() <= 2
    assert noise["flip_rate_low"] < 0.05 < noise["flip_rate_high"]
    likely = found.iloc[:10]["likely_class" if task == "multiclass" else "expected"]
    assert likely.tolist() == pytest.approx(truth[suspects[:10]].tolist(), abs=4)


@pytest.mark.parametrize("errors", ["normal", "exponential", "laplace", "growing"])
@pytest.mark.parametrize("heritability", [0, 0.3, 0.9])
def test_a_clean_trait_has_next_to_no_suspects_whatever_its_errors(errors, heritability):
    rng = np.random.default_rng(0)
    genetic = rng.normal(size=1000)
    noise = rng.normal(size=1000) * np.exp(genetic / 3) if errors == "growing" else getattr(rng, errors)(size=1000)
    trait = heritability**0.5 * genetic + (1 - heritability) ** 0.5 * noise / noise.std()
    assert (mislabelling.estimate_mislabelling(trait, genetic[:, None], np.arange(1000)).wrong > 0.5).sum() <= 3


@pytest.mark.parametrize("rates", [(0, 0), (0.03, 0.2)])
def test_each_classs_flip_rate_is_recovered_and_chances_are_calibrated(rates):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1))
    truth = rng.random(20_000) < expit(5 * scores[:, 0] - 2)
    wrong = rng.random(20_000) < np.take(rates, truth.astype(int))
    found = mislabelling.estimate_mislabelling(truth ^ wrong, scores, np.arange(20_000))
    estimate, low, high = found.flip_rates.T
    np.testing.assert_allclose(estimate, rates, atol=0.02)
    assert (low.round(6) <= rates).all()
    assert ((rates < high) & (high < low + 0.06)).all()
    assert found.wrong.mean() == pytest.approx(wrong.mean(), abs=0.01)


def test_audit_finds_flipped_labels(cli, tmp_path):
    values, _ = continuous(400, 4)
    truth = values[:, 0] > 0.5
    labels = flipped(truth, 0.08)
    frame(values + np.outer(truth, [2, 0, 0, 0]), labels).to_csv(tmp_path / "data.csv", index=False)
    status, out, _ = cli("audit", "data.csv", "--label", "status", "--out", "out")
    ranked = pd.read_csv("out/audit.csv")
    assert status == 0
    assert ranked["probability_wrong"].is_monotonic_decreasing
    suspects, wrong = set(ranked.query("suspect")["sample"]), {f"s{row}" for row in np.flatnonzero(labels != truth)}
    assert suspects <= wrong
    assert len(suspects) > 0.9 * len(wrong)
    assert ranked["sample"][0] in out
    expected = [np.mean(labels[truth == own] != own) for own in (False, True)]
    np.testing.assert_allclose(pd.read_csv("out/audit-noise.csv")["flip_rate"], expected, atol=0.02)


def test_where_it_cannot_tell_it_gives_no_rate_and_no_suspect(cli):
    status, out, err = cli("audit", Path(__file__).parent / "cases/blind.csv", "--label", "status", "--out", "out")
    assert (status, "cannot tell" in out, "%" in out, "better than chance" in err) == (0, True, False, True)
    assert not pd.read_csv("out/audit.csv")["suspect"].any()
    assert pd.read_csv("out/audit-noise.csv").loc[:, "expected_wrong":].isna().all(axis=None)


def test_labels_that_follow_the_family_by_chance_accuse_nobody(tmp_path):
    labels = flipped(np.arange(240) // 8 % 2 == 0, 0.1)
    assert gpubench.audit(full_sibs(30, 8), labels, out=tmp_path, quiet=True).cannot_tell


@pytest.mark.parametrize("slope", [0, 0.3, 0.7])
def test_weak_scores_seldom_accuse_anyone(slope):
    def accuses(seed):
        rng, size = np.random.default_rng(seed), (30, 100, 600)[seed % 3]
        scores = rng.normal(size=(size, 3))
        labels = rng.random(size) < expit(slope * scores[:, 0])
        return (mislabelling.estimate_mislabelling(labels, scores, np.arange(size)).wrong > 0.5).any()

    assert np.mean([accuses(seed) for seed in range(60)]) <= 0.05


def test_two_clusters_that_barely_follow_the_labels_are_not_taken_for_the_truth():
    rng, cluster = np.random.default_rng(0), np.arange(2000) % 2
    labels, scores = rng.random(2000) < 0.35 + 0.3 * cluster, rng.normal(cluster, 0.1)[:, None]
    assert mislabelling.estimate_mislabelling(labels, scores, np.arange(2000)).cannot_tell == mislabelling.WEAK_SIGNAL
