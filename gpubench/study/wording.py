"""Messages about settings: what arrived, and what is allowed."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    choices = list(known)
    close = get_close_matches(str(name), choices, n=1)
    return f"there is no {kind} {name!r}. " + (f"Did you mean {close[0]!r}? " if close else "") + _choose(choices)


def _choose(choices: list[str]) -> str:
    return f"Choose from {', '.join(choices)}"


def faults(error: ValidationError, keys: Iterable[str]) -> str:
    """One message for all that is wrong."""
    lines = []
    for fault in error.errors():
        place = ".".join(part for part in fault["loc"] if isinstance(part, str) and "[" not in part)
        if fault["type"] == "extra_forbidden":
            lines.append(unknown("setting", place, sorted(keys)))
        elif fault["type"] == "value_error":
            lines.append(f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, "))
        else:
            lines.append(f"{place}: {fault['msg'].replace('Input should', 'should', 1)}, but is {fault['input']!r}")
    return "\n".join(f"{line}." for line in dict.fromkeys(lines))
