"""The two papers' studies, and one of traits, on packaged, simulated data. The study files are beside this one."""

from pathlib import Path
from typing import Any

from gpubench._utils.errors import InputError
from gpubench._utils.wording import unknown
from gpubench.study import Study

QUICK: dict[str, dict[str, Any]] = {
    "noise": {"noise": [0, 0.05, 0.1, 0.2], "repeats": 3, "inner_folds": 3},
    "factorial": {"repeats": 20},
    "traits": {"noise": [0, 0.1, 0.2], "repeats": 3, "inner_folds": 3},
}
"""What each demo cuts down, unless the whole grid is asked for."""


def demo_study(name: str, full: bool) -> Study:
    if name not in QUICK:
        raise InputError(f"demo: {unknown('demo', name, QUICK)}.")
    return Study.from_file(Path(__file__).with_name(f"{name}.toml"), **({} if full else QUICK[name]))
