"""The command line. Commands import their work when they run, so that --help is quick."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from cohortsift import __version__, checks
from cohortsift.cli.console import show_check, show_error, show_warning, write_utf_8
from cohortsift.cli.options import with_flags
from cohortsift.errors import InputError
from cohortsift.importing import collect_rarely

#: Each is a function, in a module of its own name unless it runs a study.
COMMANDS = (
    *("app", "demo", "inspect", "select", "compare", "validate", "predict", "report"),
    *("ask", "wording", "finetune"),
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cohortsift {__version__}")
        raise typer.Exit


def _with_bare_flags(base: Any) -> Any:
    """Some versions of Typer show <bool> after a flag, as if it took a value."""

    class BareFlags(base):
        def get_params(self, ctx: Any) -> Any:
            parameters = super().get_params(ctx)
            for each in parameters:
                if getattr(each, "is_flag", False):
                    each.metavar = ""
            return parameters

    return BareFlags


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    # Tracebacks stay plain: the pretty ones can print variables, and so patients' data.
    app = typer.Typer(
        cls=_with_bare_flags(TyperGroup),
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )

    @app.callback()
    def cohortsift(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Pick the few variables that predict an outcome, and say honestly how well they do."""

    for name in commands:
        module = "studies" if name in ("select", "compare") else name
        function = getattr(import_module(f"cohortsift.cli.{module}"), name)
        app.command(cls=_with_bare_flags(TyperCommand))(with_flags(function))
    return app


def _as_a_shell_would(argument: str) -> str:
    """Windows leaves single quotes and ~ to the program, where other shells deal with them."""
    if len(argument) > 2 and argument[0] == argument[-1] == "'":
        return argument[1:-1]
    return os.path.expanduser(argument) if argument[:2] in ("~/", "~\\") else argument  # noqa: PTH111


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 when the input or the options are at fault, 1 otherwise."""
    write_utf_8()
    if arguments is None:
        collect_rarely()
        atexit.register(gc.freeze)  # Or every object would be searched at the end.
        # Or pydantic searches every installed package for some, and shows them what it checks.
        os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
        if {*sys.argv[1:2]} & {"demo", "select", "compare"}:
            # A study gives BLAS one thread. Its others would spin while the libraries load.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Left to fetch them itself, Typer on Windows turns --exclude "pain*" into files' names.
        arguments = (
            [*map(_as_a_shell_would, sys.argv[1:])] if sys.platform == "win32" else sys.argv[1:]
        )
    with warnings.catch_warnings(), checks.collecting(cache(show_check)):
        show_once = cache(show_warning)
        warnings.showwarning = lambda message, *_, **__: show_once(str(message))
        try:
            named = [name for name in arguments[:1] if name in COMMANDS]
            build_app(named or COMMANDS)(arguments, prog_name="cohortsift")
        except InputError as error:
            show_error(str(error))
            sys.exit(2)
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            show_error(
                f"{error.strerror or error}{where}. Mend that, and run the same command again."
            )
            sys.exit(1)
