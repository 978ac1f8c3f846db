"""The scale on which a number is modelled, and the bounds that it cannot pass."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.special import softmax

from cohortsift.outcomes.link import literal
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import round_step, widened

Ends = tuple[float | None, float | None]
#: So many people at the very end of the values mark a floor or a ceiling, which is no one's own.
_AT_AN_END = 5
#: Shares, marks out of ten and percentages end at these, if they come this near.
_USUAL_TOPS, _NEAR = (1, 10, 100), 0.8
_MOST_SKEW, _FEWEST_ROWS = 0.5, 25
#: With its mean more deviations than this above zero, as for blood pressure, a logarithm is all
#: but a straight line.
_FAR_FROM_ZERO = 4
_SHARES = np.linspace(0.05, 1, 20)


class Scale(BaseModel):
    """
    >>> Scale(transform="log", shift=1).back(np.array([0.0])).tolist()
    [0.0]
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    transform: Literal["none", "sqrt", "log"] = "none"
    #: Added before the logarithm is taken, where some outcomes are zero.
    shift: float = 0
    #: In the outcome's own units; None where it has no end.
    bounds: Ends = (None, None)

    @classmethod
    def plain(
        cls,
        y: Floats,
        weights: Floats,
        listed: tuple[float, float] | None,
        groups: NDArray[np.intp] | None = None,
    ) -> Self:
        """The outcome as it is, within the ends that a codebook has ``listed`` or the rows show."""
        y, people = y[weights > 0], as_people(weights[weights > 0])
        low, high = float(y.min()), float(y.max())
        if listed and listed[0] <= low and high <= listed[1]:
            return cls(bounds=listed)
        has_floor, has_ceiling = (
            (people[at].sum() if groups is None else len(np.unique(groups[weights > 0][at])))
            >= _AT_AN_END
            for at in (y == low, y == high)
        )
        has_floor |= low == 1 and not (y % 1).any()
        bottom = low if has_floor else 0.0 if low >= 0 else None
        top = high if has_ceiling else None
        for usual in _USUAL_TOPS:
            # Body weights from 45 to 98 kg are no percentages.
            fills_it = high == usual or low <= (1 - _NEAR) * usual or skew(y, people) < -_MOST_SKEW
            if low >= 0 and _NEAR * usual <= high <= usual and fills_it:
                top = top or usual
        return cls(bounds=(bottom, top))

    def others(self, y: Floats, weights: Floats) -> list[Self]:
        """The scales worth trying as well, if these outcomes are positive and skewed."""
        y, people = y[weights > 0], as_people(weights[weights > 0])
        low, shift = self.bounds[0], 0.0
        if low is None or low < 0 or people.sum() < _FEWEST_ROWS or skew(y, people) <= _MOST_SKEW:
            return []
        mean = np.average(y, weights=people)
        if mean**2 > _FAR_FROM_ZERO**2 * np.average((y - mean) ** 2, weights=people):
            return []
        if not y.all():  # Zero then lies a usual step below the small values, in any units.
            small = np.quantile(y[y > 0], 0.25, weights=people[y > 0], method="inverted_cdf")
            shift = round_step(small / 2)
        changes = {"transform": "sqrt"}, {"transform": "log", "shift": shift}
        return [self.model_copy(update=each) for each in changes]

    def forward(self, y: Floats) -> Floats:
        if self.transform == "log":
            with np.errstate(divide="ignore"):
                return np.asarray(np.log(np.maximum(y + self.shift, 0)))
        return np.sqrt(np.maximum(y, 0)) if self.transform == "sqrt" else y

    def back(self, scores: Floats) -> Floats:
        """In the outcome's own units, and within its bounds."""
        if self.transform == "log":
            scores = np.exp(scores) - self.shift
        elif self.transform == "sqrt":
            scores = np.maximum(scores, 0) ** 2
        return within(scores, self.bounds)

    def back_formula(self, score: str, exp: str) -> str:
        if self.transform == "log":
            score = exp.format(score) + f" - {literal(self.shift)}" * bool(self.shift)
        elif self.transform == "sqrt":
            score = f"max({score}, 0) * max({score}, 0)"
        return within_formula(score, self.bounds)

    def to_mean(self, usual: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
        """A factor and an addend that take ``back``'s ``usual`` outcomes to the mean of ``y``.

        Errors multiply on the log scale, and add their variance on that of square roots. That
        gives the largest addend. Where errors grow faster, as when most outcomes are zero, less of
        the mean is everyone's alike, so the smaller addends are weighed by their quasi-likelihood.
        """
        wanted, found = (float(np.average(each, weights=weights)) for each in (y, usual))
        if self.transform == "none" or not wanted:
            return 1, 0
        most = wanted - found
        most *= self.shift / (found + self.shift) if self.transform == "log" else 1
        if not found:
            return 1, wanted
        if most <= 0:
            return wanted / found, 0
        addends = most * _SHARES
        means = addends[:, None] + np.outer(wanted - addends, usual / found)
        dispersion = np.average((y - means[-1]) ** 2, weights=weights) / wanted
        chances = softmax(np.log(means) @ (weights * y) / (dispersion or 1))
        return (wanted - (addend := float(chances @ addends))) / found, addend

    def reach(self, y: Floats) -> tuple[float, float]:
        """The bounds. A curve that rises ever faster must also stop, just past these outcomes."""
        low, high = self.bounds
        if high is None:
            high = np.inf if self.transform == "none" else widened(0, y.max())[1]
        return -np.inf if low is None else low, high

    @property
    def name(self) -> str:
        """What is modelled, as it stands in a sentence."""
        shifted = f" plus {self.shift:g}" * bool(self.shift)
        prefix = {"none": "", "sqrt": "the square root of ", "log": "the natural logarithm of "}
        return f"{prefix[self.transform]}the outcome{shifted}"


def within(values: Floats, ends: Ends) -> Floats:
    low, high = ends
    return np.clip(values, -np.inf if low is None else low, np.inf if high is None else high)


def within_formula(value: str, ends: Ends) -> str:
    for function, end in zip(("max", "min"), ends, strict=True):
        value = value if end is None else f"{function}({value}, {literal(end)})"
    return f"({value})"


def within_words(ends: Ends) -> str:
    """
    >>> within_words((0, None)), within_words((0, 27.0)), within_words((None, None))
    ('at 0 or above', 'between 0 and 27', '')
    """
    low, high = (None if end is None else f"{end:.6g}".replace("-", "−") for end in ends)
    if low and high:
        return f"between {low} and {high}"
    return f"at {low} or above" if low else f"at {high} or below" if high else ""


def skew(values: Floats, weights: Floats) -> float:
    centred = values - np.average(values, weights=weights)
    centred = centred / (np.abs(centred).max() or 1)
    second, third = (np.average(centred**power, weights=weights) for power in (2, 3))
    return float(third / second**1.5) if second else 0.0


def as_people(weights: Floats) -> Floats:
    """Whole numbers count repeated rows. Under other weights, each row is one person."""
    return weights if not (weights % 1).any() else np.ones(len(weights))
