"""What each feature costs to compute, from the table that scripts/measure-feature-costs writes."""

import csv
from functools import cache
from pathlib import Path

COST_TABLE = Path(__file__).with_name("costs.csv")


@cache
def feature_costs() -> dict[str, float]:
    """CPU seconds for one hairpin when the feature is computed alone, with a call to ViennaRNA for each fold."""
    with COST_TABLE.open(encoding="utf-8", newline="") as file:
        return {row["feature"]: float(row["seconds"]) for row in csv.DictReader(file)}


def cheapest(count: int = 50) -> list[str]:
    """The feature set `fast`, the cheapest first."""
    costs = feature_costs()
    return sorted(costs, key=costs.__getitem__)[:count]


def dearest(count: int = 50) -> list[str]:
    """The feature set `slow`, the dearest first."""
    costs = feature_costs()
    return sorted(costs, key=costs.__getitem__, reverse=True)[:count]
