from pathlib import Path

import pytest
from hypothesis import settings

from gpubench.runner.hardware import count_gpus

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (found := count_gpus())[0]:
        pytest.skip(f"no GPU: {found[1].split('.')[0]}")


@pytest.fixture(scope="session")
def public_data():
    """Public data sets whose licences keep them out of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
