"""Every input format, read into one `Dataset`. Names load on first use, so that importing `Source` stays cheap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpubench.io.formats.stored import save
    from gpubench.io.frames import load
    from gpubench.io.reading import read, read_labelled
    from gpubench.io.source import Source
    from gpubench.io.summary import describe

__all__ = ["Source", "describe", "load", "read", "read_labelled", "save"]

_HOMES = {
    "Source": "gpubench.io.source",
    "describe": "gpubench.io.summary",
    "load": "gpubench.io.frames",
    "read": "gpubench.io.reading",
    "read_labelled": "gpubench.io.reading",
    "save": "gpubench.io.formats.stored",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
