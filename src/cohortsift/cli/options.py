"""The library's options as flags, so that each means the same in every command."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from cohortsift.options.option import Count, File, Files, Number, Option, Texts, Values, described

Command = Callable[..., None]
_TYPED: dict[Any, Any] = {Texts: list[str], Values: list[str], File: Path, Files: list[Path]}
_TYPED |= {Count: int, Number: float, bool: bool}
FIRST_STUDY = "A first study"


def with_options(*first: str, **sets: type) -> Callable[[Command], Command]:
    """Give a command the flags of each set. It receives, under the set's name, those given.

    The ``first`` ones open its help, under a heading of their own.
    """
    flagged = {
        name: {key: each for key, each in described(options).items() if each[1].panel}
        for name, options in sets.items()
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_sets(**given: Any) -> None:
            for name, options in flagged.items():
                values = {key: given.pop(key) for key in options}
                given[name] = {
                    key: False if options[key][1].off else value
                    for key, value in values.items()
                    if value is not None and value is not False and value != []
                }
            command(**given)

        parameters = []
        for name, own in inspect.signature(command).parameters.items():
            rest = dict(flagged.get(name, {}))
            leading = [(key, *rest.pop(key)) for key in first if key in rest]
            flags = [
                _flag(key, kind, replace(its, panel=FIRST_STUDY)) for key, kind, its in leading
            ]
            flags += [_flag(key, *each) for key, each in rest.items()]
            parameters += flags or [own.replace(kind=own.KEYWORD_ONLY)]
        with_sets.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_sets.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_sets

    return decorate


def _flag(name: str, kind: Any, option: Option) -> inspect.Parameter:
    flag = typer.Option(
        option.flag or f"--{name.replace('_', '-')}",
        metavar=option.metavar,
        help=option.off or option.help,
        rich_help_panel=option.panel,
    )
    typed = option.typed or _TYPED.get(kind, str)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if typed is bool else None,
        annotation=Annotated[typed if typed is bool else typed | None, flag],
    )
