import os
import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from gpubench.study.hardware import probe

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

EXPECTED_SKIPS = re.compile(r"no GPU|this machine has a GPU|(cuML|Dask-CUDA) is not installed|not in \.\./shared")
"""With STRICT_SKIPS set, as in CI, any other skip fails: a tool that went missing must not pass unseen."""


@cache
def no_gpu_because():
    hardware = probe(with_gpu=True)
    return None if hardware.gpu else hardware.no_gpu_because


@pytest.hookimpl(trylast=True)  # after -m has made its choice
def pytest_collection_modifyitems(config, items):
    """Someone who asks for the GPU tests must not be told that they passed when none ran."""
    asked = config.option.markexpr and items and all(item.get_closest_marker("gpu") for item in items)
    if asked and no_gpu_because():
        pytest.exit(f"The GPU tests cannot run: {no_gpu_because()}.", pytest.ExitCode.TESTS_FAILED)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and no_gpu_because():
        pytest.skip(f"no GPU: {no_gpu_because().split('.')[0]}")


def _failed_if_unexpected(report):
    if report.skipped and os.environ.get("STRICT_SKIPS") and not EXPECTED_SKIPS.search(reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"This skip was not expected. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_unexpected((yield))


@pytest.fixture(scope="session")
def public_data():
    """Public data sets whose licences keep them out of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
