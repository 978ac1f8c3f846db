"""The outcome of new people, defined as the model's own was."""

import re
from collections.abc import Collection
from dataclasses import fields, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind
from cohortsift.cohort.answers import answers_in, fold, matching_codes
from cohortsift.derived import Derived
from cohortsift.errors import InputError, listing
from cohortsift.outcomes import Link, Survival
from cohortsift.outcomes.classes import ClassRisks
from cohortsift.outcomes.ordinal import LevelRisks
from cohortsift.outcomes.survival.sweeps import CENSORED
from cohortsift.readers.align import align
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.units import are_one_unit
from cohortsift.readers.recoding import as_number
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import OutcomeEntry
from cohortsift.settings import Settings
from cohortsift.stats.newton import Floats
from cohortsift.study.prepare.outcome.definition import Categories, Definition, TimeToEvent
from cohortsift.study.prepare.outcome.kinds import define
from cohortsift.study.prepare.outcome.unknown import without_unknown
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.validate.given import Given

#: Weeks and months, the closest units, differ by 4.3. A long study may well outlast a horizon.
_TIMES_SHORTER, _TIMES_LONGER, _TIMES_RARER = 3.5, 10, 5
#: A concordance this far below chance is no weak model.
_REVERSED = 0.1
_FEW_FOLLOWED = 10


def earlier_case(cohort: Cohort, settings: Settings, earlier: OutcomeEntry) -> tuple[str, ...]:
    """The answer that made a case in the run, where no --case named it and these data have it."""
    if settings.case or settings.outcome != earlier.name or earlier.name not in cohort.variables:
        return settings.case
    if not (found := _answers_named(earlier.case, earlier.name)):
        return ()
    variable = cohort.variable(earlier.name)
    with checks.quietly():
        known = without_unknown(
            cohort.columns([earlier.name]), [variable], (), has_time=bool(settings.time)
        )
    answers = known[earlier.name]
    for each in settings.competing:
        answers = answers[~answers.isin(matching_codes(each, answers, variable.choices))]
    if len(answers_in(answers)) > 2:  # A third answer is new, and the user must place it.
        return ()
    code, label = found[0]
    if code == "1" and not {*answers_in(answers)} <= {0, 1}:
        code = ""  # It was a case beside 0. Beside 2 it is often none.
    words = (each for each in (label, code) if each)
    return tuple(each for each in words if matching_codes(each, answers, variable.choices))[:1]


def ask_if_its_codes_moved(cohort: Cohort, run: Findings) -> None:
    """The run's --case is about to be used here. A 1 that stood beside 0 is often none beside 2."""
    outcome, earlier = run.settings.outcome, run.record.outcome
    is_one = isinstance(outcome, str)
    if not (run.settings.case or (not isinstance(outcome, str) and outcome.case)):
        return
    patterns = [outcome] if isinstance(outcome, str) else [*outcome.any, *outcome.all]
    names = [n for n in cohort.variables if any(n == p or fnmatchcase(n, p) for p in patterns)]
    given = {fold(each) for name in names for each in answers_in(cohort.column(name))}
    now = sorted(int(each) for each in given if re.fullmatch(r"-?\d+", each))
    code, label = next(iter(_answers_named(earlier.case, names[0]) if names else ()), ("", ""))
    if label and cohort.variables[names[0]].choices.get(as_number(code), code) != code:
        return  # Both have a label for it, and those are compared.
    # Runs of earlier formats do not list their codes.
    then = earlier.codes or [0, 1] * (code == "1")
    # Beside 1 alone, a 2 is more often the event than the competing one that it was.
    plain = {each for each in then if str(each) not in run.settings.competing}
    if any(codes - {*now} and {*now} - codes for codes in ({*then}, plain)):
        here, there = (listing(each, most=10, quote=False) for each in (now, then))
        definition = run.record.definition
        checks.stop(
            "other-coding",
            f"The outcome is coded {here} here, but {there} in the model's study. There, "
            f"{definition[0].lower()}{definition[1:]}"
            + " Say which are cases here with --case."
            * is_one,
            columns=names,
            remedies=[
                checks.Remedy(f"If {each} makes a case", {"case": [str(each)]})
                for each in now[::-1] * (is_one and len(now) == 2)
            ],
            as_is="If the codes mean what they did",
        )


def competing_here(cohort: Cohort, settings: Settings, columns: Collection[str]) -> tuple[str, ...]:
    """The run's ``columns``, and its answers unless nobody here had a competing event."""
    if not (isinstance(settings.outcome, str) and settings.outcome in cohort.variables):
        return settings.competing
    answers = cohort.column(settings.outcome)
    labels = cohort.variable(settings.outcome).choices
    return tuple(
        each
        for each in settings.competing
        if each not in settings.case
        if each in columns or answers.nunique() > 2 or matching_codes(each, answers, labels)
    )


def _answers_named(description: str, name: str) -> list[tuple[str, str]]:
    """Each code with its label, if it has one, from a definition in words.

    >>> _answers_named("the time (days) until y = 2 (Dead), with y = 1 as a competing event", "y")
    [('2', 'Dead'), ('1', '')]
    """
    end = rf"(?=$|, with | or = | or {re.escape(name)} | as a competing event)"
    return re.findall(
        rf"(?:^|until |with ){re.escape(name)} = (.+?)(?: \((.+?)\))?{end}", description
    )


def defined(
    cohort: Cohort,
    settings: Settings,
    link: Link | None,
    earlier: OutcomeEntry | None,
    derived: Derived,
) -> tuple[Definition, pd.DataFrame]:
    """With the answers that it is read from. Levels and classes are the model's, in its order."""
    if not isinstance(link, LevelRisks | ClassRisks):
        definition = define(cohort, settings, derived)
        if earlier:
            _compare(definition, earlier)
        return definition, cohort.columns(definition.columns)
    levels = tuple(link.levels if isinstance(link, LevelRisks) else link.classes)
    number = define(cohort, settings.model_copy(update={"kind": "continuous"}), derived)
    shared = {each.name: getattr(number, each.name) for each in fields(Definition)}
    titles = (earlier and earlier.labels) or map(str, levels)
    choices = dict(zip(levels, titles, strict=True))
    shared["questions"] = (replace(number.questions[0], kind=Kind.NOMINAL, choices=choices),)
    definition = Categories(**shared, levels=levels, ordered=isinstance(link, LevelRisks))
    answers = align(cohort, definition.variables)
    replace(definition, seen=(frozenset(levels),)).refuse_other_coding(answers)
    return definition, answers


def _compare(definition: Definition, earlier: OutcomeEntry) -> None:
    """The same column may mean something else here."""
    then = dict(_answers_named(earlier.case, earlier.name))
    for code, label in _answers_named(definition.description, earlier.name):
        if label and then.get(code) and folded(label) != folded(then[code]):
            checks.stop(
                "other-outcome",
                f'In "{earlier.name}", {code} means "{label}" here, but meant "{then[code]}" when '
                "the model was made. Name the answer that makes a case with --case.",
                columns=[earlier.name],
                as_is="If they mean the same",
            )
    if definition.unit and earlier.unit and not are_one_unit(definition.unit, earlier.unit):
        checks.stop(
            "other-unit",
            f'"{definition.name}" is in {definition.unit} here, but the model predicts it in '
            f"{earlier.unit}. Convert it.",
            columns=[definition.name],
            as_is="If they are one unit",
        )


def check_follow_up(
    definition: TimeToEvent, outcome: Survival, risks: Floats, earlier_unit: str | None
) -> None:
    """``risks`` are the model's, by its first horizon, which is in the model's own units."""
    horizon, end = outcome.horizons[0], float(np.quantile(outcome.time, 0.9))
    observed = float(outcome.follow_up.risk_by(horizon, np.ones((1, len(outcome))))[0])
    predicted, unit, seen = float(risks.mean()), definition.time_unit, ""
    if unit and earlier_unit and unit != earlier_unit:
        seen = f"Follow-up is in {unit} here, but the model's horizon is in {earlier_unit}."
    elif unit and earlier_unit and definition.clock.start:
        pass  # Dates have no other unit.
    elif _TIMES_SHORTER * end < horizon and 2 * observed > predicted:
        seen = f"Follow-up ends long before the model's horizon of {horizon:g}, with many events."
    elif end > _TIMES_LONGER * horizon and _TIMES_RARER * observed < predicted:
        seen = f"Nearly all the events come long after the model's horizon of {horizon:g}."
    if seen:
        columns = definition.clock.columns
        checks.stop(
            "time-units",
            f"{seen} If {listing(columns)} is in other units, convert it to the model's.",
            columns=columns,
            as_is="If the units are the same",
        )
        return
    reached = [each for each in outcome.horizons if outcome.is_followed_to(each)]
    if beyond := [f"{each:g}" for each in outcome.horizons if each not in reached]:
        message = (
            f"Nobody is followed up to {listing(beyond, quote=False)}, so the risks by then cannot "
            "be judged, and the concordance covers a shorter time."
        )
        hint = f" Pass --horizon {max(reached):g}." if reached and horizon not in reached else ""
        checks.caution("external-lacks", message, private=message + hint)
    for each in reached:
        is_followed = outcome.time >= each
        if is_followed.sum() < _FEW_FOLLOWED <= (~is_followed & (outcome.status == CENSORED)).sum():
            checks.caution(
                "external-lacks",
                f"Fewer than {_FEW_FOLLOWED} people are followed up to {each:g}. Late events go "
                "unseen, so the observed risk by then may be too low, whatever its interval.",
            )


def ask_if_reversed(given: Given, scores: Floats, people: People, definition: Definition) -> None:
    """No difference between hospitals makes a model rank people clearly the wrong way round."""
    outcome, weights = people.outcome, people.outcome.as_row(people.weights)
    # Chance has an SD of about 0.3 over the root of the cases.
    margin = max(_REVERSED, 0.9 / np.sqrt(max(outcome.scarcest(people.units)[0], 1)))
    if not outcome.discrimination(scores, weights)[0] < 0.5 - margin:
        return
    if given.published and given.published.risk:
        checks.stop(
            "risk-scale",
            "The higher the given risk, the rarer the outcome. If it is the chance of not having "
            'the outcome, write risk = "1 - p", or "100 - p" for percentages.',
            columns=given.published.formula.names,
            as_is="If it is the risk",
        )
        return
    checks.stop(
        "other-outcome",
        f'The model ranks these people the wrong way round. Check that "{definition.name}" and '
        "the model's variables are coded as they were for the model"
        + (", and the formula's signs." if given.published else ".")
        + " --case names the answer that makes a case." * outcome.has_risk,
        columns=definition.columns,
        as_is="If all is coded alike",
    )


def at_horizons(link: Link, asked: tuple[float, ...]) -> Link:
    """Those of a model's own that are asked for, in that order."""
    if link.kind != "survival" or not asked:
        return link
    hazards = dict(zip(link.horizons, link.baseline_hazard, strict=True))
    if not hazards.keys() >= set(asked):
        known = listing((f"{each:g}" for each in hazards), most=10, quote=False)
        raise InputError(f"The model gives risks only by {known}, so --horizon can name no other.")
    asked = tuple(dict.fromkeys(asked))
    return link.model_copy(
        update={
            "horizons": list(asked),
            "baseline_hazard": [hazards[each] for each in asked],
            "threshold": link.threshold if asked[0] == link.horizons[0] else None,
        }
    )
