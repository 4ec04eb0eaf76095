"""Both presets on the CUDA build and real input, from the file to the report, cut down in size.

`scripts/test -m ptx -k preset -rP` prints each model's predictions beside the CPU's.
"""

import numpy as np
import pandas as pd
import pytest

import gpubench
from gpubench.learners import LEARNERS_BY_TASK
from gpubench.rna import read_fasta
from gpubench.study import hardware
from tests.cuda.emulated import emulated_cuda
from tests.support import BATCHED, LABELS_OF, genotypes, with_gaps

KEYS = ["dataset", "negatives", "feature_set", "noise", "repeat", "model", "sample"]


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu), pytest.param("ptx", marks=pytest.mark.ptx)])
def cuda(request, monkeypatch):
    if request.param == "ptx":
        device = emulated_cuda()
        monkeypatch.setattr("gpubench.solvers.backends.cuda.Cuda", lambda: device)
        monkeypatch.setattr(hardware, "count_gpus", lambda: (1, ""))
        monkeypatch.setattr(hardware, "_try_gpu", lambda: ("a PTX executor", device.free_bytes()))


def assert_predicts_as_the_cpu(folder, **study):
    found, expected = (
        gpubench.run(**study, device=device, report=device == "cuda", quiet=True, out=folder / device)
        for device in ("cuda", "cpu")
    )
    assert set(found.rows["device"]) == {"cuda"}
    assert set(found.rows["status"]) == {"ok"}
    assert "batched engine on " + found.info["hardware"]["gpu"] in (found.folder / "report.html").read_text("utf-8")
    both = found.predictions.merge(expected.predictions, on=KEYS, validate="1:1")
    both = both.assign(equal=both["predicted_x"] == both["predicted_y"], gap=abs(both["score_x"] - both["score_y"]))
    table = both.groupby("model", sort=False).agg(rows=("equal", "size"), equal=("equal", "sum"), gap=("gap", "max"))
    print(table.to_string())
    by_class = both.groupby(["model", "predicted_y"])["equal"].mean()
    assert by_class.drop("mlp", errors="ignore").min() > 0.97
    assert by_class.min() > 0.85
    assert both["predicted_y"].mean() > 0.05


def test_the_noise_preset_on_1000_genomes(cuda, public_data, tmp_path):
    data, target = public_data / "genotypes" / "1kg_chr15_66Mb.bed", "rs74597156"
    calls = gpubench.load(data)
    carriers, place = calls[target] != calls[target].mode()[0], calls.columns.get_loc(target)
    chosen = {
        "samples": np.concatenate([calls.index[carriers][:60], calls.index[~carriers][::10]]),
        "variants": calls.columns[place - 60 : place + 60],
    }
    for name, listed in chosen.items():
        pd.Series(listed).to_csv(tmp_path / name, index=False, header=False)
    smaller = {"noise": "0,0.1", "repeats": 1, "inner_folds": 2, "set": "forest.trees=16"}
    smaller |= {name: tmp_path / name for name in chosen}
    assert_predicts_as_the_cpu(tmp_path, data=data, carriers_of=target, preset="noise", **smaller)


def test_the_factorial_preset_on_real_hairpins(cuda, public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBENCH_CACHE", str(tmp_path))
    for name, file in (("human", "mirbase21_hsa.fa"), ("pseudo", "pseudo_8492.fa.gz")):
        sequences = read_fasta(public_data / "hairpins" / file).sequences[::20][:60]
        (tmp_path / f"{name}.fa").write_text("".join(f">{name}{n}\n{own}\n" for n, own in enumerate(sequences)))
    sets = {"positives": [tmp_path / "human.fa"], "negatives": [tmp_path / "pseudo.fa", "rowshuf"]}
    smaller = {"repeats": 1, "shuffles": 3, "set": ["forest.trees=16", "mlp.steps=20"], "predictions": True}
    assert_predicts_as_the_cpu(tmp_path, preset="factorial", **sets, **smaller)


@pytest.mark.parametrize("task", LABELS_OF)
def test_many_classes_and_a_trait(cuda, tmp_path, task):
    calls = with_gaps(values := genotypes(150, 30)[0], 0.01)
    models = {
        name: {"forest": {"trees": 8}, "mlp": {"steps": 5}}.get(name, {})
        for name in LEARNERS_BY_TASK[task]
        if name in BATCHED
    }
    study = {
        "models": models,
        "noise": 0.1,
        "repeats": 1,
        "inner_folds": 2,
        "min_call_rate": 0.8,
        "report": False,
        "quiet": True,
    }
    found, expected = (
        gpubench.run(calls, LABELS_OF[task](values), **study, task=task, device=device, out=tmp_path / device)
        for device in ("cuda", "cpu")
    )
    assert (set(found.rows["device"]), set(found.rows["status"])) == ({"cuda"}, {"ok"})
    np.testing.assert_allclose(found.rows[found.metric], expected.rows[found.metric], atol=0.03)
