"""How far a model's score may be from the truth for people who give the same answers."""

from typing import Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.special import ndtri

from cohortsift.cohort import Table
from cohortsift.models.fitted import FittedModel, Linear
from cohortsift.models.parts import parts_of
from cohortsift.models.skipped import TrainingRows
from cohortsift.models.terms import Answer, Unanswered
from cohortsift.stats.newton import Floats, RowLoss

#: A 95% interval reaches this many standard errors to either side.
CRITICAL = float(ndtri(0.975))
# The rest were settled by simulation, in benchmarks/bedside.py.
#: Variables were picked for their luck too, which raises their coefficients' variance this much.
_SELECTION = 1.5
#: Before any row is seen, the errors' variances sum to about the score's own, plus this.
_LEAST_PRIOR = 0.1
#: Where a plain regression's z² is beyond the first, its distance from us counts this many times.
_CLEAR, _BIAS = 4, 2
#: A line's shape leaves an error of this share of each part, which no number of rows removes.
_SHAPE_ERROR = 0.05
#: Keeps that regression finite.
_RIDGE = 2


class Uncertainty(BaseModel):
    """Variances on the scale of the score."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    #: One, or one for each horizon.
    baseline: list[float]
    #: Of the errors in the score's constant and in a factor for each part less its mean.
    covariance: list[list[float]]
    #: For each variable: that of its "unanswered" term, or 0.
    unanswered: list[float]

    @classmethod
    def of(cls, model: FittedModel, rows: TrainingRows, groups: NDArray[np.intp] | None) -> Self:
        """From the information in the training rows, with allowances for selection and shrinkage.

        It is worked out from the parts' rounded covariance and a few rounded figures, as the exact
        matrix would give counts away.
        """
        (parts,), outcome, preparation = model.parts, rows.outcome, model.preparation
        scores, (filled, _) = model.sums(rows.table), _filled(model, rows.table)
        weights = rows.weights * rows.weights.sum() / (rows.weights @ rows.weights)  # Kish's.
        parameters = np.append(1, 0 * outcome.baseline(weights))
        residuals, curvature = cast(RowLoss, outcome.loss(scores)).working(parameters, weights)
        standard, pulls = rows.standardised(filled)[0], weights * residuals
        of_baseline = _design_effect(pulls[:, None], groups)
        of_parts = _design_effect(pulls[:, None] * standard, groups)

        def coarse(information: Floats) -> Floats:
            step = max(rows.persons.min_count, 1) / 2
            return np.asarray(step * (np.floor(information / step) + 0.5))

        # Rows inform by their curvature, which shifts and narrows the parts along the score.
        weights, total = weights * curvature, rows.standardised(filled.sum(1, keepdims=True))[0]
        information = coarse(weights.sum() / of_parts)
        shift = float(np.average(total[:, 0], weights=weights))
        spread = max(round(np.average((total[:, 0] - shift) ** 2, weights=weights), 1), 0.1)
        deviations, correlation = np.sqrt(np.diag(parts.covariance)), parts.correlation
        variance = deviations @ correlation @ deviations
        along = correlation @ deviations / (np.sqrt(variance) or 1)
        informed = information * (correlation + (spread - 1) * np.outer(along, along))
        prior = len(along) / (variance + _LEAST_PRIOR)
        errors = np.linalg.inv(informed / _SELECTION + prior * np.eye(len(along)))
        bias = _bias(informed, pulls @ (standard - shift * along) / of_parts, deviations)
        errors += np.outer(bias, bias) + np.diag((_SHAPE_ERROR * deviations) ** 2)
        to_standard = np.column_stack([-round(shift, 1) * along, np.diag(1 / parts.scales)])
        covariance = to_standard.T @ errors @ to_standard
        # A part of several answers can also be wrong in how they differ.
        n_answers = np.bincount(preparation.variable, preparation.are(Answer))
        covariance[0, 0] += (n_answers - 2).clip(0).sum() / (information + prior)

        has_gap = np.bincount(preparation.variable, preparation.are(Unanswered))
        in_gaps = coarse(weights @ rows.skipped / of_parts)
        by_baseline = [weights.sum()]
        if outcome.has_time:
            by_baseline = outcome.effective_events(scores, rows.weights).tolist()
        return cls(
            baseline=(1 / coarse(np.array(by_baseline) / of_baseline)).tolist(),
            covariance=(covariance + 0.0).tolist(),
            unanswered=(has_gap / in_gaps).tolist(),
        )


def ranges(model: FittedModel, uncertainty: Uncertainty | None, table: Table) -> dict[str, Floats]:
    """The ends of the 95% intervals, as columns of ``predict``."""
    if len(model.parts) != 1 or (model.link.has_risk and uncertainty is None):
        return {}
    if uncertainty is None:
        variances = _filled(model, table)[1][:, None]
    else:
        covariance = np.array(uncertainty.covariance)
        filled, left = _filled(model, table, 1 + covariance[1:, 1:])
        x = np.column_stack([np.ones(len(table)), filled - model.parts[0].centre])
        left += np.vecdot(x @ covariance, x) + np.isnan(table.values()) @ uncertainty.unanswered
        variances = left[:, None] + uncertainty.baseline
    return model.link.ranges(model.sums(table), CRITICAL * np.sqrt(variances))


def _filled(model: FittedModel, table: Table, cost: Floats | float = 1) -> tuple[Floats, Floats]:
    assert isinstance(model.scorer, Linear)
    terms = model.preparation.transform(table)
    parts = parts_of(model.preparation, terms, model.scorer.coefficients[:, 0])
    return model.parts[0].given(parts, np.isnan(table.values()), cost)


def _bias(information: Floats, gradient: Floats, effects: Floats) -> Floats:
    """How far shrinkage has moved the clear effects, by one Newton step towards the plain fit."""
    inverse = np.linalg.inv(information + _RIDGE * np.eye(len(effects)))
    step, errors = inverse @ gradient, np.sqrt(inverse.diagonal())
    clearness = 1 - _CLEAR / (((effects + step) / errors) ** 2).clip(_CLEAR)
    return np.asarray(errors / 2 * np.rint(2 * _BIAS * clearness * step / errors))


def _design_effect(gradients: Floats, groups: NDArray[np.intp] | None) -> float:
    """How many times less the rows tell than independent ones would."""
    if groups is None or not gradients.any():
        return 1
    by_group = sum((np.bincount(groups, each) ** 2).sum() for each in gradients.T)
    return max(float(by_group / (gradients**2).sum()), 1)
