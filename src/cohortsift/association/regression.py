"""The outcome regressed on the confounders, and then on one more variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.
from scipy.special import chdtrc, expit, log_ndtr, stdtr

from cohortsift.outcomes import Outcome
from cohortsift.outcomes.base import DIFFERENCE
from cohortsift.stats.confounders import confounders_of
from cohortsift.stats.intervals import critical_value
from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.newton import (
    Derivatives,
    Floats,
    Loss,
    RowLoss,
    Solution,
    minimise,
    solve,
    weighted_gram,
)
from cohortsift.stats.sampling import Sampling

WALD, FIRTH, PROFILE, SCORE = "Wald", "Firth", "Firth, profile", "score"
#: Keeps a confounder finite where it separates the outcome, as a site with no cases does.
_PRECISION = 1e-4
#: A standardised term with a larger standard error than this has no finite estimate.
_SEPARATED = 30
#: A variable that the confounders explain all but this much of has no effect of its own.
LEAST_NEW = 1e-6
#: A sandwich is too narrow for a term that rests on fewer rows, so the plain variance is its floor.
_FEWEST_FOR_SANDWICH = 10
_STEP, _RIDGE = 1e-5, 1e-9
#: The logistic loss's curvature is approximate, so Newton's method may be restarted this often.
_MOST_SEARCHES = 10
#: Finite differences are too rough for BFGS's own test. This tolerance is in standard errors.
_LEVEL_ENOUGH = 1e-2
#: Of rows times parameters cubed. Profiling every term of a model this large takes seconds.
_MOST_TO_PROFILE = 1e7
#: An effect of more standard errors than this has none but rounding, and its square may overflow.
_EXACT_FIT = 1e100


class Profile(NamedTuple):
    """Intervals and tests from the penalised likelihood, as R's logistf gives them.

    Under separation that likelihood is lopsided, and Wald's intervals reach too far towards 1.
    """

    loss: LogisticLoss
    best: Floats
    weights: Floats
    #: For each term: what takes its parameter to the score's scale.
    units: Floats

    def p(self, chosen: list[int]) -> float:
        return float(chdtrc(len(chosen), self._deviance(chosen, 0)))

    def end(self, at: int, margin: float) -> float:
        """Of the 95% interval, on the side of ``margin``, which is a first guess."""

        def excess(step: float) -> float:
            deviate = np.sqrt(self._deviance([at], self.best[at] + step))
            return float(deviate - critical_value(np.inf))

        near, far = 0.0, margin / self.units[at]
        while excess(far) < 0:
            near, far = far, 2 * far
        step = scipy.optimize.brentq(excess, near, far, rtol=1e-5)
        return float((self.best[at] + step) * self.units[at])

    def _deviance(self, held: list[int], value: float) -> float:
        start, free = self.best.copy(), np.delete(np.eye(len(self.best)), held, axis=1)
        start[held] = value
        points = np.vstack([self.best, _firth_logistic(self.loss, start, self.weights, free)[0]])
        least, reached = _FirthLogistic(self.loss).value(points, np.tile(self.weights, (2, 1)))
        return max(2 * float(reached - least), 0)


class Estimates(NamedTuple):
    """An entry a term, on the score's scale."""

    effects: Floats
    covariance: Floats
    #: Of the t distribution that they are tested by, which may be infinite.
    freedom: float
    #: The same; or if it is infinite, the rows or events that are left over the parameters.
    spare: float
    test: str
    #: For Firth's logistic regression of independent rows.
    profile: Profile | None = None

    @property
    def errors(self) -> Floats:
        return np.asarray(np.sqrt(self.covariance.diagonal()).clip(1e-300))


@dataclass(frozen=True)
class Regression:
    outcome: Outcome
    #: Uncorrelated and standardised.
    covariates: Floats
    #: With a mean of 1.
    weights: Floats
    #: Given where rows are not independent, or are weighted: variances are then a sandwich's.
    sampling: Sampling | None

    @classmethod
    def of(
        cls, outcome: Outcome, covariates: Floats, weights: Floats, sampling: Sampling | None
    ) -> Self:
        """A missing covariate counts as its mean."""
        centred = centred_or_zero(covariates)
        scaled = centred / np.linalg.norm(centred, axis=0).clip(1e-300)
        basis, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
        basis = basis[:, sizes > 1e-7] * np.sqrt(len(basis))
        return cls(outcome, basis, weights / weights.mean(), sampling)

    def given(self, terms: Floats) -> Self:
        return self.of(
            self.outcome, np.hstack([self.covariates, terms]), self.weights, self.sampling
        )

    @cached_property
    def parameters(self) -> Floats:
        n_terms = self.covariates.shape[1]
        start = np.append(np.zeros(n_terms), self.outcome.baseline(self.weights))
        if not n_terms:
            return start
        precision = self._precision(0, len(start))
        # If the confounders separate some rows, the lowest point has those rows' residuals near 0,
        # as they are in the limit.
        return np.asarray(minimise(self._loss(), start, self.weights, precision).parameters[0])

    @cached_property
    def working(self) -> tuple[Floats, Floats]:
        """Each row's residual and curvature, times its weight."""
        residuals, curvatures = self._loss().working(self.parameters, self.weights)
        return residuals * self.weights, curvatures * self.weights

    @cached_property
    def basis(self) -> Floats:
        """A constant and the covariates, made orthonormal under the curvatures."""
        design = np.column_stack([np.ones(len(self.weights)), self.covariates])
        sizes, directions = np.linalg.eigh((design.T * self.working[1]) @ design)
        is_kept = sizes > 1e-9 * sizes[-1]
        return np.asarray(design @ directions[:, is_kept] / np.sqrt(sizes[is_kept]))

    @property
    def estimates_variance(self) -> bool:
        return self.outcome.effect == DIFFERENCE

    def freedom(self, n_rows: float, n_terms: int = 1) -> float:
        if self.sampling:
            return self.sampling.freedom
        return max(n_rows - self.basis.shape[1] - n_terms, 1) if self.estimates_variance else np.inf

    def fit(self, terms: Floats, corrected: bool = False) -> Estimates | None:
        """On the rows that have the variable. None if no effect of its own can be estimated.

        Firth's correction applies if the plain estimate is infinite, or if it is asked for.
        """
        is_known, n_terms = ~np.isnan(terms[:, 0]), terms.shape[1]
        weights, x = self.weights * is_known, centred_or_zero(terms)
        scales = np.sqrt(np.mean(x**2, axis=0))
        if not (scales.all() and self.outcome.varies(weights) and self._is_new(x := x / scales)):
            return None
        loss, start = self._loss(x), np.append(np.zeros(n_terms), self.parameters)
        precision = self._precision(n_terms, len(start))
        (found,), (converged,) = minimise(loss, start, weights, precision)
        information = loss.derivatives(found[None], weights[None])[1]()[0]
        ridge, identity = np.diag(precision + 1e-10), np.eye(len(start))
        covariance, test = solve(information + ridge, identity), WALD
        if corrected or not (converged and covariance.diagonal()[:n_terms].max() < _SEPARATED**2):
            start = np.append(
                np.zeros(x.shape[1] + self.covariates.shape[1]), self.outcome.baseline(weights)
            )
            ((found,), (converged,)), information = firth_fit(loss, start, weights)
            covariance, test = solve(information + ridge, identity), FIRTH
            if not (converged and (covariance.diagonal()[:n_terms] > 0).all()):
                return None
        own, freedom = covariance[:n_terms, :n_terms], self.freedom(is_known.sum(), n_terms)
        if self.estimates_variance:
            n_spare = max(is_known.sum() - len(start), 1)
            own = own * 2 * loss.value(found[None], weights[None])[0] / n_spare
        if self.sampling:
            influences = loss.gradients(found, weights) * weights[:, None] @ covariance[:, :n_terms]
            root = self.sampling.covariance_root(influences)
            is_thin = (test == FIRTH) | (_rows_apart(terms[is_known]) < _FEWEST_FOR_SANDWICH)
            shortfall = (own.diagonal() - (root**2).sum(axis=0)).clip(0) * is_thin
            own = root.T @ root + np.diag(shortfall)
        n_known = self.outcome.fold_strata @ is_known if self.outcome.has_time else is_known.sum()
        spare = max(float(n_known) - len(start), 1) if np.isinf(freedom) else freedom
        unit = self.outcome.unit / scales
        fit = Estimates(found[:n_terms] * unit, own * np.outer(unit, unit), freedom, spare, test)
        can_profile = not self.sampling and len(x) * len(found) ** 3 <= _MOST_TO_PROFILE
        if test == FIRTH and can_profile and isinstance(loss, LogisticLoss):
            return fit._replace(profile=Profile(loss, found, weights, unit))
        return fit

    def _loss(self, x: Floats | None = None) -> RowLoss:
        terms = self.covariates if x is None else np.hstack([x, self.covariates])
        return cast(RowLoss, self.outcome.loss(terms))

    def _precision(self, n_terms: int, n_parameters: int) -> Floats:
        precision = np.zeros(n_parameters)
        precision[n_terms : n_terms + self.covariates.shape[1]] = _PRECISION
        return precision

    def _is_new(self, x: Floats) -> bool:
        if x.shape[1] == 1 and not self.covariates.size:
            return True
        shared = self.covariates.T @ x / len(x)
        return bool(np.linalg.eigvalsh(x.T @ x / len(x) - shared.T @ shared)[0] > LEAST_NEW)


def covariates_of(confounders: pd.DataFrame | None, n_rows: int) -> Floats:
    """A number as it is, an indicator for each category, and one for a missing value."""
    columns = [np.empty((n_rows, 0))]
    for each in [] if confounders is None else confounders_of(confounders):
        own = (
            each.values
            if each.levels is None
            else each.codes[:, None] == np.arange(len(each.levels))
        )
        columns.append(np.column_stack([own, each.missing]))
    return np.hstack(columns)


def centred_or_zero(values: Floats) -> Floats:
    """Each column less its mean, and 0 where it is missing. A constant is exactly 0."""
    is_known = ~np.isnan(values)
    raised = np.fmax(values - np.fmin.reduce(values, axis=0, dtype=float, initial=np.inf), 0)
    return np.asarray((raised - raised.sum(axis=0) / is_known.sum(axis=0).clip(1)) * is_known)


def log_p_of(z: Floats, freedom: Floats | float) -> Floats:
    """Two-sided. Where p itself would round to 0, t is taken to its nearly equal normal deviate."""
    z = np.abs(z).clip(max=_EXACT_FIT)
    if np.isinf(freedom).all():
        return np.asarray(np.log(2) + log_ndtr(-z))
    p, beyond = 2 * stdtr(freedom, -z), np.sqrt(freedom * np.log1p(z**2 / freedom))
    return np.where(p > 1e-300, np.log(p.clip(1e-300)), log_p_of(beyond, np.inf))


def _rows_apart(terms: Floats) -> Floats:
    """For each term: how many rows differ from its median."""
    return np.asarray((terms != np.median(terms, axis=0)).sum(axis=0))


def firth_fit(loss: Loss, start: Floats, weights: Floats) -> tuple[Solution, Floats]:
    """Firth's correction, which keeps an estimate finite where a variable separates the outcome.

    It gives the parameters that are likeliest under Jeffreys's prior, and their information.
    """
    if isinstance(loss, LogisticLoss):
        found, loss = _firth_logistic(loss, start, weights), _FirthLogistic(loss)
    else:
        found = _by_finite_differences(loss, start, weights)
    return found, loss.derivatives(found.parameters, weights[None])[1]()[0]


def _firth_logistic(
    loss: LogisticLoss, start: Floats, weights: Floats, free: Floats | None = None
) -> Solution:
    for _ in range(_MOST_SEARCHES):
        if (found := minimise(_FirthLogistic(loss), start, weights, directions=free)).converged[0]:
            break
        start = found.parameters[0]
    return found


class _FirthLogistic:
    """The same as giving each row half of its leverage as a case, and half as a control."""

    def __init__(self, plain: LogisticLoss) -> None:
        self._plain = plain

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        return self._plain.value(parameters, weights) - _log_prior(self._plain, parameters, weights)

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        design = self._plain.design
        (gradient, curvature) = self._plain.derivatives(parameters, weights)
        risk = expit(parameters @ design.T)
        spread = np.vecdot(design @ np.linalg.pinv(curvature(), hermitian=True), design)
        leverage = weights * risk * (1 - risk) * spread
        gradient = gradient + leverage * (risk - 0.5) @ design
        return gradient, lambda: weighted_gram(design, (weights + leverage) * risk * (1 - risk))


def _log_prior(loss: Loss, parameters: Floats, weights: Floats) -> Floats:
    information = loss.derivatives(parameters, weights)[1]()
    return np.asarray(np.linalg.slogdet(information + _RIDGE * np.eye(parameters.shape[1]))[1] / 2)


def _by_finite_differences(loss: Loss, start: Floats, weights: Floats) -> Solution:
    """BFGS with numerical gradients, in units of the start's standard errors to save steps."""
    n = len(start)
    information = loss.derivatives(start[None], weights[None])[1]()[0]
    units = np.linalg.inv(np.linalg.cholesky(information + np.eye(n)))
    nearby, each = np.vstack([np.zeros(n), _STEP * np.eye(n)]), np.tile(weights, (n + 1, 1))

    def objective(moved: Floats) -> tuple[float, Floats]:
        points = start + (moved + nearby) @ units
        if not np.isfinite(values := loss.value(points, each)).all():
            # SciPy's line search stops at an infinite loss, but steps back from a high one.
            return objective(np.zeros(n))[0] + 1, np.zeros(n)
        values -= _log_prior(loss, points, each)
        return values[0], (values[1:] - values[0]) / _STEP

    found = scipy.optimize.minimize(
        objective, np.zeros(n), jac=True, method="BFGS", options={"gtol": 1e-4}
    )
    is_level = np.abs(found.jac).max(keepdims=True) < _LEVEL_ENOUGH
    return Solution(start + found.x[None] @ units, is_level)
