"""`audit` on labels that mean nothing; and beside cleanlab, with 5% of labels flipped (pip install cleanlab).

cleanlab gets its best chance: out-of-fold probabilities from its own default model, and from each of the models
that the audit itself tuned, with both of its main rules. The line shown is the one with the highest F1.
"""

import numpy as np
import pandas as pd
from harness import HERD, PUBLIC_DATA, print_table
from imputation import fill_from_ld
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

import gpubench
from gpubench.io import Source, read_labelled

SOURCES = {
    "simulated herd": Source(data=HERD, labels=HERD.with_suffix(".csv"), label="carrier"),
    "1000 Genomes": Source(data=PUBLIC_DATA / "genotypes" / "1kg_chr15_66Mb.bed", carriers_of="rs74597156"),
}
SEEDS = (0, 1, 2)


def on_null_sets(scratch, options):
    """Labels are random: for each sample, for each family of full sibs, or for each sample that is entered thrice."""

    def null_set(kind, rng):
        units = int(rng.choice([30, 60, 150, 400]))
        if kind == "families":
            size, units = int(rng.integers(3, 10)), min(units, 60)
            parents = rng.random((units, 1, 2, 2, 1000)) < rng.uniform(0.1, 0.9, 1000)
            strand = rng.integers(2, size=(units, size, 2, 40)).repeat(25, axis=3)
            values = np.where(strand, parents[..., 1, :], parents[..., 0, :]).sum(axis=2).reshape(-1, 1000)
        else:
            shape, size = (units, rng.choice([20, 100, 500])), 3 if kind == "copies" else 1
            values = rng.normal(size=shape) if kind == "measurements" else rng.binomial(2, 0.3, shape).repeat(size, 0)
        return values, (rng.permutation(units) < max(8, units * rng.choice([0.1, 0.3, 0.5]))).repeat(size)

    def row(number, kind):
        sets = (null_set(kind, np.random.default_rng([number, seed])) for seed in range(1 if options.tiny else 25))
        audits = [
            gpubench.audit(*own, out=scratch / f"{kind}-{seed}", device=options.device, quiet=True)
            for seed, own in enumerate(sets)
        ]
        return (
            kind,
            len(audits),
            sum(not own.cannot_tell for own in audits),
            sum(own.samples["suspect"].any() for own in audits),
        )

    kinds = ("genotypes", "measurements", "families", "copies")
    print_table(
        "Audits of random labels", ["data", "sets", "given a rate", "given a suspect"], map(row, range(4), kinds)
    )


def beside_cleanlab(scratch, options):
    seeds = SEEDS[:1] if options.tiny else SEEDS

    def rows():
        for name, source in SOURCES.items():
            data = read_labelled(source)
            data = data.take_samples(np.arange(600)) if options.tiny else data
            trials = [_trial(data, seed, scratch / f"{name}-{seed}", options.device) for seed in seeds]
            means = pd.concat(trials).groupby(level=0, sort=False).mean()
            for method in dict.fromkeys(["gpubench audit", means.iloc[1:]["f1"].idxmax(), means.index[1]]):
                yield name, method, *(f"{value:.3f}" for value in means.loc[method])

    headings = ["data", "method", "precision", "recall", "F1", "average precision"]
    print_table(f"Finding flipped labels, mean of {len(seeds)} draws", headings, rows())


def _trial(data, seed, out, device):
    from cleanlab.count import estimate_cv_predicted_probabilities
    from cleanlab.filter import find_label_issues

    wrong = np.random.default_rng(seed).random(len(data.samples)) < 0.05
    labels = data.labels ^ wrong
    found = (
        gpubench.audit(data, labels, out=out, device=device, quiet=True).samples.set_index("sample").loc[data.samples]
    )
    verdicts = {"gpubench audit": (found["suspect"], found["probability_wrong"].fillna(0))}
    calls = fill_from_ld(data.values, len(data.values)).astype("f4")
    chances = {
        "its default model": estimate_cv_predicted_probabilities(calls, labels * 1, LogisticRegression(), seed=0)[:, 1],
        "our lasso": expit(found["score_lasso"].to_numpy()),
        "our SVM": expit(found["score_svm-radial"].to_numpy()),
        "our forest": found["score_forest"].to_numpy(),
    }
    for model, chance in chances.items():
        for rule in ("prune_by_noise_rate", "confident_learning"):
            flagged = find_label_issues(labels * 1, np.column_stack([1 - chance, chance]), filter_by=rule, n_jobs=1)
            verdicts[f"cleanlab, {model}, `{rule}`"] = flagged, np.abs(labels - chance)
    scores = {
        method: (
            *precision_recall_fscore_support(wrong, flagged, average="binary")[:3],
            average_precision_score(wrong, rank),
        )
        for method, (flagged, rank) in verdicts.items()
    }
    return pd.DataFrame(scores, index=["precision", "recall", "f1", "average precision"]).T
