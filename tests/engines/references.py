"""Each model's scores straight from scikit-learn and SciPy, tightly converged, with none of gpubench's code."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, OneClassSVM
from sklearn.utils.class_weight import compute_sample_weight


def parts(problem, scale=True):
    values = problem.X.astype("f8")
    training = values[: problem.n_train]
    values = (values - training.mean(axis=0)) / (training.std(axis=0) if scale else 1)
    y = problem.labels[problem.fitted]
    weights = compute_sample_weight("balanced" if problem.balanced else None, y)
    return values[: len(training)][problem.fitted], y, weights, values[problem.test_index]


def lasso(x, y, weights, asked, candidate):
    """liblinear, then L-BFGS-B on the exact objective: liblinear penalises the intercept a little."""
    strength, features = candidate["lambda"], x.shape[1]
    options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 100, "tol": 1e-6, "random_state": 0}
    model = LogisticRegression(C=1 / (len(y) * strength), max_iter=200, **options).fit(x, y, weights)

    def objective(w):
        eta = x @ (w[:features] - w[features:-1]) + w[-1]
        error = weights * (expit(eta) - y) / len(y)
        loss = weights @ (np.logaddexp(0, eta) - y * eta) / len(y) + strength * w[:-1].sum()
        return loss, np.r_[strength + error @ x, strength - error @ x, error.sum()]

    start = np.r_[np.maximum(model.coef_[0], 0), np.maximum(-model.coef_[0], 0), model.intercept_]
    bounds = [(0, None)] * (2 * features) + [(None, None)]
    w = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}).x
    return asked @ (w[:features] - w[features:-1]) + w[-1]


def gamma(candidate, x):
    return candidate.get("gamma") or candidate["relative_gamma"] / x.shape[1]


def svm_linear(x, y, weights, asked, candidate):
    model = SVC(kernel="precomputed", C=candidate["C"], tol=1e-6).fit(x @ x.T, y, weights)
    return model.decision_function(asked @ x.T)


def svm_radial(x, y, weights, asked, candidate):
    return SVC(C=candidate["C"], gamma=gamma(candidate, x), tol=1e-6).fit(x, y, weights).decision_function(asked)


def knn(x, y, weights, asked, candidate):
    distances = cdist(asked, x, "sqeuclidean").astype("f4")
    return y[np.argsort(distances, axis=1, kind="stable")[:, : candidate["k"]]].mean(axis=1)


def naive_bayes(x, y, weights, asked, candidate):
    return np.diff(GaussianNB().fit(x, y, weights).predict_joint_log_proba(asked))[:, 0]


def one_class(x, y, weights, asked, candidate):
    return OneClassSVM(nu=candidate["nu"], gamma=gamma(candidate, x), tol=1e-6).fit(x[y]).decision_function(asked)


REFERENCES = {
    "lasso": lasso,
    "svm-linear": svm_linear,
    "svm-radial": svm_radial,
    "knn": knn,
    "naive-bayes": naive_bayes,
    "one-class": one_class,
}


def reference_scores(algorithm, problem, scale=True):
    inputs = parts(problem, scale)
    return np.array([REFERENCES[algorithm](*inputs, candidate) for candidate in problem.candidates])
