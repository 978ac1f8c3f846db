"""The report's section on each variable's own association, and the files for PLINK."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.appraisal.masking import WITHHELD, coarse_p
from cohortsift.association.regression import FIRTH
from cohortsift.errors import counted, listing
from cohortsift.outcomes.base import DIFFERENCE
from cohortsift.report.phrases import estimate, number, wording_of
from cohortsift.report.sections.parts import Figure, Part, Table
from cohortsift.report.views import as_shown, measured, placed, region_of
from cohortsift.runs.files import MODEL, SCORE_FREQUENCIES, SCORE_WEIGHTS
from cohortsift.runs.findings import Findings

MASKED = " Figures that could give a masked count away are rounded or withheld."
#: Among so many tests, as among variants, it matters how far below 0.001 a p is.
_MANY_TESTS = 1000
_FEWEST_TO_PLOT, _MOST_REGIONS, _MOST_IN_GROUP = 20, 3, 8
#: The first screen names the members of a group from this r².
_NAMED_AT_ONCE = 0.5
#: A member of a group that is further from its pick than this r² is no stand-in for it.
_RELATED = 0.25
_PLURAL_UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")


def section(run: Findings) -> Iterator[Part]:
    if not run.record.associations:
        return
    table, forced = run.tables["associations"], _planned(run)
    table = table[~table["variable"].isin(forced)]
    n_found = (table["p_adjusted"] < 0.05).sum()
    allowing = " allowing for the confounders," * bool(run.record.confounders)
    text = f"Each candidate was also tested on its own in the training rows,{allowing} as a "
    text += "straight line."
    if len(table):
        found = f"{n_found:,}" if n_found else "none"
        text += (
            f" The adjusted p is under 0.05 for {found} of the {table['p'].count():,}"
            f"{' that were not forced in' * bool(forced)}."
        )
    if 0 < table["fewest"].count() < len(table):  # Some are shown as picks, and some are not.
        text += (
            f" The {'other ' * bool(forced)}picks’ own figures are inflated by selection: they "
            "were picked for looking strong in these same people, so expect weaker effects in a "
            "new study."
        )
    yield text
    yield _picks(run)
    if len(groups := _informative_groups(run)):
        yield _groups(groups)
    yield from _figures(run)


def _planned(run: Findings) -> tuple[str, ...]:
    """The forced variables, whose p is not adjusted. Earlier releases adjusted it."""
    return run.settings.force if run.record.regression else ()


def linked(run: Findings) -> dict[str, pd.DataFrame]:
    """By pick: the closer variables of its group that were not kept, with their ``text``.

    Its own item's other summaries are left to the table of groups, as they are the same pick.
    """
    items = {each.name: each.summary.item for each in run.models[MODEL].variables if each.summary}
    groups = _informative_groups(run)
    stems = groups["variable"].map(lambda name: name.rpartition("_")[0])
    is_idle = groups["is_kept"] | (stems == groups["pick"].map(items))
    others = groups[~is_idle & (groups["r2"] >= _NAMED_AT_ONCE)]
    return dict(list(others.assign(text=wording_of(others)).groupby("pick", sort=False)))


def in_words(others: pd.DataFrame, column: str = "text", most: int = 3) -> str:
    named = (
        f"“{text}” (r² {r2:.2f})" for text, r2 in zip(others[column], others["r2"], strict=True)
    )
    return listing(list(named), most=most, quote=False)


def _informative_groups(run: Findings) -> pd.DataFrame:
    """Those in which a variable that was not kept could stand in for the pick."""
    groups = run.tables.get("groups", pd.DataFrame(columns=["pick", "variable", "wording", "r2"]))
    groups = groups.assign(is_kept=groups["variable"].isin(run.tables["selected"]["variable"]))
    groups = groups[groups["r2"] >= _RELATED]
    return groups[groups["pick"].isin(groups.loc[~groups["is_kept"], "pick"])]


def _picks(run: Findings) -> Table:
    name, table = run.record.kind.effect, as_shown(run)
    picks = table.dropna(subset=["rank", "fewest"]).sort_values("rank").reset_index(drop=True)
    is_masked, title = picks["is_coarse"], run.record.in_unit(name.replace("_", " ").capitalize())
    units = {each.name: each.unit for each in run.models[MODEL].variables}
    cells = {"Variable": wording_of(picks)}
    cells["For"] = pd.Series([contrast(row, units) for row in picks.to_dict("records")])
    for prefix, heading in {"": title, "conditional_": "Given the earlier picks"}.items():
        ends = picks[[f"{prefix}{name}{end}" for end in ("", "_low", "_high")]].to_numpy()
        marks = np.where(picks[f"{prefix}test"] == FIRTH, " †", "")
        cells[heading] = pd.Series(map(effect_text, ends, is_masked)) + marks
        cells["Its p" if prefix else "p"] = p_texts(run, picks[f"{prefix}p"], is_masked)
        if not prefix:
            cells["Adjusted p"] = p_texts(run, picks["p_adjusted"], is_masked)
    shown = pd.DataFrame(cells)
    shown.loc[picks["variable"].isin(_planned(run)), "Adjusted p"] = "forced in"
    shown.loc[picks["is_withheld"], shown.columns[2:]] = [WITHHELD, "", "", WITHHELD, ""]
    caption = "Brackets hold 95% intervals. Adjusted p is the false discovery rate."
    if picks["per"].str.contains(" against ").any() and "associations_by_answer" in run.tables:
        caption += " Of several answers the strongest is shown, and p is for all of them together."
    if "class" in picks:
        caption += " Each class is set against the rest. The strongest is shown, with its p times "
        caption += "the number of classes."
    if run.record.data.competing and name != DIFFERENCE:
        caption += " Hazards are Fine and Gray’s."
    if shown.apply(lambda column: column.str.contains("†")).any(axis=None):
        caption += " † With Firth’s correction, as the plain estimate is infinite. Its interval "
        caption += "and p are Wald’s."
    caption += MASKED * bool((is_masked | picks["is_withheld"]).any())
    heading = f"The picks’ {name.replace('_', ' ')}s, each on its own"
    return Table("tables/associations.csv", heading, caption, shown, ["Variable", "For"])


def contrast(row: Mapping[Any, Any], units: Mapping[str, str | None]) -> str:
    per, allele = row["per"], row.get("allele")
    if per == "allele":
        per = "each copy" + f" of {allele}" * (isinstance(allele, str) and allele != "present")
    elif per == "step of the scale":
        per = "each step up"
    elif (step := re.fullmatch(r"([\d.]+) units?", per)) and (unit := units.get(row["variable"])):
        is_plural = step[1] == "1" and unit.casefold() in _PLURAL_UNITS
        per = f"{step[1]} {unit[:-1] if is_plural else unit}"
    return f"{per}; {row['class']} against the rest" if "class" in row else per


def effect_text(figure: np.ndarray, is_coarse: bool) -> str:
    """
    >>> effect_text(np.array([1.8234, 1.214, 2.7]), False)
    '1.82 (1.21 to 2.70)'
    >>> effect_text(np.array([18.2, 4.1, 81]), True)
    '18 (4 to 81)'
    >>> effect_text(np.array([0.018, 0.0011, 0.28]), False)
    '0.018 (0.001 to 0.280)'
    """
    if np.isnan(figure[0]):
        return ""
    width = figure[2] - figure[1] or 1
    decimals = (
        max(int(np.clip(-np.floor(np.log10(width / 2)), 0, 6)), 2 - (abs(figure[0]) >= 10))
        - is_coarse
    )
    if not is_coarse and 5e-5 <= figure[1] < figure[0] < 1:  # A ratio's end is never 0.
        decimals = max(decimals, int(-np.floor(np.log10(2 * figure[1]))))
    return estimate(list(figure), decimals)


def p_texts(run: Findings, ps: pd.Series, is_coarse: pd.Series) -> pd.Series:
    data, texts = run.record.data, pd.Series(map(_p_text, ps, is_coarse), ps.index, object)
    is_screen = data.genotypes or data.candidates >= _MANY_TESTS
    return texts if is_screen else texts.mask(ps < 0.001, "<0.001")


def _p_text(p: float, is_coarse: bool) -> str:
    """
    >>> _p_text(0.0312, False), _p_text(4.2e-8, False), _p_text(4.2e-8, True), _p_text(0, False)
    ('0.031', '4.2 × 10⁻⁸', '<10⁻⁷', '<10⁻³⁰⁰')
    """
    if np.isnan(p) or p >= 0.001:
        return "" if np.isnan(p) else f"{p:#.{2 - is_coarse}g}".rstrip(".")
    raised = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    if is_coarse or p <= 1e-300:
        return "<10" + str(round(np.log10(coarse_p(p)))).translate(raised)
    digits, power = f"{p:.1e}".split("e")
    return f"{digits} × 10{str(int(power)).translate(raised)}"


def _groups(groups: pd.DataFrame) -> Table:
    sizes = groups.groupby("pick")["variable"].transform("size")
    picks = wording_of(groups).groupby(groups["pick"]).transform("first")
    is_other_pick = groups["is_kept"] & (groups["variable"] != groups["pick"])
    cells = {
        "pick": picks + sizes.map(": a group of {:,}".format),
        "Variable": wording_of(groups) + np.where(is_other_pick, " (also kept)", ""),
        "r² with the pick": groups["r2"].map(number),
        "Chance that it carries the signal": groups["probability"].map(
            "{:.0%}".format, na_action="ignore"
        ),
    }
    shown = pd.DataFrame(cells).groupby(groups["pick"]).head(_MOST_IN_GROUP).reset_index(drop=True)
    shown = shown.dropna(axis=1, how="all")
    caption = (
        "Report the group, and not its pick alone. If one candidate is behind a signal, the group "
        "holds it about 95 times in 100. Where a pick has no clear signal, its group is simply "
        f"whatever has an r² of 0.8 or more with it. Members with an r² under {_RELATED} are only "
        "in the file."
    )
    caption += f" The closest {_MOST_IN_GROUP} are shown." * bool((sizes > _MOST_IN_GROUP).any())
    title = "What the data cannot tell from a pick"
    return Table("tables/groups.csv", title, caption, shown, ["Variable"], grouped_by="pick")


def _figures(run: Findings) -> Iterator[Figure]:
    but = " A pick whose p is withheld is not drawn." * bool(as_shown(run)["is_withheld"].any())
    if len(variants := placed(run)) >= _FEWEST_TO_PLOT:
        caption = "Each dot is a variant; numbers are ranks. The higher, the stronger the evidence."
        yield Figure("manhattan", "Manhattan plot", caption + but, "manhattan")
        caption = (
            "Without any association, the dots stay in the band. If they leave it from the start, "
            "and λ is well above 1, suspect ancestry or relatives, unless the variants are few "
            "and linked."
        )
        yield Figure("qq", "QQ plot", caption, "qq")
        shown: list[set[str]] = []
        for pick in (
            variants.dropna(subset="closest_pick")
            .dropna(subset="rank")
            .sort_values("rank")
            .itertuples()
        ):
            is_new = not any(pick.variable in each for each in shown)
            if is_new and len(shown) < _MOST_REGIONS and (not shown or pick.p_adjusted < 0.05):
                shown.append(set(region_of(variants, pick.variable)["variable"]))
                yield Figure(
                    f"regional_{len(shown)}",
                    f"The region of {pick.variable}",
                    "Colours show r² with this pick, for the variants that are closest to it.",
                    "regional",
                    {"variable": pick.variable},
                )
    if len(measured(run)) >= _FEWEST_TO_PLOT:
        caption = (
            "Each dot is a measurement; numbers are ranks. The further out, the larger the effect, "
            "and the higher, the stronger the evidence."
        )
        yield Figure("volcano", "Volcano plot", caption + but, "volcano")


def score_sentences(run: Findings) -> Iterator[str]:
    if not (score := run.record.score_file):
        return
    if score.unfit:
        yield (
            f"There is no score file for PLINK, which cannot hold {listing(score.unfit)}. It needs "
            "a straight line in the copies of an allele, at a two-allele variant with an id of "
            "its own."
        )
        return
    n_variants = run.tables["score"]["variant"].nunique()
    rest = "" if score.is_whole else " and the terms of the picks that are no variants"
    text = (
        f"{SCORE_WEIGHTS} scores the {counted(n_variants, 'picked variant')} in "
        f"PLINK: plink2 --bfile NEW --read-freq {SCORE_FREQUENCIES} --score {SCORE_WEIGHTS} header "
        f"cols=+scoresums. Add {number(score.intercept, 6)}{rest} to SCORE1_SUM for the model’s "
        "score."
    )
    if score.capped:
        text += (
            f" The model caps the effect of the rare allele of {listing(score.capped)}, and PLINK "
            "does not, so their scores differ for a few carriers."
        )
    yield text


def write_score(run: Findings, folder: Path) -> None:
    """With the training rows' frequencies, PLINK fills a missing call as the model does."""
    if (score := run.tables.get("score")) is not None:
        files = {
            SCORE_WEIGHTS: {"variant": "ID", "allele": "A1", "weight": "BETA"},
            SCORE_FREQUENCIES: {
                "variant": "#ID",
                "other_allele": "REF",
                "allele": "ALT",
                "frequency": "ALT_FREQS",
            },
        }
        for name, columns in files.items():
            rows = score if name == SCORE_WEIGHTS else score.drop_duplicates("variant")
            rows.to_csv(
                folder / name,
                sep="\t",
                columns=list(columns),
                header=list(columns.values()),
                index=False,
            )
