"""What the page and the terminal say of a validation: the case mix, the updates and the size."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from cohortsift.appraisal.precision import ERRORS
from cohortsift.appraisal.sets import EXTERNAL
from cohortsift.appraisal.steps import NONE
from cohortsift.errors import counted
from cohortsift.models.updating import LEAST_SLOPE
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE
from cohortsift.report.phrases import estimate, number, people, wording_of
from cohortsift.report.sections import tables
from cohortsift.report.sections.parts import Part, Table
from cohortsift.report.views import with_interval
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import Record, Validation
from cohortsift.stats.sample_size import HEADLINE_WIDTH, RATIO_WIDTH

#: People are about as varied as before if the score's SD is within this factor.
_AS_VARIED = 1.1


def _of(record: Record) -> Validation:
    assert record.validation
    return record.validation


def updated(record: Record, step: str) -> str:
    """What a step updates, as it stands in a sentence."""
    level = {"survival": "baseline risk", "ordinal": "thresholds", "classes": "intercepts"}.get(
        record.outcome.kind, "intercept"
    )
    return {"intercept": level, "slope": f"{level} and slope", "all": "coefficients"}[step]


def named(record: Record, step: str) -> str:
    return "No update" if step == NONE else f"The {updated(record, step)}"


def history(record: Record) -> Iterator[str]:
    """Whom the model learned from, this run included."""
    entry = _of(record)
    stages = [(each.update, each.counts, each.simulated) for each in entry.origin.history]
    stages += [(entry.update.step, record.data.training, False)] if entry.update else []
    for step, counts, is_simulated in stages:
        whom = "simulated data on " * is_simulated + f"{people(counts)} ({record.in_words(counts)})"
        yield (
            f"Its {updated(record, step)} {_were(record, step)} updated on {whom}."
            if step
            else (f"It was built from {whom}.")
        )


def _were(record: Record, step: str) -> str:
    is_one = step == "intercept" and not updated(record, step).endswith("s")
    return "was" if is_one else "were"


def on_calibration(record: Record) -> str:
    if faults := _of(record).faults:
        return f"As given, {'; and '.join(faults)}."
    figures = record.performance[EXTERNAL]
    level = {OBSERVED_TO_EXPECTED.key: 1} if record.kind.has_risk else {INTERCEPT.key: 0}
    ideals = {k: v for k, v in (level | {SLOPE.key: 1}).items() if estimate(figures.get(k))}
    shown = [f"{record.metrics[key].label.lower()} {estimate(figures[key])}" for key in ideals]
    is_off = any(figures[k].low > ideal or figures[k].high < ideal for k, ideal in ideals.items())
    how = "off, though perhaps not by much" if is_off else "not clearly off"
    return f"As given, its calibration is {how}: {'; '.join(shown)}." if shown else ""


def advice(record: Record) -> str:
    entry = _of(record)
    if entry.recommended is None:
        return "These data cannot show whether an update would help."
    if entry.recommended == NONE:
        return "These data support no update: none is clearly better than the model as given."
    supported = f"These data support updating the {updated(record, entry.recommended)}"
    if entry.update and entry.update.step == entry.recommended:
        return f"{supported}, as was done."
    return f"{supported}."


def on_size(record: Record) -> str:
    needed, size = _of(record).precision.needed, record.data.masked_among or record.data.rows
    if not needed:
        return "The cohort is too small to give intervals, and so to validate on."
    if size >= max(needed.values()):
        if record.kind.has_risk and OBSERVED_TO_EXPECTED.key not in needed:
            return "The cohort is large enough to judge how the model ranks people, but not risks."
        return "The cohort is large enough to validate on."
    return (
        f"The cohort has {size:,} of the {max(needed.values()):,} people that would make every "
        "main figure precise."
    )


def on_case_mix(record: Record) -> Iterator[str]:
    entry, metric, figures = _of(record), record.headline, record.performance[EXTERNAL]
    if then := entry.origin.score_sd:
        ratio = entry.score_sd / then
        how, so = "about as varied as", ""
        if not 1 / _AS_VARIED <= ratio <= _AS_VARIED:
            how = "more varied than" if ratio > 1 else "more alike than"
            so = f", and so {'easier' if ratio > 1 else 'harder'} to tell apart"
        yield (
            f"These people are {how} those that the model learned from{so}: the "
            f"score has an SD of {_sd(entry.score_sd)} here, and had {_sd(then)} there."
        )
    if not math.isnan(entry.expected):
        earlier = entry.origin.figures and entry.origin.figures[metric.key].value
        yield (
            f"If the model as given were right for them, its {metric.label} would be "
            f"{number(entry.expected)}. It is {estimate(figures[metric.key])}"
            + (f", and was {number(earlier)} in cross-validation there." if earlier else ".")
        )
    if estimate(slope := figures[SLOPE.key]):
        how = "not clearly weaker or stronger"
        if slope.high < 1 or slope.low > 1:
            how = "weaker" if slope.high < 1 else "stronger"
        how = "the reverse of what" if slope.high < 0 else f"{how} here than"
        yield (
            f"Taken together, the effects are {how} the model says: the calibration slope is "
            f"{estimate(slope)}."
        )


def _sd(deviation: float) -> str:
    """
    >>> _sd(1), _sd(0.05), _sd(12000)
    ('1.0', '0.050', '12000')
    """
    return number(deviation, max(1 - math.floor(math.log10(deviation or 1)), 0))


def case_mix(run: Findings) -> Iterator[Part]:
    yield " ".join(on_case_mix(run.record)) or "The model gives everyone here the same score."
    if _of(run.record).origin.figures:
        yield _then_and_now(run.record)
    if (table := run.tables.get("effects_here")) is not None:
        is_rounded = table.eq(table.round(1)).filter(like="multiple").all(axis=1)
        multiples = map(estimate, with_interval(table, "multiple"), 2 - is_rounded)
        cells = {"Variable": wording_of(table), "Times the model’s effect": list(multiples)}
        caption = (
            "From one regression in these people, with 95% intervals. 1 is the effect that the "
            "given model has, 0 is none, and under 0 is the reverse. A small effect has a wide "
            "interval, and among many, a few miss 1 by chance."
        )
        caption += " A blank could not be estimated here." * bool(table["multiple"].isna().any())
        caption += " Those of a variable with a masked count are rounded." * bool(is_rounded.any())
        title = "Each variable’s effect here"
        yield Table("tables/effects_here.csv", title, caption, pd.DataFrame(cells), ["Variable"])


def _then_and_now(record: Record) -> Table:
    entry, metric = _of(record), record.headline
    then, now = entry.origin.figures or {}, record.performance[EXTERNAL]
    counts = entry.origin.history[-1].counts
    rows = [("People", f"{counts.people:,}", f"{record.data.people:,}")]
    horizon = next(iter(record.outcome.horizons or ()), None)
    for key in ("prevalence", "observed_risk"):
        if key in then and number(now[key].value) and horizon == entry.origin.horizon:
            risk, ratio = now[key].value, now[OBSERVED_TO_EXPECTED.key].value
            rows.append(
                (record.by_horizon("Observed risk"), f"{then[key].value:.1%}", f"{risk:.1%}")
            )
            rows += (
                [("Risk expected from the case mix", "", f"{risk / ratio:.1%}")] if ratio else []
            )
    if counts.mean is not None and record.data.mean is not None:
        means = counts.mean, record.data.mean, record.data.mean - now[INTERCEPT.key].value
        decimals = max(2 - math.floor(math.log10(record.data.sd or 1)), 0)
        before, observed, expected = (number(each, decimals) for each in means)
        rows.append((record.in_unit("Mean outcome"), before, observed))
        rows.append(("Mean expected from the case mix", "", expected))
    earlier = _sd(entry.origin.score_sd) if entry.origin.score_sd else "not stored"
    rows.append(("SD of the score", earlier, _sd(entry.score_sd)))
    rows.append((metric.label, estimate(then[metric.key]), estimate(now[metric.key])))
    if not math.isnan(entry.expected):
        rows.append((f"{metric.label} expected from the case mix", "", number(entry.expected)))
    rows.append((SLOPE.label, estimate(then.get(SLOPE.key)), estimate(now[SLOPE.key])))
    caption = (
        "The earlier figures are cross-validated. An expected figure is what these people would "
        "give if the model were right. From the earlier figure to that one is a change of case "
        "mix; from there to the figure found is a change of level or of effects."
    )
    caption += " The expected C allows for this cohort’s censoring." * record.kind.has_time
    cells = pd.DataFrame(rows, columns=["Measure", "Earlier", "Here"])
    return Table("run.json", "The model as given, earlier and here", caption, cells, ["Measure"])


def cohorts(run: Findings) -> Table:
    """The cohort table, after that of the people that the model learned from."""
    if (earlier := run.tables.get("earlier_cohort")) is None:
        return tables.cohort(run, "Who was studied.")
    new = tables.cohort(
        run,
        "The earlier people are those that the model last learned from, as its run stored them "
        "(tables/earlier_cohort.csv).",
    )
    keys, table = ["variable", "level"], run.tables["cohort"]
    earlier = earlier[earlier["variable"].isin(table["variable"])]
    rows = pd.concat([table.iloc[:, :3], earlier.iloc[:, :3]]).drop_duplicates(keys)
    place = {name: at for at, name in enumerate(table["variable"].unique())}
    rows = rows.sort_values("variable", key=lambda names: names.map(place), kind="stable")
    headings = dict(zip(table["variable"], new.cells["Variable"], strict=True))
    rows = rows.reset_index(drop=True)
    cells: dict[str, Any] = {
        "Variable": rows["variable"].map(headings),
        "Characteristic": rows["level"],
    }
    sides: Mapping[str, tuple[pd.DataFrame, Mapping[str, int] | None]] = {
        "Earlier": (earlier, _of(run.record).origin.described),
        "Here": (table, run.record.data.described),
    }
    for side, (own, sizes) in sides.items():
        matched = rows[keys].merge(own, how="left", on=keys)
        for (group, size), column in zip((sizes or {}).items(), own.columns[3:], strict=True):
            cells[f"{side}: {group}, n\xa0=\xa0{size:,}"] = matched[column]
    caption = new.caption
    in_both = earlier[keys].merge(table[keys])["variable"]
    if not earlier["variable"].isin(in_both).all():
        caption += " Where answers are named differently, a codebook would line them up."
    title = "The earlier cohort beside this one"
    return Table(new.file, title, caption, pd.DataFrame(cells), new.words, grouped_by="Variable")


def steps(run: Findings) -> pd.DataFrame:
    """Each update's error, as text."""
    record, table = run.record, run.tables["results"]
    label = {"continuous": "Mean squared error", "ordinal": "Ranked probability score"}.get(
        record.outcome.kind, record.by_horizon("Brier score")
    )
    decimals = max(3 - math.floor(math.log10(table["squared_error"].max() or 1)), 0)
    names = [named(record, each) for each in table["update"]]
    gains = [estimate(each, decimals) for each in with_interval(table, "gain")]
    return pd.DataFrame(
        {
            "Update": names,
            label: [number(each, decimals) for each in table["squared_error"]],
            "Lower than as given by": ["", *gains[1:]],
            "Verdict": table["recommended"].map({True: "supported", False: ""}),
        }
    )


def on_update(record: Record) -> Iterator[str]:
    """What was changed."""
    if not (update := _of(record).update):
        return
    yield f"The model's {updated(record, update.step)} {_were(record, update.step)} updated."
    if update.step == "all":
        yield (
            f"Each was refitted, and shrunk towards {number(update.slope)} times its old value "
            f"(prior SD {update.deviation:.2g} for one SD of its term)."
        )
    elif update.slope <= LEAST_SLOPE:
        yield "The score does not predict here, so everyone now gets nearly the same prediction."
    elif update.shift and len(update.shift) == 1:
        times = f"{number(update.slope, 3)} × " * (update.step == "slope")
        shift = f"{'−' if update.shift[0] < 0 else '+'} {abs(update.shift[0]):.4g}"
        yield f"The new score is {times}the old one {shift}."
    elif update.step == "slope":
        yield f"Every coefficient was multiplied by {number(update.slope, 3)}."


def updating(run: Findings) -> Iterator[Part]:
    record = run.record
    yield " ".join([*on_update(record), advice(record)])
    if _of(record).recommended is None:
        return
    caption = (
        "Each update was fitted on some of these people and tested on the others; lower is "
        "better. The step supported is the smallest whose error is within one standard error of "
        "the least. With 95% intervals."
    )
    kept = record.model.number - 1 if _of(record).update else None
    yield Table("results.csv", "Each update", caption, steps(run), ["Update", "Verdict"], kept)


def sample_size(run: Findings) -> Iterator[Part]:
    record, precision = run.record, _of(run.record).precision
    yield on_size(record)
    if not precision.needed:
        return
    size, rows = record.data.masked_among or record.data.rows, []
    for key, needed in precision.needed.items():
        width = HEADLINE_WIDTH if key == record.headline.key else RATIO_WIDTH
        aim = "Within 10%" if key == ERRORS else f"Within ±{width / 2:g}"
        rows.append(
            (record.metrics[key].label, aim, f"{needed:,}", "yes" if size >= needed else "no")
        )
    cells = pd.DataFrame(rows, columns=["Measure", "95% interval", "People needed", "Met"])
    how = (
        "The aims are Riley and Archer’s, and each interval found here was scaled to meet its aim."
    )
    if precision.by_formula:
        whose = "Riley" if record.kind.has_risk else "Archer"
        how = f"By {whose}’s criteria, at the figures found here."
    caption = f"{how} This cohort has {counted(size, 'person', 'people')}."
    yield Table("run.json", "The people needed", caption, cells, ["Measure", "95% interval", "Met"])


def lede(record: Record) -> str:
    """Where the model came from."""
    source = f"The model comes from “{_of(record).origin.name}”."
    return " ".join([source, *history(record), *on_other_outcome(record)])


def on_other_outcome(record: Record) -> Iterator[str]:
    """Unless one definition only adds an answer's label to the other."""
    then, now = _of(record).origin.case, record.outcome.case
    if then and not (then.startswith(now) or now.startswith(then)):
        yield f"Its own outcome was {then}."


def verdicts(record: Record) -> list[str]:
    """For the first screen."""
    return list(filter(None, [on_calibration(record), advice(record), on_size(record)]))


def on_validated(record: Record, figures: Mapping[str, Any]) -> Iterator[str]:
    """For the calculator, the card and the form. ``figures`` are by set of test rows."""
    metric, (data, own) = record.headline, next(iter(figures.items()))
    if formula := _of(record).origin.formula:
        yield f"It comes from {(formula.source or 'a formula file').rstrip('.')}."
    yield from history(record)
    where = "in cross-validation of the last update"
    if data == EXTERNAL:
        where = f"when it was validated on {people(record.data)} ({record.in_words(record.data)})"
    name = metric.spelt_out[:1].upper() + metric.spelt_out[1:]
    yield f"{name} was {estimate(own[metric.key])} {where}."
    yield "Brackets hold 95% intervals."
    if data != EXTERNAL:
        yield "Since that update, it has not been tested on another cohort."
