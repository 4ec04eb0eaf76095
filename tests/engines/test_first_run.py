"""The run that compiles a solver gives the same bits as the runs that find it in the cache."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
from tests.support import genotypes, problem, solve
print(solve("lasso", problem("lasso", *genotypes())).values.tolist())
"""


def test_the_lasso_rounds_alike_when_new_and_when_cached(tmp_path):
    where = {"cwd": Path(__file__).parents[2], "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    first, later = (subprocess.check_output([sys.executable, "-c", SCRIPT], **where) for _ in range(2))
    assert any(tmp_path.rglob("*lasso*.nbc"))
    assert first == later
