import pytest

from gpubench.io import Source, read, read_labelled


@pytest.fixture
def read_text(tmp_path):
    """Read a file with this text; with labels, if the settings name any."""

    def read_it(text, name="table.csv", encoding="utf-8", **settings):
        (tmp_path / name).write_bytes(text.encode(encoding))
        source = Source(data=tmp_path / name, **settings)
        return read_labelled(source) if source.label or source.carriers_of else read(source)

    return read_it
