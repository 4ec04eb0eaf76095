"""Command-line options, made from the groups of keywords that the Python functions take."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from gpubench.api import keywords
from gpubench.api.keywords import Help

Command = Callable[..., None]


class LabelsFile:
    """In Python, the labels are an argument."""

    labels: Annotated[keywords.File, Help("A second file that holds the column of labels.", "FILE")]


HEADINGS: dict[type, str] = {
    keywords.ModelKeywords: "Models",
    keywords.MethodKeywords: "Method",
    keywords.FactorKeywords: "Further factors",
    keywords.LevelKeywords: "Which model",
    keywords.PartKeywords: "Reading a part",
    keywords.FileKeywords: "How to read",
    **dict.fromkeys((keywords.LabelKeywords, keywords.TruthKeywords, LabelsFile), "Labels"),
    **dict.fromkeys((keywords.DeviceKeywords, keywords.EngineKeywords, keywords.ClusterKeywords), "Where it runs"),
}
READING = (keywords.PartKeywords, keywords.FileKeywords)
DATA = (LabelsFile, keywords.LabelKeywords, *READING)
STUDY = (keywords.ModelKeywords, keywords.MethodKeywords, keywords.FactorKeywords, keywords.DeviceKeywords)
MACHINES = (keywords.EngineKeywords, keywords.ClusterKeywords)
PARSED_AS = {int: int, float: float, bool: bool, keywords.File: Path}  # or as text


def with_options(*groups: type) -> Callable[[Command], Command]:
    """Add each group's keywords to a command's options. Those given arrive in its `**options`."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            _option(name, *keyword, HEADINGS.get(group))
            for group in groups
            for name, keyword in keywords.keywords_of(group).items()
        ]
        unset = {parameter.name for parameter in shared}

        def call(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if value is not None or name not in unset})

        call.__name__, call.__doc__ = command.__name__, command.__doc__
        call.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
        return call

    return decorate


def _option(name: str, kind: Any, described: Help, heading: str | None) -> inspect.Parameter:
    placeholder = "|".join(get_args(kind)) if get_origin(kind) is Literal else described.placeholder
    option = typer.Option(metavar=placeholder, help=described.text, rich_help_panel=heading, show_default=False)
    parsed_as = list[str] if described.repeatable else PARSED_AS.get(kind, str)
    annotation = Annotated[parsed_as | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
