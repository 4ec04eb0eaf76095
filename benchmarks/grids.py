"""The default grids beside narrower and wider ones, by test accuracy after tuning, on every public set."""

import pandas as pd
from harness import print_table
from public_sets import public_sets

import gpubench

NOISE = (0, 0.2)
TREES = 100  # a fifth of the default, for time


def grids_for(features):
    """A user's mtry may not pass the number of features, so it is cut to that, as the default is."""

    def forest(*relative):
        return {"algorithm": "forest", "trees": TREES, "relative_mtry": [min(own, features**0.5) for own in relative]}

    return {
        "forest, 2/3 to 4/3": forest(2 / 3, 1, 4 / 3),
        "forest": {"trees": TREES},
        "forest, 2/9 to 18": forest(2 / 9, 2 / 3, 2, 6, 18),
        "knn": {},
        "knn, to 101": {"algorithm": "knn", "k": [1, 3, 5, 7, 9, 15, 25, 51, 101]},
        "svm-linear": {},
        "svm-linear, wider": {"algorithm": "svm-linear", "C": [10 ** (half / 2) / features for half in range(-4, 6)]},
        "svm-radial": {},
        "svm-radial, wider": {
            "algorithm": "svm-radial",
            "C": [0.5, 2, 8, 32, 128],
            "relative_gamma": [1 / 64, 1 / 16, 1 / 4, 1, 4],
        },
    }


def default_grids(scratch, options):
    means = {}
    repeats, sets = (1, dict([public_sets().popitem()])) if options.tiny else (5, public_sets())
    for name, source in sets.items():
        common = source | {"device": options.device, "report": False, "quiet": True}
        trial = gpubench.run(**common, models="naive-bayes", repeats=1, out=scratch / f"{name}, trial")
        models = grids_for(int(trial.rows["features_kept"].iloc[0]))
        results = gpubench.run(**common, models=models, noise=NOISE, repeats=repeats, inner_folds=3, out=scratch / name)
        means[name] = results.summary.groupby("model", sort=False)["balanced_accuracy_mean"].mean()
    table = 100 * pd.DataFrame(means)
    table["mean"] = table.mean(axis=1)
    lines = ([grid, *(f"{value:.1f}" for value in own)] for grid, own in table.iterrows())
    print_table("Balanced accuracy, %, as the mean of 0% and 20% noise", ["grid", *table], lines)
