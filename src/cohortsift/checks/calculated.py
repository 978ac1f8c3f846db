"""What an outcome is calculated from: as a codebook says, or as the data show."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln

from cohortsift.cohort import Table, Variable

SOURCE, DERIVED = "a source of the outcome", "calculated from the outcome or its sources"
#: A formula leaves only rounding unexplained.
_UNEXPLAINED = 0.002
_MOST_ROWS, _MOST_COLUMNS, _MOST_TERMS = 2000, 200, 40
#: An item of a questionnaire has whole numbers, no further apart than this.
_WIDEST_ITEM = 10
#: The log of the most that luck may find a formula.
_LOG_CHANCE = -15
#: The correlation with the follow-up time that whole years of it still reach, and no marker does.
_AS_THE_TIME = 0.95

Floats = NDArray[np.float64]


def tied_by_codebook(variables: Mapping[str, Variable], outcome: Sequence[str]) -> dict[str, str]:
    """The columns that share a calculation with the outcome's, each with how."""
    sources = sources_of(outcome, variables)
    behind = sources.union(outcome)
    derived = (
        name
        for name, each in variables.items()
        if each.computed_from and not behind.isdisjoint(sources_of([name], variables))
    )
    tied = dict.fromkeys(derived, DERIVED) | dict.fromkeys(sources, SOURCE)
    return {name: tied[name] for name in variables if name in tied and name not in outcome}


def sources_of(names: Iterable[str], variables: Mapping[str, Variable]) -> set[str]:
    """Every column that the named ones are calculated from, directly or not."""
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        if variable := variables.get(waiting.pop()):
            new = set(variable.computed_from) - found
            found |= new
            waiting += new
    return found


def formula_in(table: Table, y: Floats, among: NDArray[np.bool_]) -> list[str]:
    """The columns that give the outcome exactly, if some of those marked ``among`` do.

    A number may be a weighted sum, or a product of powers, as the body mass index is. Classes may
    be ranges of a plain sum of items.

    >>> import pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (200, 5)), columns=[*"abcde"])
    >>> formula_in(Table.of(X), (X.a + X.b - X.d >= 3).to_numpy(float), np.ones(5, bool))
    ['a', 'b', 'd']
    """
    rows = np.linspace(0, len(y) - 1, min(len(y), _MOST_ROWS)).astype(int)
    n_dense = table.dense.shape[1]
    columns = np.flatnonzero((among & ~table.nominal & ~table.genotype)[:n_dense])
    X, y = table.dense[np.ix_(rows, columns)].astype(float), y[rows].astype(float)
    if not (X.size and np.ptp(y)):
        return []
    found = _summed(X, y) or _weighted(X, y)
    if not found and y.min() > 0:
        found = _weighted(np.log(np.where(X > 0, X, np.nan)), np.log(y))
    return [table.names[at] for at in sorted(columns[found])]


def ends_of_time(table: Table, time: Floats, start: Floats) -> list[tuple[str, str]]:
    """The columns that give the follow-up time, once its start or another column is allowed for.

    Each comes with that other column, or with "" if it needs none.

    >>> import pandas as pd
    >>> age, years = np.random.default_rng(0).uniform([40, 0], [80, 9], (90, 2)).T
    >>> X = pd.DataFrame({"age": age, "last_age": age + years, "months": years * 12})
    >>> ends_of_time(Table.of(X), years, np.zeros(90))
    [('months', ''), ('last_age', 'age')]
    """
    rows = np.linspace(0, len(time) - 1, min(len(time), _MOST_ROWS)).astype(int)
    columns = np.flatnonzero((~table.nominal & ~table.genotype)[: table.dense.shape[1]])
    X, y = _scaled(table.dense[np.ix_(rows, columns)].astype(float)), _scaled(time[rows])
    likeliest = np.argsort(-np.abs(y @ X), kind="stable")[:_MOST_COLUMNS]
    X, names = X[:, likeliest], [table.names[at] for at in columns[likeliest]]
    n_pairs = max(len(names), 1) * (len(names) + 2)
    if (len(y) - 3) / 2 * math.log(1 - _AS_THE_TIME**2) + math.log(n_pairs) > _LOG_CHANCE:
        return []
    found: dict[str, str] = {}
    bases = [("", 0 * y), ("", _scaled(start[rows])), *zip(names, X.T, strict=True)]
    for other, base in bases:
        left, with_base = y - base * (base @ y), base @ X
        lengths = np.sqrt((left @ left) * (1 - with_base**2).clip(1e-9))
        for at in np.flatnonzero(left @ X > _AS_THE_TIME * lengths.clip(1e-6)):
            # By ranks too, as one long follow-up could make the whole correlation.
            pair = pd.DataFrame({0: X[:, at] - base * with_base[at], 1: left})
            if other not in found and pair.corr("spearman").loc[0, 1] > 0.85:
                found.setdefault(names[at], other)
    return list(found.items())


def _scaled(X: Floats) -> Floats:
    """Each column centred and of length 1, with 0 where it was missing."""
    is_known = ~np.isnan(X)
    X = np.nan_to_num(X)
    X = (X - X.sum(axis=0) / is_known.sum(axis=0).clip(1)) * is_known
    return np.asarray(X / np.linalg.norm(X, axis=0).clip(1e-12))


def _forward(X: Floats, y: Floats) -> list[int]:
    """Forward selection by least squares, among the columns that go with y most."""
    X, left = _scaled(X), y - y.mean()
    likeliest = np.argsort(-np.abs(left @ X), kind="stable")[:_MOST_COLUMNS]
    X, path = X[:, likeliest], list[int]()
    lengths, taken = np.einsum("ij,ij->j", X, X), np.empty((0, len(y)))
    while len(path) < _MOST_TERMS:
        gains = np.where(lengths > 1e-9, (left @ X) ** 2 / lengths.clip(1e-9), 0)
        best = int(gains.argmax())
        if gains[best] <= max(4 * (left @ left) / len(y), 1e-12 * y.var()):
            break
        direction = X[:, best] - taken @ X[:, best] @ taken
        direction /= np.linalg.norm(direction)
        left = left - direction * (direction @ left)
        lengths, taken = lengths - (direction @ X) ** 2, np.vstack([taken, direction])
        path.append(int(likeliest[best]))
    return path


def _fit(X: Floats, y: Floats) -> tuple[Floats, float, int]:
    """On the complete rows: the slopes, the share of variance left, and the number of rows."""
    is_complete = ~np.isnan(X).any(axis=1)
    X, y = X[is_complete], y[is_complete]
    if len(y) <= X.shape[1] + 1 or not np.ptp(y):
        return np.zeros(X.shape[1]), 1, len(y)
    X, y = X - X.mean(axis=0), y - y.mean()
    slopes = np.linalg.lstsq(X, y)[0]
    return slopes, float(np.var(y - X @ slopes) / np.var(y)), len(y)


def _weighted(X: Floats, y: Floats) -> list[int]:
    path = _forward(X, y)
    for n_terms in range(1, len(path) + 1):
        _, unexplained, n_rows = _fit(X[:, path[:n_terms]], y)
        luck = (n_rows - n_terms) / 2 * math.log(_UNEXPLAINED) + n_terms * math.log(X.shape[1])
        if unexplained < _UNEXPLAINED and luck < _LOG_CHANCE and 2 * n_rows > len(y):
            terms = path[:n_terms]
            for each in path[:n_terms]:  # An early term may only have stood in for later ones.
                others = [term for term in terms if term != each]
                terms = others if others and _fit(X[:, others], y)[1] < _UNEXPLAINED else terms
            return terms
    return []


def _summed(X: Floats, y: Floats) -> list[int]:
    spans = np.fmax.reduce(X, axis=0) - np.fmin.reduce(X, axis=0)
    items = np.flatnonzero(~(np.floor(X) < X).any(axis=0) & (spans <= _WIDEST_ITEM))
    if len(items) < 2 or len(path := items[_forward(X[:, items], y)]) < 2:
        return []
    slopes = _fit(X[:, path], y)[0]
    order = np.argsort(-np.abs(slopes), kind="stable")  # The sum's own items weigh most, and alike.
    totals = np.cumsum(X[:, path[order]] * np.sign(slopes[order]), axis=1)
    for n_terms, total in enumerate(totals.T, 1):
        total, known = total[is_known := ~np.isnan(total)], y[is_known]
        by_total = np.lexsort((-known, total))
        if 2 * len(known) > len(y) and (np.diff(known[by_total]) >= 0).all():
            sizes = np.unique(known, return_counts=True)[1]
            log_orders = gammaln(len(known) + 1) - gammaln(sizes + 1).sum()
            if n_terms * math.log(2 * len(items)) - log_orders < _LOG_CHANCE:
                return [int(each) for each in path[order[:n_terms]]]
    return []
