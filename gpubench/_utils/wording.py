"""Phrases that messages and notes share."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted so that stray characters show."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:most])
    return (shown or "none") + (f" and {len(names) - most:,} more" if len(names) > most else "")


def choices(wanted: str, names: Iterable[str]) -> str:
    """What to offer for a name that is not there."""
    names = [str(name) for name in names]
    return suggestion(wanted, names, 0.8) or (f"Choose from {listed(names, most=8)}." if names else "It has none.")


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """For a setting's value that is none of those allowed."""
    allowed = list(known)
    parts = f"there is no {kind} {name!r}.", suggestion(str(name), allowed, 0.6), f"Choose from {', '.join(allowed)}"
    return " ".join(filter(None, parts))


def suggestion(wanted: str, names: list[str], likeness: float) -> str:
    close = get_close_matches(wanted, names[:20_000], n=1, cutoff=likeness)
    return f"Did you mean {close[0]!r}?" if close else ""
