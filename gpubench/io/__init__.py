"""Every input format, read into one `Dataset`. Names load on first use, so that importing `Source` stays cheap."""

from typing import TYPE_CHECKING

from gpubench._utils.lazy import lazy_names

if TYPE_CHECKING:
    from gpubench.io.formats.stored import save
    from gpubench.io.reading import read, read_labelled
    from gpubench.io.source import Source
    from gpubench.io.summary import describe

__all__ = ["Source", "describe", "read", "read_labelled", "save"]

__getattr__ = lazy_names(
    __name__,
    Source="source",
    describe="summary",
    read="reading",
    read_labelled="reading",
    save="formats.stored",
)
