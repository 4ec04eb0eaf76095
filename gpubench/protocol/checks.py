"""Refusing a study that its data cannot support, before any fit."""

from collections.abc import Collection

import numpy as np

from gpubench.errors import InputError
from gpubench.io.wording import counted
from gpubench.models import ESTIMATOR
from gpubench.protocol.features import feature_count, names_in
from gpubench.protocol.pool import Pool
from gpubench.protocol.splits import Partition, partition, turns
from gpubench.study import BY_COLUMN, MONTE_CARLO, Model, Study


def check_pool(study: Study, pool: Pool) -> None:
    _check_feature_sets(study, pool)
    if BY_COLUMN in study.schemes:
        _check_parts(pool)
    for label, name in zip((False, True), pool.table.classes, strict=True):
        if not (pool.labels == label).any():
            raise InputError(
                f"{pool.dataset} has no {name!r} samples left after quality control. "
                "Check the labels, or lower --min-call-rate."
            )
    grouped = pool.group_codes.max() + 1 < len(pool.labels)
    for turn in turns(study):
        if grouped or turn.repeat == 1:  # with no groups, every repeat has as many of each class in each part
            _check_classes(split := partition(study, pool, turn))
            _check_row_counts(split)


def check_feature_counts(study: Study, pools: Collection[Pool]) -> None:
    """A forest may ask for more features than some feature sets have, and then takes them all, but not than any has."""
    features = max(feature_count(own, pool) for own in study.feature_sets.values() for pool in pools)
    for name, model in study.models.items():
        for parameter, limit in (("mtry", features), ("relative_mtry", features**0.5)):
            _check_at_most(name, model, parameter, limit, f"there are {counted(features, 'feature')}")


def _check_row_counts(split: Partition) -> None:
    study = split.study
    for name, model in study.models.items():
        if not {"k", "min_leaf"} & model.grid.keys():
            continue
        rows = len(split.train)
        if model.candidate_count > 1:
            rows -= -(-rows // study.inner_folds)
        for parameter, limit in (("k", rows), ("min_leaf", rows // 2)):
            _check_at_most(name, model, parameter, limit, f"a fit on {split.pool.dataset} has {counted(rows, 'row')}")


def _check_at_most(name: str, model: Model, parameter: str, limit: float, reason: str) -> None:
    if model.algorithm != ESTIMATOR and (largest := max(model.grid.get(parameter, [0]))) > limit:
        raise InputError(f"{name}.{parameter} is {largest:g}, but {reason}, so its limit is {limit:g}. Lower it.")


def _check_feature_sets(study: Study, pool: Pool) -> None:
    for name, feature_set in study.feature_sets.items():
        if missing := [feature for feature in names_in(feature_set) if feature not in pool.table.columns_of]:
            hint = (
                "It is for hairpins: use all, low-variance or a list"
                if isinstance(feature_set, str)
                else "Correct the list"
            )
            raise InputError(
                f"Feature set {name!r} needs {len(missing)} features that {pool.dataset} lacks, "
                f"such as {missing[0]!r}. {hint}."
            )


def _check_parts(pool: Pool) -> None:
    if pool.is_test is None:
        raise InputError(f"{pool.dataset} has no train and test parts. Name their column with --split-by.")
    if len(divided := np.intersect1d(pool.groups[pool.is_test], pool.groups[~pool.is_test])):
        raise InputError(
            f"Group {str(divided[0])!r} of {pool.dataset} has samples in both train and test. "
            "Put each group on one side, or leave out --group."
        )
    if pool.is_test.all() or not pool.is_test.any():
        raise InputError(f"The --split-by column of {pool.dataset} needs both train and test samples.")


def _check_classes(split: Partition) -> None:
    study, pool = split.study, split.pool
    for label, name in zip((False, True), pool.table.classes, strict=True):
        training, total = split.train[pool.labels[split.train] == label], np.count_nonzero(pool.labels == label)
        has = f"{pool.dataset} has {total:,} {'positive' if label else 'negative'} samples ({name!r})"
        # Parts that the user fixed may test one class alone; its metrics are then empty.
        if not len(training) or (split.turn.scheme != BY_COLUMN and label not in pool.labels[split.test]):
            remedy = {BY_COLUMN: "Change the parts", MONTE_CARLO: "Change --test-size"}.get(
                split.turn.scheme, "Lower --folds"
            )
            raise InputError(
                f"{has}, too few, or in too few groups, for a {split.turn.scheme} split to train and test on them. "
                f"{remedy}, or add samples."
            )
        if study.needs_inner_folds and (groups := len(np.unique(pool.group_codes[training]))) < study.inner_folds:
            unit = "of them" if groups == len(training) else "groups of them"
            remedy = f"Lower --inner-folds to {groups}" if groups > 1 else "Fix each model's parameters with --set"
            raise InputError(
                f"{has}, and a split trains on {groups} {unit}: too few for {study.inner_folds} inner folds. "
                f"{remedy}, or add samples."
            )
