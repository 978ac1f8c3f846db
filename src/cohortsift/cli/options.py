"""The settings as flags, so that each means the same in every command."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from cohortsift.settings import COMMON, COMPARE, READING, Option

Data = Annotated[Path | None, typer.Argument(metavar="DATA", help="The cohort's file.")]
Reading = Annotated[dict[str, Any], READING]
#: For the commands on wording, which seldom meet a stop, and have many flags of their own.
FOR_WORDING = READING | {"as_is": replace(READING["as_is"], panel=READING["encoding"].panel)}


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --help-all, and the flags that its parameters ask for.

    One that is annotated with a set of options, as ``Reading`` is, receives those that were given.
    One that has only a type is the setting of its name.
    """
    sets: dict[str, dict[str, Option]] = {}
    parameters = []
    for name, own in signature(command).parameters.items():
        if get_origin(own.annotation) is not Annotated:
            parameters.append(_flag(name, replace(COMPARE[name], panel=COMMON), own.annotation))
        elif isinstance(options := own.annotation.__metadata__[0], Mapping):
            # A later option takes a flag over, as compare's methods does --method.
            names = {option.flag: key for key, option in options.items() if option.flag}
            sets[name] = {key: options[key] for key in options if key in names.values()}
            parameters += [_flag(key, option) for key, option in sets[name].items()]
        else:
            parameters.append(own.replace(kind=own.KEYWORD_ONLY))
    parameters.append(_HELP_ALL)

    @functools.wraps(command)
    def with_sets(help_all: bool, **given: Any) -> None:
        for name, options in sets.items():
            values = {key: given.pop(key) for key in options}
            given[name] = {
                key: not options[key].default if value is True else value
                for key, value in values.items()
                if value is not None and value is not False and value != []
            }
        command(**given)

    with_sets.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_sets.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_sets


def _flag(name: str, option: Option, typed: Any = None) -> Parameter:
    value: Any = option.value_type
    if typed is None:
        typed = bool if value is bool else (list[value] if option.is_repeatable else value) | None
    flag = typer.Option(
        option.flag,
        metavar=option.metavar,
        help=option.help,
        rich_help_panel=option.panel,
        hidden=option.panel != COMMON,
    )
    default = False if value is bool else None
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, flag]
    )


def _show_all(context: typer.Context, asked: bool) -> None:
    if asked:
        for each in context.command.params:
            each.hidden = False  # type: ignore[attr-defined]
        typer.echo(context.get_help())
        raise typer.Exit


_HELP_ALL = Parameter(
    "help_all",
    Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[
        bool,
        typer.Option("--help-all", help="Show every option.", callback=_show_all, is_eager=True),
    ],
)
