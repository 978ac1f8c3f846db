"""The losses of logistic regression. Their parameters are the coefficients, then the intercepts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax

from cohortsift.compiled import dense, kernel, part
from cohortsift.stats.descent import Problem, descend
from cohortsift.stats.loops import add_gram, combine, dot, exp_of_negative, fill, log_of_positive
from cohortsift.stats.newton import CompiledLoss, Derivatives, Floats, weighted_gram

_LARGEST_EXPONENT = 700


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times quicker than by logaddexp."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


class LogisticLoss(CompiledLoss):
    def __init__(self, terms: Floats, is_case: NDArray[Any]) -> None:
        # By columns, so that the sums over rows run along the memory.
        self.design, self._y = np.empty((terms.shape[1] + 1, len(terms))).T, dense(is_case)
        self.design[:, :-1], self.design[:, -1] = terms, 1

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        against = parameters @ self.design.T * (1 - 2 * self._y)
        return np.asarray(np.vecdot(weights, softplus(against)))

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        risk = 1 / (1 + np.exp(np.minimum(-parameters @ self.design.T, _LARGEST_EXPONENT)))
        gradient = weights * (risk - self._y) @ self.design
        return gradient, lambda: weighted_gram(self.design, weights * risk * (1 - risk))

    def descend(self, problem: Problem) -> None:
        assert problem.weights.shape[1] == len(self._y) and problem.found.shape[1] == len(
            self.design.T
        )
        _descend((self.design.T, self._y, np.empty((2, len(self._y)))), problem)

    def working(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
        risk = expit(self.design @ parameters)
        return self._y - risk, risk * (1 - risk)

    def gradients(self, parameters: Floats, weights: Floats) -> Floats:
        return np.asarray(-self.working(parameters, weights)[0][:, None] * self.design)


@part
def _evaluate(
    data: Any, weights: Floats, _: bool, parameters: Floats, gradient: Floats, curvature: Floats
) -> float:
    columns, y, scratch = data
    residuals, variances, value = scratch[0], scratch[1], 0.0
    combine(columns, parameters, residuals)
    for row in range(len(y)):
        score, weight = residuals[row], weights[row]
        odds = exp_of_negative(-abs(score))
        likelier = 1 / (1 + odds)
        value += weight * (
            log_of_positive(1 + odds) + ((score if score > 0 else 0.0) - y[row] * score)
        )
        residuals[row] = weight * ((likelier if score > 0 else odds * likelier) - y[row])
        variances[row] = weight * odds * likelier * likelier
    for at in range(len(columns)):
        gradient[at] = dot(columns[at], residuals)
    if len(curvature):
        for at in range(len(columns)):
            fill(curvature[at], 0.0)
        add_gram(curvature, 1.0, columns, variances)
    return value


@kernel
def _descend(data: Any, problem: Problem) -> None:
    descend(_evaluate, data, problem)


class MultinomialLoss:
    """Each term, and then the intercept, has a parameter for every class."""

    def __init__(self, terms: Floats, labels: NDArray[np.intp], n_classes: int) -> None:
        self._design = np.column_stack([terms, np.ones(len(terms))])
        # Classes by rows: sums over a few classes are much quicker this way round.
        self._observed = np.arange(n_classes)[:, None] == labels

    def _log_chances(self, parameters: Floats) -> Floats:
        by_class = parameters.reshape(len(parameters), -1, len(self._observed)).mT
        return np.asarray(log_softmax(by_class @ self._design.T, axis=1))

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        return np.asarray(
            -np.vecdot(weights, (self._log_chances(parameters) * self._observed).sum(1))
        )

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        chances, design = np.exp(self._log_chances(parameters)), self._design
        gradient = ((chances - self._observed) * weights[:, None] @ design).mT

        def curvature() -> Floats:
            n_classes = len(self._observed)
            found = np.empty((len(weights), parameters.shape[1], parameters.shape[1]))
            for a, b in zip(*np.triu_indices(n_classes), strict=True):
                block = weighted_gram(design, weights * chances[:, a] * ((a == b) - chances[:, b]))
                found[:, a::n_classes, b::n_classes] = found[:, b::n_classes, a::n_classes] = block
            return found

        return gradient.reshape(parameters.shape), curvature
