"""Windows, imitated: its code page, and its shells, which leave patterns and quotes alone."""

import io
import sys

import pytest
import typer

from cohortsift import cli


@pytest.fixture
def typed(monkeypatch):
    """Run what a user typed at a Windows prompt, with the output redirected under cp1252."""

    def run(*arguments):
        output = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            patch.setattr(sys, "argv", ["cohortsift", *arguments])
            patch.setattr(sys, "stdout", output)
            cli.main()
        assert stopped.value.code == 0
        return output.buffer.getvalue().decode("utf-8")

    return run


def test_redirected_output_keeps_what_its_code_page_lacks(typed, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a→b,café,β\n1.5,2,3\n2.5,1,4\n", encoding="utf-8")
    shown = typed("inspect", str(path))
    assert "a→b" in shown
    assert "café" in shown
    assert "β" in shown


@pytest.mark.parametrize("pattern", ["pain*", "'pain*'"])
def test_a_pattern_reaches_the_command_as_typed(monkeypatch, pattern):
    given = []
    # Typer expands patterns on Windows exactly when it is handed no arguments.
    monkeypatch.setattr(typer.Typer, "__call__", lambda _, arguments, **__: given.append(arguments))
    monkeypatch.setattr(sys, "argv", ["cohortsift", "select", "--exclude", pattern])
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        cli.main()
    assert given == [["select", "--exclude", "pain*"]]


@pytest.mark.parametrize("name", ["", *cli.COMMANDS])
def test_help_gives_a_flag_no_value(typed, name):
    shown = typed(*name.split(), "--help")
    assert "--help" in shown
    assert "bool" not in shown.lower()
