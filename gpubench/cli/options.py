"""Groups of options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def with_options(*groups: type) -> Callable[[Command], Command]:
    """Add each group's annotated attributes to a command's options. Those given arrive in its `**options`."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for group in groups
            for name, annotation in inspect.get_annotations(group).items()
        ]
        unset = {parameter.name for parameter in shared}

        def call(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if value is not None or name not in unset})

        call.__name__, call.__doc__ = command.__name__, command.__doc__
        call.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
        return call

    return decorate
