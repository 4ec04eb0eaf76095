"""The tutorial's commands, as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]


def test_it_goes_from_a_bed_file_to_calls_and_markers(tmp_path):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    script = "\n".join(
        [f'python() {{ "{sys.executable}" "$@"; }}', 'gpubench() { python -m gpubench "$@"; }', *commands]
    )
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    assert len(pd.read_csv(tmp_path / "calls.csv")) == 616
    assert pd.read_csv(tmp_path / "calls-metrics.csv")["balanced_accuracy"].item() > 0.95
    assert 6e6 < pd.read_csv(tmp_path / "study/importance.csv")["position"][0] < 16e6  # the mutation is at 8 to 14 Mb
