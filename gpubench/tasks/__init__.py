"""What labels mean. A task owns stratification, label noise, class weights, the decision rule and the metrics.

Arrays of labels are [problems, rows], and of scores [problems, rows, outputs], unless a method says otherwise.
`binary` describes each method. A task's `main_metric` is the one that a report leads with, and its `noise_metric`
the one by which a model breaks down.
"""

from typing import Any

from numpy.typing import NDArray

from gpubench.io.dataset import task_name
from gpubench.tasks.binary import BinaryTask
from gpubench.tasks.multiclass import MulticlassTask
from gpubench.tasks.regression import RegressionTask

Task = BinaryTask | MulticlassTask | RegressionTask
TASKS: dict[str, type[Task]] = {"binary": BinaryTask, "multiclass": MulticlassTask, "regression": RegressionTask}

__all__ = ["TASKS", "BinaryTask", "MulticlassTask", "RegressionTask", "Task", "task_of_labels"]


def task_of_labels(y: NDArray[Any], metric: str | None = None, flip: str = "both", n_classes: int = 0) -> Task:
    """The labels' type says which. Unless `n_classes` is given, the last class must be among them."""
    chosen = (metric,) if metric else ()
    match task_name(y):
        case "binary":
            return BinaryTask(flip, *chosen)
        case "multiclass":
            return MulticlassTask(n_classes or int(y.max()) + 1, *chosen)
    return RegressionTask(*chosen)
