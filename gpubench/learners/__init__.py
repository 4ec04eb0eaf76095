"""The built-in algorithms. A module holds all that is known of one, and a `Learner` in it joins by being there."""

from importlib import import_module
from pkgutil import iter_modules

from gpubench.learners.base import LEARNERS, LEARNERS_BY_TASK, Learner

for _module in iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)

__all__ = ["LEARNERS", "LEARNERS_BY_TASK", "Learner"]
