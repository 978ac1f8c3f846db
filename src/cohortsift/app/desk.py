"""What one launch of the app holds, and how a page reaches it."""

import hmac
import os
import secrets
import shlex
import subprocess
import threading
import time
from dataclasses import dataclass, field

from flask import Response, current_app, g, redirect, url_for

from cohortsift.app.looks import Looks
from cohortsift.app.runner import Runner
from cohortsift.app.studies import Shelf

MOST_GIGABYTES = 2


@dataclass
class Desk:
    shelf: Shelf
    port: int
    key: str = field(default_factory=lambda: secrets.token_hex(20))
    #: The seconds that a page waits for the data, before it says that it is still at work.
    patience: float = 0.7
    looks: Looks = field(default_factory=Looks)
    runner: Runner = field(default_factory=Runner)
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def link(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.key}/"

    def ticket_for(self, run_id: str) -> str:
        """Opens that run's files and nothing else, as a report's script can read its address."""
        return hmac.new(self.key.encode(), run_id.encode(), "sha256").hexdigest()[:40]


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def deadline() -> float:
    return float(g.setdefault("deadline", time.monotonic() + desk().patience))


def go_to(endpoint: str, **values: str) -> Response:
    return redirect(url_for(endpoint, **values), 303)  # type: ignore[arg-type, return-value]


def as_typed(*words: object) -> str:
    """A command, for this system's terminal."""
    texts = ["cohortsift", *map(str, words)]
    return " ".join(map(_for_windows, texts)) if os.name == "nt" else shlex.join(texts)


def _for_windows(word: str) -> str:
    """Unless it is quoted, >=4 sends the output to a file.

    >>> print(*map(_for_windows, ["--case", ">=4", "pH > 8", "a|b"]))
    --case ">=4" "pH > 8" "a|b"
    """
    # A space makes list2cmdline quote the word, and escape what then needs it.
    is_special = any(each in "<>|&^" for each in word)
    quoted = subprocess.list2cmdline([" " * is_special + word])
    return quoted.replace(" ", "", is_special)
