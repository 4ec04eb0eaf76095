import pandas as pd
import pytest
import RNA
from typer.testing import CliRunner

from gpubench._utils.errors import InputError
from gpubench.cli import app
from gpubench.rna import FEATURES, cheapest, dearest

FASTA = ">007\nGGGGAAAACCCC\n>=cmd\nAAAAAA\n>copy\nggggaaaacccc\n"


@pytest.fixture
def fasta(tmp_path):
    path = tmp_path / "in.fa"
    path.write_text(FASTA)
    return path


def features(*arguments):
    return CliRunner().invoke(app, ["features", *map(str, arguments)], catch_exceptions=False)


def test_the_table_has_names_as_text_and_gaps_empty(fasta, tmp_path):
    result = features(fasta, tmp_path / "out.csv", "--features", "mfe, gc_skew")
    energy = round(RNA.fold("GGGGAAAACCCC")[1], 2)
    assert (tmp_path / "out.csv").read_text() == f"sample,mfe,gc_skew\n007,{energy},0.0\n'=cmd,0.0,\n"
    assert "2 x 2" in result.stdout
    assert "left out: 1." in result.stdout


@pytest.mark.parametrize(
    ("options", "columns"),
    [([], FEATURES), (["--features", "slow"], dearest()), (["--features", "fast,length,mfe"], [*cheapest(), "mfe"])],
)
def test_sets_and_names_choose_the_columns(fasta, tmp_path, options, columns):
    features(fasta, tmp_path / "out.csv", *options)
    assert list(pd.read_csv(tmp_path / "out.csv")) == ["sample", *columns]


@pytest.mark.parametrize(("options", "shuffles"), [([], 100), (["--shuffles", 7], 7)])
def test_the_number_of_shuffles(fasta, tmp_path, folded, options, shuffles):
    features(fasta, tmp_path / "out.csv", "--features", "p_mfe", *options)
    assert len(folded) == 2 * (1 + shuffles)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("in.fa", "is an input"),
        ("link.csv", "is an input"),
        ("other.fasta", "ends in .csv"),
        ("in.fa/out.csv", "cannot be written"),
        (".", "ends in .csv"),
    ],
)
def test_a_bad_destination_is_refused_before_any_folding(fasta, tmp_path, folded, out, message):
    (tmp_path / "link.csv").hardlink_to(fasta)
    with pytest.raises(InputError, match=message):
        features(fasta, tmp_path / out)
    assert fasta.read_text() == FASTA
    assert folded == []


@pytest.mark.parametrize(("device", "message"), [("gpu", "auto, cpu or cuda"), ("cuda", "no card. Or run on the CPU")])
def test_a_device_that_cannot_be_used_is_refused(fasta, tmp_path, monkeypatch, device, message):
    monkeypatch.setattr("gpubench.study.hardware.count_gpus", lambda: (0, "no card"))
    with pytest.raises(InputError, match=message):
        features(fasta, tmp_path / "out.csv", "--device", device)


def test_list_names_every_feature():
    assert tuple(features("--list").stdout.split()) == FEATURES
