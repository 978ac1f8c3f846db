"""Multiple imputation by chained equations, with predictive mean matching.

No library that we could keep does this for a study. scikit-learn's IterativeImputer has no
matching. statsmodels' MICEData has, but takes numbers only, and builds a model from a formula for
each variable and round, where a study needs tens of thousands. miceforest fits LightGBM for each.
Here all the chains take each step together, as one stack of small regressions.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.outcomes import Outcome
from cohortsift.progress import stop_if_cancelled
from cohortsift.stats.newton import Floats, RowLoss, minimise
from cohortsift.stats.splits import Rows

#: A value is drawn from about so many people whose predicted values are nearest.
N_DONORS = 5
#: Standard errors need chains that have forgotten their start. A fold takes mice's default.
ROUNDS, ROUNDS_IN_FOLDS = 10, 5
#: Beside the terms that it must have, a variable's model takes the most telling of the others: as
#: many as leave each term so many rows, within these numbers.
_ROWS_A_TERM, _AUXILIARY = 10, (3, 12)
#: With fewer rows than this for each term, it gives up even some that it should have.
_FEWEST_A_TERM = 3
#: Of unordered answers, so many of the commonest have a term.
_MOST_ANSWERS = 8
#: Terms are standardised, and cut off here. The ridge is worth one row.
_CLIP, _RIDGE = 5.0, 1.0
#: No prediction is this far from another, so the chains' predictions can share one sorted array.
_APART = 1000.0
#: A chain's start fades each round by about the share that is missing. A variable with fewer gaps
#: than this has faded as far in fewer rounds, so it joins only the last ones.
_USUAL_SHARE = 0.25
_VALUES_AT_ONCE = 20_000_000


class Draws(NamedTuple):
    rows: Rows
    #: Imputations by those rows.
    values: Floats


@dataclass(frozen=True)
class Imputations:
    count: int
    #: For each variable that has any.
    draws: Mapping[str, Draws]

    def of(self, table: Table, at: int) -> list[Floats]:
        """A column in each imputation; or just once, if nothing in it was imputed."""
        column = table.select([at]).dense.astype(float)
        if (own := self.draws.get(table.names[at])) is None:
            return [column]
        columns = np.tile(column, (self.count, 1, 1))
        columns[:, own.rows, 0] = own.values
        return list(columns)

    def only(self, number: int) -> "Imputations":
        one = slice(number, number + 1)
        return Imputations(1, {k: Draws(v.rows, v.values[one]) for k, v in self.draws.items()})

    def among(self, rows: Rows) -> "Imputations":
        """For a table of just those rows, which are in order and hold all that were imputed."""
        draws = {k: Draws(np.searchsorted(rows, v.rows), v.values) for k, v in self.draws.items()}
        return Imputations(self.count, draws)

    def stacked(self, table: Table, rows: Rows) -> Table:
        """Those rows as the first imputation has them, then as the second, and so on."""
        stack, place = table.take(np.tile(rows, self.count)), np.full(len(table), -1)
        dense, place[rows] = np.asfortranarray(stack.dense, float), np.arange(len(rows))
        for at, name in enumerate(table.names[: dense.shape[1]]):
            if (own := self.draws.get(name)) is not None:
                is_taken = place[own.rows] >= 0
                copies = dense[:, at].reshape(self.count, -1)
                copies[:, place[own.rows[is_taken]]] = own.values[:, is_taken]
        return replace(stack, dense=dense)


def impute(
    table: Table,
    outcome: Outcome,
    *,
    count: int,
    rounds: int,
    seed: Sequence[int],
    analysed: Collection[str] = (),
    units: Rows | None = None,
    survey_weights: Floats | None = None,
) -> Imputations:
    """Every model has the outcome, the ``analysed`` variables, and any survey's weight.

    Each chain first reweights the rows, or their ``units``, by the Bayesian bootstrap. That makes
    the draws proper: they vary by as much as the regressions and the donors are in doubt.

    >>> from cohortsift.outcomes import Continuous
    >>> table = Table.of(np.array([[1, 1, np.nan, 1, 7, 7, 7, np.nan] * 5]).T)
    >>> outcome = Continuous(np.array([0.0, 0, 0, 0, 1, 1, 1, 1] * 5))
    >>> impute(table, outcome, count=2, rounds=1, seed=[0]).draws["x0"].values[:, :4]
    array([[1., 7., 1., 7.],
           [1., 7., 1., 7.]])
    """
    values, random = table.values().astype(float), np.random.default_rng(seed)
    design = [] if survey_weights is None else [np.log(survey_weights)]
    plan = _plan(table, values, np.column_stack([outcome.for_imputing(), *design]), analysed)
    unit = np.arange(len(table)) if units is None else np.unique(units, return_inverse=True)[1]
    weights = random.exponential(size=(count, unit.max() + 1))[:, unit]
    at_once = max(_VALUES_AT_ONCE // plan.terms.size, 1)
    batches = [
        _chains(plan, outcome, weights[first : first + at_once], rounds, random)
        for first in range(0, count, at_once)
    ]
    return Imputations(
        count,
        {
            table.names[each.at]: Draws(each.gaps, values[np.vstack(donors), each.at])
            for each, *donors in zip(plan.targets, *batches, strict=True)
        },
    )


class _Target(NamedTuple):
    """A variable to impute."""

    at: int
    gaps: Rows
    is_known: NDArray[np.bool_]
    #: Its own terms, and those that predict it.
    own: Rows
    predictors: Rows


class _Plan(NamedTuple):
    #: Terms by rows, with 0 for a gap. The last is a constant.
    terms: Floats
    analysed: Rows
    targets: list[_Target]


def _plan(table: Table, values: Floats, always: Floats, analysed: Collection[str]) -> _Plan:
    parts = [always.T, *map(_terms_of, values.T, table.has_order)]
    variable = np.repeat(np.arange(-1, len(parts) - 1), [*map(len, parts)])
    terms = np.ma.masked_invalid(np.vstack(parts))
    is_known = ~np.ma.getmaskarray(terms)
    terms = ((terms - terms.mean(1, keepdims=True)) / terms.std(1, keepdims=True)).filled(0)
    terms, squares = terms.clip(-_CLIP, _CLIP), terms**2
    is_analysed = np.isin(variable, [at for at, each in enumerate(table.names) if each in analysed])
    precedence, targets = 2 * (variable < 0) + is_analysed, []
    for at in np.flatnonzero(np.ptp(np.isnan(values).astype(int), axis=0)).tolist():
        own, known = np.flatnonzero(variable == at), ~np.isnan(values[:, at])
        # A term tells of the value, or of who lacks it; and only for those who have the term.
        of_terms = np.abs(terms[own] @ terms.T) / np.sqrt(squares @ known + 1e-9)
        of_gaps = np.abs(terms @ known) / (known.std() * np.sqrt(len(known)))
        telling = np.maximum(of_terms.max(axis=0), of_gaps) * is_known[:, ~known].mean(axis=1)
        order = np.lexsort((-telling, -precedence))
        order = order[variable[order] != at]
        n_needed = int((precedence[order] > 0).sum())
        n_terms = n_needed + int(np.clip(known.sum() // _ROWS_A_TERM - n_needed, *_AUXILIARY))
        predictors = np.append(order[: min(n_terms, known.sum() // _FEWEST_A_TERM)], len(terms))
        # An answer that lies between two others is no straight line until one of them is settled.
        own = own[np.argsort(-of_terms[:, order].max(axis=1), kind="stable")]
        targets.append(_Target(at, np.flatnonzero(~known), known, own, predictors))
    return _Plan(np.vstack([terms, np.ones(len(table))]), np.flatnonzero(is_analysed), targets)


def _terms_of(values: Floats, has_order: bool) -> Floats:
    """The number; or an indicator for each of the commonest answers."""
    if has_order:
        return values[None]
    answers, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    common = answers[np.argsort(-counts, kind="stable")[:_MOST_ANSWERS]]
    return np.where(np.isnan(values), np.nan, values == common[:, None])


def _chains(
    plan: _Plan, outcome: Outcome, weights: Floats, rounds: int, random: np.random.Generator
) -> list[Rows]:
    """For each target, chains by gaps: the rows whose values fill them."""
    start, analysed, targets = plan
    terms = np.tile(start, (len(weights), 1, 1))

    def fill(target: _Target, donors: Rows) -> Rows:
        for term in target.own:
            terms[:, term, target.gaps] = start[term, donors]
        return donors

    found = [
        fill(each, random.choice(np.flatnonzero(each.is_known), (len(weights), len(each.gaps))))
        for each in targets
    ]
    for left in range(rounds, 0, -1):
        stop_if_cancelled()
        has_hazards = outcome.has_time and len(analysed)
        cox = _Cox.of(outcome, terms[:, analysed], weights) if has_hazards else None
        for at, target in enumerate(targets):
            if (len(target.gaps) / len(target.is_known)) ** (left - 1) < _USUAL_SHARE**rounds:
                continue
            predictors, is_donor = terms[:, target.predictors], target.is_known
            if cox:
                others = terms[:, analysed] * ~np.isin(analysed, target.own)[:, None]
                hazards = cox.hazards(others)
                predictors = np.hstack([predictors, hazards, hazards * outcome.fold_strata])
            # Several answers are settled in turn: the first or not, and if not, the next.
            for term in start[target.own]:
                drawn = _matched(predictors, term, weights * is_donor, target.gaps, random)
                is_open = is_donor[found[at]]
                found[at], is_donor = np.where(is_open, drawn, found[at]), is_donor & (term <= 0)
            fill(target, found[at])
    return found


class _Cox(NamedTuple):
    """Each chain's model of a time to an event.

    With the cohort's cumulative hazard alone, hazard ratios come out about a tenth too near 1. What
    an event says of a value depends on the person's own hazard, by their other variables.
    """

    #: Chains by one row: of coefficients, and of the baseline's cumulative hazard at each time.
    slopes: Floats
    baseline: Floats

    @classmethod
    def of(cls, outcome: Outcome, terms: Floats, weights: Floats) -> "_Cox":
        slopes, baseline = [], []
        for own, by_row in zip(terms, weights, strict=True):
            loss = cast(RowLoss, outcome.loss(own.T))
            slopes.append(found := minimise(loss, np.zeros(len(own)), by_row, _RIDGE).parameters)
            baseline.append(loss.working(found[0], by_row)[1] * np.exp(-found @ own))
        return cls(np.array(slopes), np.array(baseline))

    def hazards(self, terms: Floats) -> Floats:
        """Drawn in at the top, where a few people would otherwise decide the regression."""
        return np.asarray(_CLIP * np.log1p(self.baseline * np.exp(self.slopes @ terms) / _CLIP))


def _matched(
    predictors: Floats, term: Floats, weights: Floats, gaps: Rows, random: np.random.Generator
) -> Rows:
    """Chains by gaps: a donor, drawn by weight from those whose predicted value is near."""
    (n_chains, n_rows), weighted = weights.shape, predictors * weights[:, None]
    ridge = _RIDGE * np.eye(predictors.shape[1])
    slopes = np.linalg.solve(weighted @ predictors.mT + ridge, (weighted @ term)[..., None])
    chain = np.arange(n_chains)[:, None]
    # Rounded, so that rows with the same predictors tie.
    predicted = (slopes.mT @ predictors)[:, 0].clip(-_APART / 3, _APART / 3).round(7)
    order = (predicted.argsort(axis=1) + n_rows * chain).ravel()
    predicted += _APART * chain
    line, below = predicted.ravel()[order], np.append(0, weights.ravel()[order].cumsum())
    low, high = (below[line.searchsorted(predicted[:, gaps], side)] for side in ("left", "right"))
    width = np.maximum(high - low, N_DONORS)
    place = (low + high) / 2 + width * (random.random(low.shape) - 0.5)
    first, last = below[n_rows * chain], below[n_rows * (chain + 1)]
    place = last - np.abs(last - first - np.abs(place - first))  # Turned back at either end.
    margin = 1e-6 * (last - first)
    return np.asarray(
        order[below.searchsorted(place.clip(first + margin, last - margin)) - 1] % n_rows
    )
