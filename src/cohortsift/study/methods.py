"""The names that --method takes. Each family of methods is a type, which builds its selector."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from cohortsift.errors import InputError, near_names
from cohortsift.information.criteria import CRITERIA
from cohortsift.selection.base import Selector
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.importances import BASELINES
from cohortsift.selection.rules import RULES
from cohortsift.selection.scorers import SCORERS, WITH_WORDING
from cohortsift.settings import Settings


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    _: KW_ONLY
    #: Whether α × wording is added to its scores.
    blended: bool = False
    needs_wording: bool = False
    #: Whether k says how many variables it keeps.
    has_size: bool = True
    #: Whether it runs on the compiled counting kernel.
    is_compiled: bool = False

    @property
    def uses_wording(self) -> bool:
        return self.needs_wording or isinstance(self, Guided)

    def selector(self, settings: Settings) -> Selector:
        """With this family's own settings. Those that families share are set afterwards.

        All but the guided method import theirs only now, as it brings scikit-learn with it.
        """
        raise NotImplementedError


class Guided(Method):
    def selector(self, settings: Settings) -> Selector:
        return GuidedSelector()


@dataclass(frozen=True)
class Criterion(Method):
    criterion: str | None = None
    is_compiled: bool = field(default=True, kw_only=True)

    def selector(self, settings: Settings) -> Selector:
        from cohortsift.selection.information import InformationSelector

        return InformationSelector(**self._counting(settings))

    def _counting(self, settings: Settings) -> dict[str, Any]:
        options = settings.model_dump(include={"beta", "correct_bias", "bins"}, exclude_none=True)
        return dict(
            options, criterion=self.criterion, missing="impute" if settings.impute else "level"
        )


class Vote(Criterion):
    """One criterion's votes, or with none, those of all."""

    def selector(self, settings: Settings) -> Selector:
        from cohortsift.selection.votes import VoteSelector

        resampling: dict[str, Any] = {
            "n_bootstraps": settings.n_bootstraps,
            "half_samples": settings.half_samples,
        }
        return VoteSelector(**self._counting(settings) | resampling)


@dataclass(frozen=True)
class Scoring(Method):
    scorer: str
    rule: str

    def selector(self, settings: Settings) -> Selector:
        from cohortsift.selection.score_selector import ScoreSelector

        scorer = self.scorer + WITH_WORDING * self.blended
        return ScoreSelector(scorer, self.rule, c=settings.deviations)


class Baseline(Method):
    def selector(self, settings: Settings) -> Selector:
        from cohortsift.selection.baselines import BaselineSelector

        return BaselineSelector(self.name)


GUIDED = Guided("guided", "the guided method")
POOLED_VOTE = Vote("vote", "the pooled bootstrap votes of seven information criteria")
NO_SELECTION = Method("all", "no selection", has_size=False)


def _methods() -> Iterator[Method]:
    yield from (GUIDED, POOLED_VOTE)
    for name, criterion in CRITERIA.items():
        yield Vote(f"vote:{name}", f"the bootstrap votes of {criterion.title}", name)
        yield from _plain_and_blended(Criterion(name, f"the {criterion.title} criterion", name))
    for rule, apply in RULES.items():
        for name, scorer in SCORERS.items():
            description = f"{_summary(apply)}, the score being {_summary(scorer)}"
            traits = {"has_size": rule != "threshold", "is_compiled": name in ("mi", "chi2")}
            traits["needs_wording"] = name == "wording"
            plain = Scoring(f"{rule}:{name}", description, name, rule, **traits)
            yield from [plain] if plain.needs_wording else _plain_and_blended(plain)
    yield from (Baseline(name, _summary(baseline)) for name, baseline in BASELINES.items())
    yield NO_SELECTION


def _plain_and_blended(plain: Method) -> list[Method]:
    name, description = plain.name + WITH_WORDING, f"{plain.description} + α × wording"
    return [
        plain,
        replace(plain, name=name, description=description, blended=True, needs_wording=True),
    ]


def _summary(function: object) -> str:
    return (function.__doc__ or "").partition("\n")[0]


METHODS = {method.name: method for method in _methods()}


def method_named(name: str) -> Method:
    folded = name.casefold().replace(" ", "")
    if folded not in METHODS:
        raise InputError(
            f'There is no method "{name}".{near_names(folded, METHODS)} A method is guided, vote, '
            f"vote:CRITERION, a criterion ({', '.join(CRITERIA)}), a baseline "
            f"({', '.join(BASELINES)}, all), or a rule ({', '.join(RULES)}), a colon and a scorer "
            f"({', '.join(SCORERS)}). Add +wording to a criterion or a scorer to blend wording in."
        )
    return METHODS[folded]
