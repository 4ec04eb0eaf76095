"""The benchmarks still run, their peers fit the same models, and their sampled times are scaled rightly."""

import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from gpubench import Results, Study, run
from gpubench.learners import LEARNERS_BY_TASK
from tests.support import classes_of, continuous, frame, genotypes, trait_of
from tests.test_gpu_script import ROOT, call

BENCHMARKS = ROOT / "benchmarks"
SCRIPTS = sorted(".".join(path.relative_to(BENCHMARKS).with_suffix("").parts) for path in BENCHMARKS.rglob("[a-z]*.py"))


@pytest.fixture(autouse=True)
def _scripts_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


@pytest.mark.parametrize("name", SCRIPTS)
def test_every_script_finds_what_it_imports(name):
    assert import_module(name).__doc__


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_study_file_is_valid_and_has_peers(path):
    algorithms = {model.algorithm for model in Study.from_file(path).models.values()}
    assert algorithms <= import_module("peers.roster").PEERS.keys()


def test_a_study_is_set_beside_its_peers_and_another_checkout(tmp_path):
    frame(*genotypes()).to_csv(tmp_path / "herd.csv", index=False)
    (study := tmp_path / "study.toml").write_text('data = "herd.csv"\nlabel = "status"\n[models]\nsvm-radial = {}')
    cuts = ["--repeats", 2, "--noise", "0,0.1", "--inner-folds", 2, "--device", "cpu"]
    status, said = call(sys.executable, BENCHMARKS / "studies.py", study, *cuts, "--before", ROOT)
    assert status == 0, said
    before, peer = (line.strip("| ").split(" | ") for line in said.splitlines() if line.startswith("| `svm-radial`"))
    assert before[-2] == before[-1]
    assert float(peer[-3]) == pytest.approx(float(peer[-2]), abs=0.03)
    assert peer[-1] == "2 + 2"


def test_the_host_benchmark_skips_the_solvers(tmp_path):
    frame(*genotypes()).to_csv(data := tmp_path / "herd.csv", index=False)
    study = ["--label", "status", "--preset", "noise", "--repeats", 1, "--noise", 0, "--inner-folds", 2, "--no-report"]
    command = ["run", data, *study, "--device", "cpu", "--out", tmp_path / "run"]
    status, said = call(sys.executable, BENCHMARKS / "host.py", tmp_path / "clock.txt", *command)
    assert status == 0, said
    assert len((tmp_path / "clock.txt").read_text().split()) == 3
    assert set(Results(tmp_path / "run").rows["balanced_accuracy"].dropna()) == {0.5}  # so no model learnt anything


@pytest.mark.parametrize("task", LEARNERS_BY_TASK)
def test_the_python_peers_are_as_accurate_as_gpubench(tmp_path, task):
    """On the same split, with the parameters that gpubench chose."""
    race, recipes, roster = (import_module(f"peers.{name}") for name in ("race", "recipes", "roster"))
    X, y = continuous(600)
    y = {"binary": y, "multiclass": classes_of(X), "regression": trait_of(X)}[task]
    peers = {
        name: [own for own in roster.PEERS.get(name, ()) if own.library == "sklearn"] for name in LEARNERS_BY_TASK[task]
    }
    models = {name: {"trees": 100} if name == "forest" else {} for name, own in peers.items() if own}
    settings = {"repeats": 1, "inner_folds": 2, "device": "cpu", "report": False, "quiet": True}
    sample = import_module("sampling").Sample(run(X, y, task=task, models=models, out=tmp_path, **settings).folder)
    for name in models:
        work = race.Work(sample, name)
        values, n_train, params = work.matrix(0)
        split, fit = recipes.Split("sklearn", task, values, n_train, recipes.as_candidates(params)), work.refit(0)
        for peer in peers[name]:
            labels = fit.y.astype(float if task == "regression" else int)
            *_, predicted = recipes.RECIPES[peer.recipe](split)(
                fit.train, labels, fit.test, recipes.as_candidates(fit.params)
            )
            ours, theirs = work.accuracies(0, predicted.astype(float))
            assert theirs == pytest.approx(ours, abs=0.08 if name in ("forest", "tree", "mlp") else 0.015), (name, peer)


class Clockwork:
    """A peer whose shared work takes 7 s, and whose forest takes 2 s and 0.1 s for each tree."""

    def share(self, *_):
        return 7.0

    def fit(self, fit, limit):
        return float(np.sum(2 + 0.1 * fit.params["trees"])), None


def test_shared_work_is_charged_once_for_each_matrix_and_a_forest_for_all_its_trees():
    race = import_module("peers.race")
    counts = {"matrix_count": 10, "fold_count": 1000, "refit_count": 100}
    work = SimpleNamespace(**counts, batch=SimpleNamespace(matrix=[0, 0]), matrix=lambda _: (), accuracies=lambda *_: 1)
    entrant, fit = race.Entrant(Clockwork(), work), race.Fit(None, None, None, {"trees": np.array([500, 500])})
    for trial in range(2):
        entrant.time(trial, fit, is_fold=True)
    entrant.time(0, fit._replace(params={"trees": np.array([500])}), is_fold=False)
    assert entrant.core_seconds == pytest.approx(10 * 7 + 1000 * 2 * 52 + 100 * 52)


@pytest.mark.parametrize("count", [1, 2, 7, 10, 72])
def test_the_sample_reaches_every_fit_and_starts_in_the_middle(count):
    order = import_module("peers.race").evenly_spread(count)
    assert (sorted(order), order[0]) == (list(range(count)), count // 2)


def test_figures_have_two_significant_digits():
    figure = import_module("harness").figure
    assert list(map(figure, (4421.0, 306.0, 9.96, 1.94, 0.0432, 0.0, 43200))) == [
        "4,400",
        "310",
        "10",
        "1.9",
        "0.043",
        "0.0",
        "43200",
    ]
