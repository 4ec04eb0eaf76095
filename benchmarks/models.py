"""What a model to keep costs: predicting with it, tuning it as an estimator, and explaining it."""

import time
from statistics import median

import numpy as np
from harness import HERD, HERD_LABELS, HERE, gpubench, print_table, simulate
from imputation import fill_from_ld
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gpubench.estimators import Classifier
from gpubench.io import Source, read_labelled

FOLDS = 5


def predicting(scratch, options):
    herds = {size: simulate(scratch, size, 1500) for size in (3000, 100_000, 400_000)}
    study = ["--models", "lasso,forest", "--repeats", 1, "--inner-folds", 3, "--device", options.device, "--no-report"]
    gpubench("run", *herds.pop(3000), *study, "--out", run := scratch / "run")

    def rows():
        for model in ("lasso", "forest"):
            gpubench("fit", run, file := scratch / f"{model}.model", "--model", model)
            for size, (data, *_) in herds.items():
                yield (
                    f"`{model}`",
                    file.stat().st_size / 1e6,
                    size,
                    *gpubench("predict", file, data, scratch / "out.csv"),
                )

    print_table(
        "`predict`, on a .bed file of 1,500 markers", ["model", "its file, MB", "samples", "s", "peak MB"], rows()
    )


def beside_grid_search(scratch, options):
    """Both get the same grid, folds and cores. The peer's features are filled in and standardised off the clock."""
    herd = read_labelled(Source(data=HERD, labels=HERD.with_suffix(".csv"), label="carrier"))
    X, tested = fill_from_ld(herd.values, len(herd.values)), np.arange(len(herd.labels)) % 3 == 0
    y = herd.labels ^ (np.random.default_rng(0).random(len(X)) < 0.05) & ~tested
    standardised, features, rows = StandardScaler().fit(X[~tested]).transform(X), X.shape[1], (~tested).sum() * 0.8
    lambdas, radial = (
        np.geomspace(0.1, 0.003, 10),
        {"C": [1, 8, 64], "gamma": [own / features for own in (0.06, 0.25, 1)]},
    )
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=100)
    pairs = {
        "lasso": ({"lambda": lambdas}, lasso, {"C": 1 / (rows * lambdas)}),
        "svm-linear": (linear := {"C": [1e-4, 1e-3, 1e-2]}, SVC(kernel="linear"), linear),
        "svm-radial": (radial, SVC(), radial),
        "knn": ({"k": (ks := [1, 3, 5, 9, 15, 25])}, KNeighborsClassifier(), {"n_neighbors": ks}),
        "forest": (
            {"mtry": (mtry := [26, 78, 233]), "trees": 200},
            RandomForestClassifier(200),
            {"max_features": mtry},
        ),
    }

    def timed(model, values):
        start = time.perf_counter()
        model.fit(values[~tested], y[~tested])
        return time.perf_counter() - start, f"{balanced_accuracy_score(y[tested], model.predict(values[tested])):.1%}"

    def row(name):
        grid, peer, its_grid = pairs[name]
        ours = Classifier(name, inner_folds=FOLDS, calibrate=False, device=options.device, **grid)
        search = GridSearchCV(peer, its_grid, scoring="balanced_accuracy", cv=StratifiedKFold(FOLDS), n_jobs=-1)
        timed(ours, X)  # compiles
        (seconds, accuracy), (its_seconds, its_accuracy) = timed(ours, X), timed(search, standardised)
        return f"`{name}`", seconds, its_seconds, its_seconds / seconds, accuracy, its_accuracy

    headings = ["model", "`Classifier`, s", "`GridSearchCV`, s", "ratio", "balanced accuracy", "the peer's"]
    print_table("Tuning on the packaged herd, with 5% noise", headings, map(row, pairs))


def cost_of_importance(scratch, options):
    studies = {
        "noise, one repeat": [HERD, *HERD_LABELS, "--preset", "noise", "--repeats", 1],
        "factorial, 10 repeats": [HERE / "factorial-paper.toml", "--repeats", 10],
    }

    def row(number, name):
        def seconds(choice, lap):
            where = ["--device", options.device, "--no-report", "--out", scratch / f"{number}-{choice}-{lap}"]
            return gpubench("run", *studies[name], "--importance", choice, *where).seconds

        without, with_it = map(
            median, zip(*((seconds("none", lap), seconds("auto", lap)) for lap in range(3)), strict=True)
        )
        return name, without, with_it, f"{with_it / without - 1:.0%}"

    print_table(
        "The median of 3 runs", ["study", "without importance, s", "with it, s", "added"], map(row, range(2), studies)
    )
