"""The same study at another commit."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import tomli_w
from harness import HERE, checkout_environment, print_table

SETTINGS = "import gpubench; print(*gpubench.Study.model_fields)"


class Baseline:
    def __init__(self, commit, study, scratch):
        """`commit` may also be a folder that holds a checkout."""
        self.name, self.study_file = Path(commit).name, scratch / "before.toml"
        self.checkout = Path(commit).absolute() if Path(commit).is_dir() else _unpacked(commit, scratch / "before")
        asked = [sys.executable, "-P", "-c", SETTINGS]
        known = subprocess.check_output(asked, env=checkout_environment(self.checkout), text=True).split()
        plain = study.to_plain()
        for name, model in study.models.items():
            plain["models"][name] |= _grid_in_full(model)
        self.study_file.write_text(tomli_w.dumps({key: _bare(value) for key, value in plain.items() if key in known}))

    def print_comparison(self, ours, theirs):
        """Of two `Timed` runs."""
        same = _candidate_counts(ours.folder).eq(_candidate_counts(theirs.folder))
        if not same.all():
            raise SystemExit(f"The grids differ at {self.name}: fix that of {same.idxmin()} with --set.")
        parts = {f"`{name}`": (own, theirs.by_model[name]) for name, own in ours.by_model.items()}
        parts["**whole command**"] = ours.cost.seconds, theirs.cost.seconds
        parts["its CPU time"] = ours.cost.cpu_seconds, theirs.cost.cpu_seconds
        accuracies = [{f"`{name}`": f"{own:.3f}" for name, own in run.accuracy.items()} for run in (ours, theirs)]
        rows = (
            [name, now, before, before / now, *(own.get(name, "") for own in accuracies)]
            for name, (now, before) in parts.items()
        )
        headings = ["model", "now, s", f"{self.name}, s", "ratio", "accuracy now", "before"]
        print_table(f"Beside {self.name}, on the same grids. Accuracy is the mean of all results.", headings, rows)


def _unpacked(commit, folder):
    archive = subprocess.run(["git", "archive", commit, "gpubench"], cwd=HERE.parent, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"{commit} is neither a folder nor a commit.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _bare(value):
    """A setting that now takes several levels may once have taken only one."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _grid_in_full(model):
    """Today's defaults are written out where a study file can name them, since the other commit's may differ."""
    nameable = {parameter.name for parameter in model.learner.parameters}
    return {name: list(values) for name, values in model.learner.grid(model.grid).items() if name in nameable}


def _candidate_counts(run):
    """For each tuned model, over all its cells."""
    tuning = pd.read_parquet(run / "tuning.parquet")
    return tuning.groupby("model", observed=True).size()
