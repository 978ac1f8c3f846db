"""Unordered classes. A class's probability is in proportion to the exponential of its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logit, softmax

from cohortsift.cohort import Code, as_code
from cohortsift.errors import counted, listing
from cohortsift.outcomes.base import Classified, Labels, Scored, Words, headline_variance
from cohortsift.outcomes.binary import Binary, yes_or_no
from cohortsift.outcomes.link import BaseLink, Output
from cohortsift.outcomes.slopes import SLOPE, calibration_slope
from cohortsift.stats.concordance import concordance_influence
from cohortsift.stats.logistic import MultinomialLoss
from cohortsift.stats.metrics import Measured, Metric, ratio, weighted_aurocs
from cohortsift.stats.newton import Floats, Loss


class ClassRisks(BaseLink):
    kind: Literal["classes"] = "classes"
    #: In the order of the scores, with each one's share of the training rows.
    classes: list[Code]
    shares: list[float]

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        chances = zip(self.classes, softmax(scores, axis=1).T, strict=True)
        likeliest = np.array(self.classes, object)[scores.argmax(axis=1)]
        return {"prediction": likeliest} | {f"probability_{name}": each for name, each in chances}

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        total = " + ".join(map(exp.format, scores))
        return [
            Output(f"probability_{code}", str(name), f"{exp.format(score)} / ({total})")
            for code, name, score in zip(self.classes, names or self.classes, scores, strict=True)
        ]

    def meaning(self) -> str:
        return "The prediction is the likeliest class, and each class has its probability."

    def by_hand(self) -> str:
        return (
            "Each class has a score: its intercept plus the sum of its coefficient × z. Its "
            "probability is exp(score), divided by the sum of that over all the classes."
        )


@dataclass(frozen=True)
class Classes(Classified):
    kind: ClassVar[str] = "classes"
    words: ClassVar[Words] = Words(
        classifier="logistic",
        regression="multinomial logistic regression",
        definition="The outcome is {}.",
        effect="Sets apart",
        towards="the outcome's class (classes have no order, so give every strength as positive)",
        measure="Odds ratio",
        reading="Given one new person of a class and one of any other, the model gives the first "
        "the higher probability of that class {} times in 100; a coin manages 50.",
        metrics="The AUROC is the mean over the classes, each against the rest. Accuracy takes the "
        "likeliest class as the call. A lower Brier score is better.",
        methods="Discrimination was measured by the mean AUROC of each class against the rest.",
        part="Class",
    )
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("auroc", "AUROC", chance=0.5, variance=headline_variance),
        Metric("accuracy", "Accuracy"),
        Metric("balanced_accuracy", "Balanced accuracy"),
        Metric("brier", "Brier score", direction=-1, bounds=(0, 2)),
        SLOPE,
    )

    #: The classes' labels, if they are codes.
    named: tuple[str, ...] = ()

    @property
    def titles(self) -> Sequence[str]:
        return self.named or [str(each) for each in self.classes]

    @property
    def _members(self) -> NDArray[np.bool_]:
        """Classes by rows."""
        return np.asarray(np.arange(len(self.classes))[:, None] == self.y)

    def to_learn_from(self) -> Classified:
        return self if self._members.any(axis=1).all() else classes_of(self.classes[self.y])

    def scarcest(self, groups: Labels | None) -> tuple[int, str]:
        counts = self.people(groups)
        rarest = self.titles[int(counts.argmin())]
        return counts.min(), f'{counted(counts.min(), "person", "people")} in the class "{rarest}"'

    def response(self, weights: Floats) -> Floats:
        shares = self.shares(weights)
        return np.asarray((self._members.T - shares) / np.sqrt(shares))

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        """As in discriminant analysis."""
        return np.asarray(coefficients @ within / np.sqrt(self.shares(weights)))

    @property
    def n_scores(self) -> int:
        return len(self.classes)

    @property
    def information(self) -> float:
        return 1 / len(self.classes)

    def loss(self, terms: Floats) -> Loss:
        return MultinomialLoss(terms, self.y, len(self.classes))

    def baseline(self, weights: Floats) -> Floats:
        return self.log_counts(weights)

    def intercept(self, baseline: Floats) -> Floats:
        return np.asarray(baseline - baseline[0])

    def link(self, scores: Floats, weights: Floats) -> ClassRisks:
        classes = [as_code(each) for each in self.classes]
        return ClassRisks(classes=classes, shares=self.shares(weights).tolist())

    def discrimination(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        pairs = zip(self._members, scores.T, strict=True)
        return _mean_of_known([weighted_aurocs(*pair, weights) for pair in pairs])

    def headline(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        return self.discrimination(log_softmax(scores, axis=1), weights)

    def influence(self, scores: Floats) -> Floats:
        pairs = zip(self._members.astype(int), log_softmax(scores, axis=1).T, strict=True)
        return _mean_of_known([concordance_influence(*pair) for pair in pairs])

    def measure(self, scores: Floats, link: ClassRisks, weights: Floats) -> Measured:
        right, total = scores.argmax(axis=1) == self.y, weights.sum(axis=1)
        recalls = [ratio(weights @ (right & each), weights @ each) for each in self._members]
        return Measured(
            auroc=self.headline(scores, weights),
            accuracy=weights @ right / total,
            balanced_accuracy=_mean_of_known(recalls),
            brier=weights @ ((softmax(scores, axis=1) - self._members.T) ** 2).sum(axis=1) / total,
            calibration_slope=lambda: calibration_slope(self, scores, weights),
        )

    def one_score_each(self) -> dict[str, Binary]:
        each_class = zip(self.titles, self._members, strict=True)
        return {title: Binary(y.astype(np.intp), np.arange(2)) for title, y in each_class}

    def parts(self, scored: Scored) -> dict[str, Scored]:
        log_odds = logit(softmax(scored.scores, axis=1).clip(1e-12, 1 - 1e-12)).T
        each_class = zip(self.titles, self._members, log_odds, scored.link.shares, strict=True)
        return {title: yes_or_no(y, odds, share, scored) for title, y, odds, share in each_class}

    def columns(self) -> dict[str, NDArray[np.bool_]]:
        return dict(zip(self.titles, self._members, strict=True))

    def counts(self) -> dict[str, Any]:
        return {"classes": {title: rows.sum() for title, rows in self.columns().items()}}

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        sizes = (f"{size:,} “{name}”" for name, size in counts["classes"].items())
        return listing(sizes, most=6, quote=False)

    @staticmethod
    def fewest(counts: Mapping[str, Any]) -> tuple[int, str]:
        return min(counts["classes"].values()), "member of the rarest class"


def classes_of(y: NDArray[Any]) -> Classified:
    classes, labels = np.unique(y, return_inverse=True)
    return (Binary if len(classes) == 2 else Classes)(labels, classes)


def _mean_of_known(by_class: Sequence[Floats]) -> Floats:
    """Test rows may lack a class."""
    return np.asarray(np.ma.masked_invalid(by_class).mean(axis=0).filled(np.nan))
