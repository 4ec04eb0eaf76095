import pytest

from gpubench.rna import folding


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("GPUBENCH_CACHE", str(folder))
    return folder


@pytest.fixture
def folded(monkeypatch):
    """The calls that this process makes to ViennaRNA: `mfe` or `ensemble` for each."""
    calls = []
    fold, fold_ensemble = folding.fold, folding.fold_ensemble
    monkeypatch.setattr(folding, "fold", lambda *given: calls.append("mfe") or fold(*given))
    monkeypatch.setattr(folding, "fold_ensemble", lambda *given: calls.append("ensemble") or fold_ensemble(*given))
    return calls
