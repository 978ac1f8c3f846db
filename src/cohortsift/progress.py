"""How far a study has come, and how it is cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cohortsift.checks import Check, as_warning


class Cancelled(BaseException):
    """A study was stopped by ``Progress.cancel``.

    Like ``KeyboardInterrupt`` it is no ``Exception``, so that it is never taken for a failed fit.
    """


class Progress:
    """Follows one study, and can cancel it. Pass it as ``progress``.

    Any thread may read the attributes and call ``cancel``. To show the progress as it happens,
    override ``changed``, ``say`` and ``warn``.

    Attributes
    ----------
    step : what the study is doing, in words for the user
    done, total : how many of the step's tasks have ended, and their number if that is known
    cancelled : whether ``cancel`` has been called
    """

    step: str = ""
    done: int = 0
    total: int | None = None
    cancelled: bool = False
    #: The app shows the report first, and then has the PNG copies of its figures added.
    _wants_pngs = True

    def cancel(self) -> None:
        """Have the study raise ``Cancelled``, as soon as the fit or figure in hand has ended."""
        self.cancelled = True

    def changed(self) -> None:
        """Called when a step begins, and when one of its tasks has ended."""

    def say(self, text: str) -> None:
        """Called with something that is worth a line of its own."""

    def warn(self, check: Check) -> None:
        """Called once with each ``Check`` that should be seen at once. This warns in Python."""
        as_warning(check)

    def _found(self, run: Any) -> None:
        """Called with the ``Run`` before it is drawn and saved, which takes some seconds more."""

    def begin(self, step: str, total: int | None = None) -> None:
        # One assignment, or another thread could see the last step's count with this one's total.
        vars(self).update(step=step, done=0, total=total)
        self.changed()
        stop_if_cancelled()

    def advance(self) -> None:
        self.done += 1
        self.changed()
        stop_if_cancelled()


_reasons_to_stop = ContextVar[tuple[Callable[[], bool], ...]]("reasons_to_stop", default=())


@contextmanager
def cancelled_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    token = _reasons_to_stop.set((*_reasons_to_stop.get(), is_cancelled))
    try:
        yield
    finally:
        _reasons_to_stop.reset(token)


def stop_if_cancelled() -> None:
    """Long work calls this between its steps."""
    for is_cancelled in _reasons_to_stop.get():
        if is_cancelled():
            raise Cancelled("The study was cancelled.")
