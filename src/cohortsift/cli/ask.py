"""``cohortsift ask``: what a language model expects of each variable, for ``--expected``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cohortsift.cli.console import say
from cohortsift.cli.options import FOR_WORDING, Data
from cohortsift.errors import InputError, counted, listing
from cohortsift.settings import (
    SELECT,
    Question,
    Settings,
    naming_keys,
    options_of,
    read_study,
)


def ask(
    data: Data = None,
    *,
    options: Annotated[
        dict[str, Any], options_of(Question) | FOR_WORDING | {"study": SELECT["study"]}
    ],
    population: Annotated[str, typer.Option(metavar="TEXT", help="Who was studied, in words.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV file to write, or to complete.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="A server: http://localhost:11434/v1."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model. Any key is OPENAI_API_KEY.")
    ] = None,
    write_prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a chat: save what would be sent.")
    ] = None,
    reply: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a chat: read its replies.")
    ] = None,
) -> None:
    """Ask a language model, from the codebook alone, what to expect of each variable."""
    if not (write_prompt or reply or url) or (reply and (write_prompt or url)):
        raise InputError(
            "Say how to reach a model, in one way: --url with --model for a server, or "
            "--write-prompt and then --reply for a chat window."
        )
    if not write_prompt and (out is None or (url and not model)):
        raise InputError("Name the model with --model." if out else "Name a file with --out.")
    from cohortsift.asking.interview import Interview
    from cohortsift.asking.server import Server
    from cohortsift.cli.progress import ShownProgress
    from cohortsift.readers.writing import refuse_overwriting

    refuse_overwriting([out, write_prompt], filter(None, [reply, options.get("study")]))
    study = options.pop("study", None)
    given = (read_study(study) if study else {}) | options | ({"data": data} if data else {})
    server = Server(url, model) if url and model and not write_prompt else None
    with naming_keys(study, options):
        settings = Settings.of(**{k: v for k, v in given.items() if k not in ("out", "jobs")})
        interview = Interview.of(settings, population, out, write_prompt)
    if interview.n_passed_over:
        say(
            f"Not asked about: {counted(interview.n_passed_over, 'variable')} in which fewer than "
            f"{settings.min_count} people differ from the rest, or variants with no wording."
        )
    if write_prompt:
        n_messages = interview.write_prompt(write_prompt)
        say(
            f"Nothing was sent. {write_prompt} has {counted(n_messages, 'message')}, about "
            f"{counted(len(interview.open_ids), 'variable')}. Paste each into a chat, save the "
            "replies in one text file, and run this again with --reply in place of --write-prompt."
        )
        return
    if reply:
        interview.take_reply(reply, model or "")
    elif server and model:
        with ShownProgress() as progress:
            try:
                interview.ask(server, model, progress)
            except (KeyboardInterrupt, InputError):
                progress.say(f"Stopped. The same command resumes from {out}.")
                raise
    n_asked, n_blank = len(interview.prompts.questions), len(interview.open_ids)
    say(f"{out} has expectations for {n_asked - n_blank:,} of {counted(n_asked, 'variable')}.")
    if faults := [f"{count:,} {fault}" for fault, count in interview.faults.items() if count]:
        say(f"Entries that were not used: {listing(faults, quote=False)}.")
    if n_blank:
        say(f"{n_blank:,} are blank, which does no harm. Running ask again asks only for those.")
    say(f"Read it and correct it, and then pass it to select: --expected {out}", "bold")
