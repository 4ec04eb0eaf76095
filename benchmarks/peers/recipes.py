"""Each model as an expert would fit it in Python: python recipes.py LIBRARY. Nothing here comes from gpubench.

A recipe is called once for each split, and does the work that all its folds and noise rates can share. It returns
the function for one fold, which fits every candidate and yields each one's predictions. Tolerances are the library's
defaults. `process.py` describes the requests.
"""

import sys
import time
import warnings
from functools import partial
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, lasso_path
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import OneClassSVM
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

CACHE_MB = 2000


class Split(NamedTuple):
    library: str  # sklearn or sklearnex
    task: str
    X: np.ndarray  # centred and scaled; the training rows come first
    n_train: int
    candidates: list[dict]

    @property
    def of_trait(self):
        return self.task == "regression"

    def estimator(self, module, name):
        one_core = {"n_jobs": 1} if self.library == "sklearnex" else {}
        return partial(getattr(import_module(f"{self.library}.{module}"), name), **one_core)

    def gamma(self, candidate):
        """None for a linear kernel."""
        relative = candidate.get("relative_gamma")
        return relative / self.X.shape[1] if relative else candidate.get("gamma")


def lasso(split):
    def fit_trait(train, y, test, candidates):
        X, lambdas = np.asfortranarray(split.X[train]), [own["lambda"] for own in candidates]
        X -= (centre := X.mean(axis=0))
        coefs = lasso_path(X, y - y.mean(), alphas=lambdas, copy_X=False)[1]
        yield from ((split.X[test] - centre) @ coefs + y.mean()).T

    def fit_classes(train, y, test, candidates):
        X, solver = split.X[train], "liblinear" if split.task == "binary" else "saga"
        model = LogisticRegression(l1_ratio=1, solver=solver, intercept_scaling=100, warm_start=True)
        for own in candidates:
            yield model.set_params(C=1 / (len(y) * own["lambda"])).fit(X, y).predict(split.X[test])

    return fit_trait if split.of_trait else fit_classes


def svm(split):
    """The library computes the kernel's rows as it needs them."""
    X = split.X.astype("f4") if split.library == "sklearnex" else split.X

    def fit(train, y, test, candidates):
        fitted, asked = X[train], X[test]
        for own in candidates:
            kernel = {"kernel": "rbf", "gamma": gamma} if (gamma := split.gamma(own)) else {"kernel": "linear"}
            yield _svm_predictions(split, own, fitted, y, asked, **kernel)

    return fit


def svm_on_shared_kernels(split):
    """One matrix product for the split, and one exponential for each gamma. A fold only copies its part."""
    products, lengths = split.X @ split.X[: split.n_train].T, np.einsum("ij,ij->i", split.X, split.X)
    if (gammas := set(map(split.gamma, split.candidates))) == {None}:
        kernels = {None: products}
    else:
        distances = lengths[:, None] + lengths[: split.n_train] - 2 * products
        kernels = {gamma: np.exp(-gamma * distances) for gamma in gammas}

    def fit(train, y, test, candidates):
        for gamma, alike in groupby(sorted(candidates, key=lambda own: split.gamma(own) or 0), split.gamma):
            fitted, asked = (kernels[gamma].take(rows, axis=0).take(train, axis=1) for rows in (train, test))
            for own in alike:
                yield _svm_predictions(split, own, fitted, y, asked, kernel="precomputed")

    return fit


def _svm_predictions(split, candidate, fitted, y, asked, **kernel):
    options = {"C": candidate["C"], "cache_size": CACHE_MB, **kernel}
    if not split.of_trait:
        return split.estimator("svm", "SVC")(**options).fit(fitted, y).predict(asked)
    model = split.estimator("svm", "SVR")(epsilon=candidate["epsilon"], **options)
    return model.fit(fitted, (y - y.mean()) / y.std()).predict(asked) * y.std() + y.mean()


def one_class(split):
    def fit(train, y, test, candidates):
        for own in candidates:
            model = OneClassSVM(nu=own["nu"], gamma=split.gamma(own), cache_size=CACHE_MB)
            yield model.fit(split.X[train[y == 1]]).predict(split.X[test]) > 0

    return fit


def knn(split):
    """One search for the split. A fold only drops its held-out rows from the lists, and counts votes."""
    X, most = split.X.astype("f4"), int(max(own["k"] for own in split.candidates))
    search = split.estimator("neighbors", "NearestNeighbors")(n_neighbors=min(3 * most + 20, split.n_train))
    nearest = search.set_params(algorithm="brute").fit(X[: split.n_train]).kneighbors(X, return_distance=False)
    vote = 1 + 0.5 ** np.arange(1, most + 1)[:, None]  # so that the nearer class wins a tie

    def fit(train, y, test, candidates):
        place = np.full(split.n_train, -1)
        place[train] = np.arange(len(train))
        lists = place[nearest[test]]
        labels = y[np.take_along_axis(lists, np.argsort(lists < 0, kind="stable")[:, :most], axis=1)]
        sums = (labels if split.of_trait else vote * (labels[..., None] == np.arange(y.max() + 1))).cumsum(axis=1)
        for k in (int(own["k"]) for own in candidates):
            yield sums[:, k - 1] / k if split.of_trait else sums[:, k - 1].argmax(axis=1)

    return fit


def forest(split):
    X = split.X.astype("f4")
    make = split.estimator("ensemble", "RandomForestRegressor" if split.of_trait else "RandomForestClassifier")

    def fit(train, y, test, candidates):
        fitted, asked = X[train], X[test]
        for own in candidates:
            sizes = {"max_features": int(own["mtry"]), "min_samples_leaf": int(own.get("min_leaf", 1))}
            yield make(int(own["trees"]), random_state=0, **sizes).fit(fitted, y).predict(asked)

    return fit


def tree(split):
    X, make = split.X.astype("f4"), DecisionTreeRegressor if split.of_trait else DecisionTreeClassifier

    def fit(train, y, test, candidates):
        for own in candidates:
            model = make(min_samples_leaf=int(own["min_leaf"]), random_state=0).fit(X[train], y, check_input=False)
            yield model.predict(X[test], check_input=False)

    return fit


def naive_bayes(split):
    return lambda train, y, test, _: [GaussianNB().fit(split.X[train], y).predict(split.X[test])]


def mlp(split):
    """scikit-learn has no RProp, and its L-BFGS is another algorithm. So this is iRProp- on BLAS, in float32."""
    X = np.column_stack([split.X, np.ones(len(split.X))]).astype("f4")
    output = {"binary": expit, "multiclass": partial(softmax, axis=0), "regression": np.asarray}[split.task]

    def fit(train, y, test, candidates):
        if split.of_trait:
            target = (y[None] - y.mean()) / y.std()
        else:
            target = y[None] if split.task == "binary" else np.arange(y.max() + 1)[:, None] == y
        for own in candidates:
            network = _rprop(X[train].T.copy(), target.astype("f4"), output, int(own["hidden"]), int(own["steps"]))
            scores = network(X[test].T)
            if split.of_trait:
                yield scores[0] * y.std() + y.mean()
            else:
                yield scores[0] > 0.5 if split.task == "binary" else scores.argmax(axis=0)

    return fit


def _rprop(inputs, target, output, hidden, steps):
    """Samples are columns, and the last input is 1. Returns the fitted network, as a function."""
    shapes, rng = ((hidden, len(inputs)), (len(target), hidden), (len(target), 1)), np.random.default_rng(0)
    weights = np.concatenate([rng.uniform(-1, 1, np.prod(own)) * (2 / sum(own)) ** 0.5 for own in shapes], dtype="f4")
    parts = np.split(weights, np.cumsum([np.prod(own) for own in shapes[:2]]))
    first, second, bias = map(np.reshape, parts, shapes)
    size, last = np.full_like(weights, 0.1), np.zeros_like(weights)

    def forward(columns):
        active = 0.5 + 0.5 * np.tanh(0.5 * (first @ columns))  # NumPy's tanh is vectorised, and SciPy's expit is not
        return active, output(second @ active + bias)

    for _ in range(steps):
        active, found = forward(inputs)
        error = found - target
        inner = np.dot(second.T, error) * active * (1 - active)
        way = np.sign(np.concatenate([inner @ inputs.T, error @ active.T, error.sum(axis=1)], axis=None))
        turn = way * last
        size = np.where(turn > 0, size * 1.2, np.where(turn < 0, size * 0.5, size)).clip(1e-6, 50)
        weights -= (last := way * (turn >= 0)) * size
    return lambda columns: forward(columns)[1]


RECIPES = {
    own.__name__: own for own in (lasso, svm, svm_on_shared_kernels, one_class, knn, forest, tree, naive_bayes, mlp)
}


def as_candidates(params):
    return [dict(zip(params, map(float, own), strict=True)) for own in zip(*params.values(), strict=True)]


def serve(library):
    for module in ("ensemble", "neighbors", "svm"):
        import_module(f"{library}.{module}")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    warnings.simplefilter("ignore")
    print(0, flush=True)
    for request in sys.stdin:
        step, recipe, task, rows, n_train = request.split()
        candidates = as_candidates({path.stem: np.fromfile(path) for path in Path().glob("*.parameter")})
        if step == "share":
            X = np.ascontiguousarray(np.fromfile("X").reshape(-1, int(rows)).T)
            start, fit = time.process_time(), RECIPES[recipe](Split(library, task, X, int(n_train), candidates))
            seconds = time.process_time() - start
        else:
            train, test = (np.fromfile(name).astype(int) for name in ("train", "test"))
            y = np.fromfile("y").astype(float if task == "regression" else int)
            start, (*_, predicted) = time.process_time(), fit(train, y, test, candidates)
            seconds = time.process_time() - start
            predicted.astype(float).tofile("predicted")
        print(seconds, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
