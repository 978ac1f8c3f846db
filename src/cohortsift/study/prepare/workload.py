"""What a study leaves out on a very large table, and when it cannot fit in memory at all."""

from collections.abc import Iterable
from dataclasses import dataclass

import psutil

from cohortsift.cohort import Table
from cohortsift.errors import InputError
from cohortsift.parallel import Cores
from cohortsift.selection.guided.shortlist import MOST_UNPACKED
from cohortsift.study.methods import GUIDED, Criterion, Method

FEW_ROWS = 1_500
#: In rows × variables: the most for which a study does each of these by default.
MOST_FOR_REPEATS = 500_000
MOST_FOR_ALL_VARIABLES = 20_000_000
MOST_FOR_RESAMPLING = 50_000_000

#: Bytes a value: two bits mapped and two in planes; a fold's copy and codes; float working copies.
_PACKED, _COUNTED, _MODELLED = 0.5, 20, 32
_OVERHEAD = 500e6
_FEWEST_RESAMPLES, _FEWEST_FOR_WORKERS, _MOST_FOR_WORKERS = 50, 15_000, 5_000_000
_VALUES_A_THREAD = 300_000


@dataclass(frozen=True)
class Workload:
    n_rows: int
    n_values: int
    n_packed: int

    @classmethod
    def of(cls, table: Table) -> "Workload":
        n_values = len(table) * table.shape[1]
        return cls(len(table), n_values, n_values - table.dense.size)

    @property
    def repeats(self) -> int:
        """Repeats steady the estimate where rows are few, which is also where they cost little."""
        return 3 if self.n_rows <= FEW_ROWS and self.n_values <= MOST_FOR_REPEATS else 1

    @property
    def allows_all_variables(self) -> bool:
        return self.n_values <= MOST_FOR_ALL_VARIABLES

    @property
    def allows_resampling(self) -> bool:
        return self.n_values <= MOST_FOR_RESAMPLING

    @property
    def can_be_sent(self) -> bool:
        """A worker process gets a copy of the table at each step."""
        return self.n_values <= _MOST_FOR_WORKERS and not self.n_packed

    def cores_for(self, method: Method, n_resamples: int, n_jobs: int) -> Cores:
        """The guided method's fits are many small steps in Python, unless the table is large."""
        if method != GUIDED:
            return Cores(n_jobs)
        is_long = n_resamples >= _FEWEST_RESAMPLES and self.n_values >= _FEWEST_FOR_WORKERS
        n_workers = Cores.for_small_tasks(n_jobs).n_workers if is_long and self.can_be_sent else 0
        return Cores(min(n_jobs - n_workers, 1 + self.n_values // _VALUES_A_THREAD), n_workers)

    def _bytes_for(self, method: Method) -> int:
        n_plain = self.n_values - self.n_packed
        if isinstance(method, Criterion):
            return int(self.n_packed * _PACKED + n_plain * _COUNTED)
        if method == GUIDED and self.n_packed > MOST_UNPACKED:
            return int(self.n_packed * _PACKED + (n_plain + MOST_UNPACKED) * _MODELLED)
        return self.n_values * _MODELLED

    def jobs_that_fit(self, methods: Iterable[Method], wanted: int, copies: int = 1) -> int:
        """How many folds can be worked on at once. Refuses a study in which not even one can.

        A fold's imputations are so many ``copies`` of its rows.
        """
        needed = copies * max(map(self._bytes_for, methods))
        available = psutil.virtual_memory().available
        if needed + _OVERHEAD > available:
            is_lighter = self._bytes_for(Criterion("jmi", "")) < needed
            lighter = "choose --method jmi, which keeps genotypes packed; " * is_lighter
            raise InputError(
                f"This study needs about {(needed + _OVERHEAD) / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:,.1f} GB are free. To need less, {lighter}leave variables out "
                "with --exclude or --min-frequency; or use a larger machine."
            )
        if not self.allows_resampling:
            return 1  # The cores are then better spent within a fold.
        # A job in a worker has its own copy of the table.
        return int(max(1, min(wanted, (available - _OVERHEAD) // (2 * needed))))
