"""A toy learner, written as `docs/architecture.md` says: the nearer class mean, on the first few features."""

from gpubench.learners.base import Learner, Parameter
from gpubench.learners.launching import side_by_side
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import WARP, mine, total
from gpubench.solvers.problems import Solved


def score_by_centroids(task, slot, batch, scratch):
    problems, columns, problem_of, n_used, scores = batch
    problem = problem_of[task]
    sign = problems.sign[problem, : problems.n_train[problem]]
    for feature in range(min(n_used[task], problems.n_features[problem])):
        column, high, low, positives, negatives = columns[problems.matrix[problem], feature], 0.0, 0.0, 0.0, 0.0
        for row in mine(len(sign)):
            high, positives = high + column[row] * (sign[row] > 0), positives + (sign[row] > 0)
            low, negatives = low + column[row] * (sign[row] < 0), negatives + (sign[row] < 0)
        high, low = total(high) / total(positives), total(low) / total(negatives)
        for place in mine(problems.n_test[problem]):
            scores[task, place] += (high - low) * (2 * column[problems.test_index[problem, place]] - high - low)


KERNEL = Kernel("centroid", score_by_centroids, WARP)


class NearestCentroid(Learner):
    name, description, version = "centroid", "nearest class mean", 1
    parameters = (Parameter("first_features", int, 1000),)
    default_grid = {"first_features": (1, 3, 8)}
    takes_class_weights = False

    def solve(self, batch):
        device, columns = batch.stack.device, batch.stack.standardised(batch.scale)

        def solver(problems, problem_of, n_used):
            scores = device.xp.zeros((len(problem_of), problems.test_index.shape[1]), "f4")
            device.launch(KERNEL, len(scores), (problems, columns, problem_of, n_used, scores))
            return Solved(scores)

        return side_by_side(batch, [batch.params["first_features"]], solver)

    def fit_fold(self, fold):
        for candidate in fold.candidates:
            used = slice(candidate["first_features"])
            low, high = fold.library.neighbors.NearestCentroid().fit(fold.X[:, used], fold.y).centroids_
            yield lambda X, used=used, low=low, high=high: (2 * X[:, used] - high - low) @ (high - low), True
