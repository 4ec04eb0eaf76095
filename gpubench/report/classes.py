"""What the data's own classes are called."""

from typing import Any, NamedTuple

import pandas as pd


class ClassWords(NamedTuple):
    """In the plural."""

    positives: str = "positives"
    negatives: str = "negatives"


def source_of(info: dict[str, Any], dataset: str) -> dict[str, Any]:
    """A dataset's reading settings."""
    label = next(own.get("label") for own in info["inputs"] if own["dataset"] == dataset)  # of several, its own
    given = info["study"]["datasets"].get(dataset) or info["study"]["datasets"].get(
        dataset.removesuffix(f" {label}"), {}
    )
    return info["study"] | {key: own for key, own in (given | {"label": label}).items() if own}


def class_words(info: dict[str, Any], contexts: pd.DataFrame) -> ClassWords:
    """For the pools of these contexts, if they all have the same."""
    pools = set(zip(contexts["dataset"], contexts["negatives"], strict=True))
    found = {_words(info, own) for own in info["inputs"] if (own["dataset"], own["negatives"]) in pools}
    return found.pop() if len(found) == 1 else ClassWords()


def _words(info: dict[str, Any], pool: dict[str, Any]) -> ClassWords:
    if len(pool["classes"]) != 2:
        return ClassWords()
    source, (negative, positive) = source_of(info, pool["dataset"]), pool["classes"]
    if variant := source.get("carriers_of"):
        words = ClassWords(f"carriers of {variant}", "non-carriers")
    elif (negative, positive) == ("negative", "positive") or (not source.get("label") and positive in ("1", "True")):
        words = ClassWords()
    else:
        start = f"samples with {source['label']} =" if source.get("label") else "samples labelled"
        words = ClassWords(f"{start} {positive}", "the other samples" if negative == "other" else f"{start} {negative}")
    return words if pool["negatives"] == "given" else words._replace(negatives=f"{pool['negatives']} negatives")
