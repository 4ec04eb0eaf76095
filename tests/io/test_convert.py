"""The command, the settings behind it, and text that stays text."""

import inspect
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from gpubench._utils.errors import InputError
from gpubench._utils.spreadsheet import write_csv
from gpubench.cli import app
from gpubench.cli.options import DATA
from gpubench.io import Source
from gpubench.io.source import source_from


def convert(*arguments):
    return CliRunner().invoke(app, ["convert", *map(str, arguments)], catch_exceptions=False).output


def test_convert_writes_what_was_read(tmp_path):
    (tmp_path / "in.txt").write_text("tag;@s1;s2;sick\n=1+1;AA;--;no\n007;AB;BB;yes\n")
    said = convert(tmp_path / "in.txt", tmp_path / "out.csv", "--label", "sick", "--id", "tag")
    assert (tmp_path / "out.csv").read_text() == "sample,'@s1,s2\n'=1+1,0,\n007,1,2\n"
    assert said.startswith("Read in: 2 samples x 2 variants, 1 gap (25%).\n")


def test_convert_never_overwrites_its_input(tmp_path):
    (path := tmp_path / "in.csv").write_text("id;x\na;1,5\n")
    (tmp_path / "link.csv").symlink_to(path)
    for out in (path, tmp_path / "link.csv"):
        with pytest.raises(InputError, match="is an input"):
            convert(path, out)
    assert path.read_text() == "id;x\na;1,5\n"


def test_a_failed_conversion_leaves_the_old_output(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(InputError, match=r"absent\.bed does not exist"):
        convert(tmp_path / "absent.bed", tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "y", "carriers_of": "rs1"}, "both give the labels"),
        ({"labels": "y.csv"}, "--label"),
        ({"label": "y", "group": "Y"}, "a column each"),
        ({"region": "1:5-9", "chromosome": "2"}, "already names a chromosome"),
        ({"region": "1:9-5"}, "CHROMOSOME:START-END"),
        ({"dosages": True, "impute": "beagle"}, "Beagle imputes calls"),
        ({"impute": "mean"}, "impute: .*'ld' or 'beagle'"),
        ({"chromosom": "1"}, "chromosom: "),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        source_from(**settings)


def test_each_setting_is_an_option():
    options = {name for group in DATA for name in inspect.get_annotations(group)}
    assert options == set(Source.model_fields) - {"data", "min_call_rate"}


def test_the_settings_and_the_command_import_no_numerical_library():
    code = (
        "import sys, gpubench.cli.convert, gpubench.io.source; print({'numpy', 'pandas', 'pyarrow'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_write_csv_guards_text_and_leaves_numbers(tmp_path):
    frame = pd.DataFrame({"=a": ["=1", None], "mixed": ["-x", -2], "kind": pd.Categorical(["@b", "c"]), 7: [-1.5, 2]})
    write_csv(frame, tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_text() == "'=a,mixed,kind,7\n'=1,'-x,'@b,-1.5\n,-2,c,2.0\n"
