"""Refusing a study that its data cannot support, before any fit."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpubench._utils.errors import InputError
from gpubench._utils.threads import blocks
from gpubench._utils.wording import counted
from gpubench.data.feature_sets import feature_count, names_in
from gpubench.data.pool import Pool
from gpubench.resampling.splits import SplitIds, Splits, draw_splits, task_of
from gpubench.study import BY_COLUMN, EXTERNAL, MONTE_CARLO, Study, folds_of

MOST_CELLS = 10**8
SMALL_GROUP = 0.05  # of a class
SAMPLES_CHECKED_AT_ONCE = 2**22  # summed over splits


def check_study(study: Study, pools: Sequence[Pool]) -> None:
    splits = sum(repeats * folds_of(scheme) for scheme, repeats in study.repeats_by_scheme.items())
    levels = (pools, study.feature_sets, study.noise, study.remedies, study.models)
    if (cells := splits * math.prod(map(len, levels))) > MOST_CELLS:
        raise InputError(f"The study has {cells:,} cells, and the limit is {MOST_CELLS:,}. Lower --repeats or --folds.")
    for pool in pools:
        _check_pool(study, pool)
    # A forest may ask for more features than some feature sets have, and then takes them all, but not than any has.
    features = max(feature_count(own, pool.table) for own in study.feature_sets.values() for pool in pools)
    for name in study.models:
        _check_limits(study, name, "most_for_features", features, f"there are {counted(features, 'feature')}")


def _check_pool(study: Study, pool: Pool) -> None:
    _check_feature_sets(study, pool)
    if BY_COLUMN in study.schemes:
        _check_parts(pool)
    task = task_of(study, pool)
    for name, size in zip(pool.classes, np.bincount(task.strata(pool.labels), minlength=task.n_strata), strict=False):
        if not size:
            raise InputError(
                f"{pool.dataset} has no {name!r} samples left after quality control. "
                "Check the labels, or lower --min-call-rate."
            )
    most = _repeats_to_check(study, pool)
    ids = SplitIds.of({own: min(count, most) for own, count in study.repeats_by_scheme.items() if own != EXTERNAL})
    for block in blocks(len(ids.repeat), -(-SAMPLES_CHECKED_AT_ONCE // len(pool.samples))):
        splits = draw_splits(study, [pool], np.zeros(block.stop - block.start, np.intp), ids.take(block))
        for stratum in np.argsort(np.bincount(task.strata(pool.labels)), kind="stable").tolist():  # the rarest first
            _check_class(replace(splits, pools=[pool]), stratum)
        for name, model in study.models.items():
            rows = int(splits.n_train.min())
            rows -= -(-rows // study.inner_folds) if model.candidate_count > 1 else 0
            _check_limits(study, name, "most_for_rows", rows, f"a fit on {pool.dataset} has {counted(rows, 'row')}")


def _repeats_to_check(study: Study, pool: Pool) -> int:
    """Without groups, all repeats have as many of each class. With small ones they barely differ."""
    if pool.group_codes.max() + 1 == len(pool.labels):
        return 1
    strata = task_of(study, pool).strata(pool.labels)
    by_class = (np.bincount(pool.group_codes[strata == own]) for own in np.unique(strata))
    return 100 if all(sizes.max() <= SMALL_GROUP * sizes.sum() for sizes in by_class) else study.repeats


def _check_limits(study: Study, name: str, limit_of: str, size: int, reason: str) -> None:
    model = study.models[name]
    for parameter in model.learner.parameters:
        limit, largest = getattr(parameter, limit_of), max(model.grid.get(parameter.name, [0]))
        if limit and largest > limit(size):
            raise InputError(
                f"{name}.{parameter.name} is {largest:g}, but {reason}, so its limit is {limit(size):g}. Lower it."
            )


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


def _check_class(splits: Splits, stratum: int) -> None:
    study, (pool,), schemes = splits.study, splits.pools, splits.ids.scheme
    is_own = splits.task.strata(splits.y) == stratum
    training, total = is_own & splits.is_training(), np.count_nonzero(splits.task.strata(pool.labels) == stratum)
    has, otherwise = f"{pool.dataset} has {counted(int(total), 'sample')}", "or add samples."
    if len(pool.classes) == 2:
        has = f"{pool.dataset} has {total:,} {('negative', 'positive')[stratum]} samples ({pool.classes[stratum]!r})"
    elif pool.classes:
        has += f" of the class {pool.classes[stratum]!r}"
        otherwise = "merge the class with another, or leave it out with --unlabelled."
    is_too_rare = len(pool.classes) > 2 and total < 2 * study.inner_folds
    if pool.families and pool.families.groups and not is_too_rare:
        otherwise = (
            f"add unrelated samples, or use --relatives ignore to judge predictions for relatives of these. "
            f"{pool.families.samples:,} samples are in {counted(pool.families.groups, 'group')} of copies or relatives."
        )
    # Parts that the user fixed may test one class alone; its metrics are then empty.
    untested = (schemes != BY_COLUMN) & ~(is_own & ~training).any(axis=1)
    for scheme in schemes[~training.any(axis=1) | untested].tolist():
        remedy = {BY_COLUMN: "Change the parts", MONTE_CARLO: "Change --test-size"}.get(scheme, "Lower --folds")
        raise InputError(
            f"{has}, too few, or in too few groups, for a {scheme} split to train and test on them. "
            f"{remedy}, {otherwise}"
        )
    if not study.needs_inner_folds:
        return
    has_group = np.zeros((len(training), len(pool.samples) + 1), bool)
    np.put_along_axis(has_group, np.where(training, pool.group_codes[splits.index], -1), True, axis=1)
    worst = (by_split := has_group[:, :-1].sum(axis=1)).argmin()
    if (groups := by_split[worst]) < study.inner_folds:
        unit = "of them" if groups == training[worst].sum() else "groups of them"
        remedy = f"Lower --inner-folds to {groups}" if groups > 1 else "Fix each model's parameters with --set"
        raise InputError(
            f"{has}, and a split trains on {groups} {unit}: too few for {study.inner_folds} inner folds. "
            f"{remedy}, {otherwise}"
        )
