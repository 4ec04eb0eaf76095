"""What labels mean. A task owns stratification, label noise, class weights, the decision rule and the metrics."""

from gpubench.tasks.binary import BinaryTask

Task = BinaryTask
"""The type that the rest of gpubench asks for. Two classes is the only task so far."""

__all__ = ["BinaryTask", "Task"]
