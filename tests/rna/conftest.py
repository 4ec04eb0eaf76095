import pytest

from gpubench.rna import folding


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("GPUBENCH_CACHE", str(folder))
    return folder


@pytest.fixture
def folded(monkeypatch):
    """The folds that this process makes: `mfe` or `ensemble` for each."""
    calls = []
    fold_variants, fold_ensemble = folding.fold_variants, folding.fold_ensemble

    def counted(*given):
        folds = fold_variants(*given)
        calls.extend(["mfe"] * len(folds))
        return folds

    monkeypatch.setattr(folding, "fold_variants", counted)
    monkeypatch.setattr(folding, "fold_ensemble", lambda *given: calls.append("ensemble") or fold_ensemble(*given))
    return calls
