"""What the pages know of a study's data: worked out aside, and kept while the settings hold.

A page waits only briefly. If the answer is not ready, it says so and asks again.
"""

import gc
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from cohortsift import checks
from cohortsift.app.studies import Study, stamp_of
from cohortsift.cohort import Cohort, FrameBlock
from cohortsift.derived import outcome_names
from cohortsift.inspection import Inspection, inspect
from cohortsift.readers import read_cohort
from cohortsift.readers.codebooks.corrections import corrected
from cohortsift.settings import ARRANGING, READING, Correction, Deriving, Question, ReadOptions
from cohortsift.sketches import OutcomeSketch, forms_in, visits_of
from cohortsift.study.prepare.imputing import imputations_in

T = TypeVar("T")
#: Stops that only a study raises, so answering one need not read the files again.
_AFTER_READING = ("leak", "outliers", "no-cost", "survey-design", "reversed-items", "case-control")
_MOST_STUDIES = 2


class Busy(Exception):
    """The answer is not ready. The message says what is being done."""


@dataclass(frozen=True)
class Data:
    cohort: Cohort
    #: Each column's form, and the visits, where the data are REDCap's.
    forms: Mapping[str, str]
    visits: list[str]
    #: Changes whenever the reading could.
    key: object = None

    @property
    def has_gaps(self) -> bool:
        """Whether values are missing, for which the file has no imputations of its own."""
        tables = (each.values for each in self.cohort.blocks if isinstance(each, FrameBlock))
        lacks = any(each.isna().any(axis=None) for each in tables)
        return lacks and not imputations_in(self.cohort)


def _read(data: Path, outcomes: list[str], reading: dict[str, Any]) -> Data:
    cohort = read_cohort(data, outcomes=outcomes, **reading)
    forms = forms_in(reading.get("codebook"), reading.get("encoding"))
    return Data(cohort, forms, visits_of(cohort))


class Looks:
    def __init__(self) -> None:
        self._kept: dict[str, dict[str, tuple[object, Future[Any]]]] = {}
        self._lock = threading.Lock()
        #: One piece of work of a kind at a time, so that one which is outdated never begins.
        self._turns = defaultdict[str, threading.Lock](threading.Lock)

    def forget(self, study: Study) -> None:
        with self._lock:
            self._kept.pop(study.name, None)
        gc.collect()  # Windows cannot delete genotypes that are still mapped.

    def _get(self, study: Study, doing: str, key: object, work: Callable[[], T], until: float) -> T:
        with self._lock:
            slots = self._kept[study.name] = self._kept.pop(study.name, {})
            for name in list(self._kept)[:-_MOST_STUDIES]:
                del self._kept[name]
            if doing not in slots or slots[doing][0] != key:
                if doing in slots:
                    slots[doing][1].cancel()
                slots[doing] = key, Future()
                task = work, slots[doing][1], self._turns[doing]
                threading.Thread(target=self._do, args=task, daemon=True).start()
            future: Future[T] = slots[doing][1]
        wait([future], max(0, until - time.monotonic()))
        if not future.done() or future.cancelled():
            raise Busy(doing)
        return future.result()

    def _do(self, work: Callable[[], T], future: Future[T], turn: threading.Lock) -> None:
        with turn, checks.collecting(lambda check: None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

    def data(self, study: Study, until: float) -> Data:
        options = study.options()
        reading = {name: options[name] for name in READING.keys() - ARRANGING if name in options}
        as_is = reading.get("as_is", ())
        reading["as_is"] = [each for each in as_is if each.partition(":")[0] not in _AFTER_READING]
        said = ReadOptions.of(corrections=reading.get("corrections")).corrections
        # Nor need a cost, which is laid over what was read.
        reading["corrections"] = {
            name: Correction(type=each.type, text=each.text)
            for name, each in said.items()
            if each.type or each.text
        }
        stamps = [(each, stamp_of(each)) for each in study.files()]

        def read(doing: str, outcomes: list[str]) -> Data:
            key = options["data"], reading, stamps, outcomes
            found = self._get(
                study, doing, key, lambda: _read(options["data"], outcomes, reading), until
            )
            _, prices = corrected({}, found.cohort.prices, said)
            cohort = replace(found.cohort, prices=prices) if said else found.cohort
            return replace(found, cohort=cohort, key=key)

        # Only in a long table does the outcome decide what is read.
        outcomes = outcome_names(options)
        found = read("Reading your files", outcomes if "records" in options else [])
        is_long = outcomes and found.cohort.format.endswith("made wide")
        return read("Reading the records", outcomes) if is_long else found

    def outcome(self, study: Study, data: Data, until: float) -> OutcomeSketch:
        deciding = {*Question.model_fields, *Deriving.model_fields, *ARRANGING, "as_is"}
        idle = {"data", "exclude", "include", "horizon", "outcome_text"}
        given = {name: each for name, each in study.options().items() if name in deciding - idle}
        key, doing = (data.key, given), "Counting the outcome"
        return self._get(study, doing, key, lambda: OutcomeSketch.of(data.cohort, **given), until)

    def checks(self, study: Study, data: Data, until: float) -> Inspection:
        """With no text model, so that no page waits for a download. The run itself uses it."""
        idle = {"data", "jobs", "points"}
        given = {name: each for name, each in study.options().items() if name not in idle}
        given["wording"] = False
        if given.pop("k", None) and "include" in given:  # A short form asks only that there is one.
            given["k"] = "auto"
        key, doing = (data.key, given), "Checking the data"
        return self._get(study, doing, key, lambda: inspect(data.cohort, **given), until)

    def made(self, study: Study, data: Data, until: float, **made: Any) -> Inspection:
        """With these scales and computed variables."""
        options = study.options()
        given = {key: each for key, each in options.items() if key in ("as_is", *ARRANGING)} | made
        key, doing = (data.key, given), "Working it out"
        return self._get(study, doing, key, lambda: inspect(data.cohort, **given), until)
