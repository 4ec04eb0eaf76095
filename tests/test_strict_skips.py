"""CI fails on a skip that it does not expect."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("test", "passes"),
    [
        ("def test(): pytest.skip('cuML is not installed')", True),
        ("def test(): pytest.skip('Beagle is not installed')", False),
        ("pytest.importorskip('no_such_module')", False),
    ],
)
def test_only_expected_skips_pass(tmp_path, test, passes):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_it.py").write_text(f"import pytest\n{test}\ndef test_another(): assert 1\n")
    environment = os.environ | {"STRICT_SKIPS": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode == 0, b"This skip was not expected" not in done.stdout) == (passes, passes)
