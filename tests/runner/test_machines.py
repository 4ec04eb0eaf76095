"""Choosing engines, `doctor` and `time`."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from gpubench import InputError, Study
from gpubench._utils.terminal import Terminal
from gpubench._utils.threads import using_threads
from gpubench.data.loading import InMemory, read_inputs
from gpubench.engines import Placement, open_engine
from gpubench.learners import LEARNERS
from gpubench.runner.in_process import InProcess
from gpubench.runner.plan import Plan
from gpubench.solvers.stack import Shape
from gpubench.study.hardware import Hardware, count_gpus, place
from gpubench.timing import sampling
from tests.support import BATCHED, batch_of, continuous, genotypes, problem

LAPTOP = Hardware("x86_64", 8, 16 * 10**9, None, 0, "there is none", has_cuml=False)
WORKSTATION = replace(LAPTOP, gpu="H100", gpu_bytes=80 * 10**9, has_cuml=True)
HERD, BIOBANK = Shape(3116, 2181, 1512, True), Shape(400_000, 280_000, 1500, True)
no_gpu = pytest.mark.skipif(count_gpus()[0] > 0, reason="this machine has a GPU")


def placed(hardware, shape, **settings):
    study = Study(**settings)
    return {name: str(place(study, name, shape, hardware)) for name in study.models}


def test_auto_is_batched_where_it_fits_and_fit_by_fit_where_not():
    assert set(placed(WORKSTATION, HERD).values()) == {"batched on cuda"}
    assert set(placed(WORKSTATION, HERD, device="cpu").values()) == {"batched on cpu"}
    two = {"models": "lasso,svm-radial"}
    assert set(placed(LAPTOP, BIOBANK, **two).values()) == {"batched on cpu"}  # with no stored kernel
    wide = BIOBANK._replace(n_features=22_000)
    assert placed(WORKSTATION, wide, **two) == {"lasso": "batched on cuda", "svm-radial": "cuml on cuda"}
    assert placed(LAPTOP, wide, **two) == {"lasso": "batched on cpu", "svm-radial": "sklearn on cpu"}
    with pytest.raises(InputError, match=r"svm-radial needs .* GB on the batched engine"):
        placed(LAPTOP, wide, engine="batched", **two)


def test_under_cuml_the_models_that_it_lacks_run_batched():
    found = placed(WORKSTATION, HERD, engine="cuml", models=BATCHED)
    assert {name for name, where in found.items() if where == "batched on cuda"} == {"gblup", "mlp", "one-class"}
    assert set(found.values()) == {"batched on cuda", "cuml on cuda"}


def plan_on(hardware, **settings):
    study = Study(**settings)
    return Plan(study, read_inputs(study, InMemory(*genotypes()), Terminal(quiet=True)).pools, hardware)


def test_fits_count_a_shared_tuning_once():
    plan = plan_on(LAPTOP, models="lasso,tree", remedies="none,class-weights,threshold,clean", repeats=1)
    assert plan.fits(plan.cells()).sum() == (2 * 10 * 30 + 4) + (10 + 4)


def test_jobs_shrink_for_more_gpus_before_they_are_split_by_model():
    plan = plan_on(WORKSTATION, preset="noise")
    assert [len(job) for job in plan.jobs(plan.cells(), workers=1)] == [500]
    for workers, count, models in ((2, 2, 5), (8, 10, 5), (16, 50, 1)):
        jobs = list(plan.jobs(plan.cells(), workers))
        assert (len(jobs), len(set(plan.axes(jobs[0]).model))) == (count, models)
        assert sorted(cell for job in jobs for cell in job) == sorted(plan.cells())


def test_preparing_ahead_for_a_gpu_gives_the_same_units():
    plans = [plan_on(hardware, models="knn", repeats=150, device="cpu") for hardware in (LAPTOP, WORKSTATION)]
    plain, ahead = (
        [unit.drop_columns("seconds") for unit in InProcess(False).units(plan, plan.jobs(plan.cells(), 1))]
        for plan in plans
    )
    assert len(plain) > 2
    assert plain == ahead


@no_gpu
@pytest.mark.parametrize("option", ["--device=cuda", "--engine=cuml"])
def test_asking_for_a_gpu_that_is_not_there(cli, table, option):
    status, _, err = cli("run", table, "--label", "status", option)
    assert status == 2
    assert "CUDA cannot be used" in err
    assert "cuda13" in err or "nvidia-smi" in err


@no_gpu
def test_doctor(cli):
    status, out, _ = cli("doctor")
    assert status == 0
    for line in ("ok batched on cpu", "ok sklearn on cpu", "no batched on cuda", "no cuml on cuda"):
        assert line in out


@pytest.mark.parametrize("budget", [[], ["--budget", "0.001"]], ids=["whole", "sampled"])
def test_time_sets_engines_side_by_side(cli, table, budget):
    options = "--label status --models svm-linear --noise 0,0.2 --repeats 2 --inner-folds 3 --threads 1 --out out"
    options += " --device cpu --runs 1" + " --no-report" * bool(budget)
    status, out, _ = cli("time", table, *options.split(), *budget)
    timings = pd.read_csv("out/timings.csv").fillna({"noise": -1}).set_index(["engine", "noise"])
    assert status == 0
    assert timings["fits"].tolist() == [44, 44, 88] * 2
    assert (timings["cold_seconds"] >= timings["warm_seconds"]).all()
    ratios = timings["warm_seconds"]["sklearn"] / timings["warm_seconds"]["batched"]
    assert timings["speedup"]["batched"].tolist() == pytest.approx(ratios.tolist())
    assert timings["agreement"].min() > (0.8 if budget else 0.97)
    assert (timings["estimate"] == bool(budget)).all()
    assert ("estimate" in out) == bool(budget)


def test_folds_left_out_are_charged_at_the_rate_of_those_timed(monkeypatch):
    clock = iter([0.0, 3.0])
    monkeypatch.setattr(sampling, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    folds = [problem("knn", *continuous(), test_rows=0) for _ in range(10)]
    with using_threads(1):
        sampled = sampling.Sampled(open_engine(Placement("sklearn", "cpu"), LEARNERS["knn"]), seconds=1)
        assert len(sampled.solve(batch_of(folds)).scores) == 10
    assert sampled.seconds_spared == 27
