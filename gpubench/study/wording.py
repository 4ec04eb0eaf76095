"""Messages about settings: what arrived, and what is allowed."""

from collections.abc import Iterable

from pydantic import ValidationError

from gpubench.io.wording import suggestion


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    choices = list(known)
    parts = f"there is no {kind} {name!r}.", suggestion(str(name), choices, 0.6), f"Choose from {', '.join(choices)}"
    return " ".join(filter(None, parts))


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
