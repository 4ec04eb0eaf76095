"""What labels mean. A task owns stratification, label noise, class weights, the decision rule and the metrics.

Arrays of labels are [problems, rows], and of scores [problems, rows, outputs], unless a method says otherwise.
"""

from typing import Any

from numpy.typing import NDArray

from gpubench.tasks.binary import BinaryTask
from gpubench.tasks.multiclass import MulticlassTask
from gpubench.tasks.regression import RegressionTask

Task = BinaryTask | MulticlassTask | RegressionTask

__all__ = ["BinaryTask", "MulticlassTask", "RegressionTask", "Task", "task_of_labels"]


def task_of_labels(y: NDArray[Any]) -> Task:
    """By their type: truth values, the numbers of classes that are all present, or a trait's values."""
    if y.dtype == bool:
        return BinaryTask()
    return RegressionTask() if y.dtype.kind == "f" else MulticlassTask(int(y.max()) + 1)
