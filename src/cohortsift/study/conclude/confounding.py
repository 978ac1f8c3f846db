"""Before and after adjusting for the confounders: votes, balance, and figures within strata."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.breakdown import within_strata
from cohortsift.appraisal.entries import Figures
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, HOLD_OUT, Sets
from cohortsift.cohort import Kind
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.writing import refuse_overwriting, write_csv
from cohortsift.runs.record import Confounders
from cohortsift.selection.base import Training
from cohortsift.selection.confounder_model import ConfounderModel
from cohortsift.stats.balance import balance_table, balance_weights
from cohortsift.study.conclude.results import Results
from cohortsift.study.crossval.ranking import build_selector
from cohortsift.study.crossval.recipes import Ranker
from cohortsift.study.methods import POOLED_VOTE
from cohortsift.study.prepare import Study


def votes_table(study: Study, k: int) -> pd.DataFrame:
    """The share of bootstraps in which each criterion had each variable in its top k.

    With confounders, ``stage`` is "before" (they compete as candidates) or "after" (adjusted).
    """
    data, training = study.data, study.development
    stages = {"after" if training.confounders is not None else "plain": training}
    if names := study.settings.confounders:
        competing = data.columns([], names).take(study.final.train).beside(training.table)
        stages = {"before": replace(training, table=competing, confounders=None)} | stages
    frames = []
    for stage, rows in stages.items():
        voter = build_selector(replace(data, n_threads=study.n_jobs), Ranker(POOLED_VOTE), k, None)
        votes = voter.fit_training(rows).votes_  # type: ignore[attr-defined]
        shares = (votes.counts / study.settings.n_bootstraps).loc[list(votes.overall)]
        shares.insert(0, "overall_rank", np.arange(1, len(shares) + 1))
        shares = shares[shares.iloc[:, 1:].any(axis=1)].rename_axis(index="variable", columns=None)
        frames.append(shares.reset_index().assign(stage=stage))
    table = pd.concat(frames, ignore_index=True)
    table.insert(0, "stage", table.pop("stage"))
    table.insert(2, "wording", table["variable"].map(study.people.cohort.wording))
    table.insert(3, "confounder", table["variable"].isin(study.settings.confounders))
    return table


def adjustment(study: Study) -> tuple[pd.DataFrame | None, Confounders]:
    """Where there are classes, each confounder's balance; and the strata in words and numbers."""
    training, settings = study.development, study.settings
    assert training.confounders is not None
    strata, names = training.strata(settings.adjust == "condition"), list(settings.confounders)
    if isinstance(strata, ConfounderModel):
        sentence = (
            f"What {training.outcome.words.regression} on {listing(names, most=10)} explains was "
            "taken out of the outcome before selecting. For comparisons among people who are "
            f"alike, its score gave {counted(strata.n_strata, 'stratum', 'strata')}."
        )
        n_missing = training.confounders.isna().any(axis=1).sum()
        return None, Confounders(
            names=names,
            adjust="regress",
            strata=strata.n_strata,
            rows_with_a_missing_value=n_missing,
            sentences=[sentence],
        )
    weights = training.adjusted(settings.adjust, settings.seed).weights
    if weights is None:  # Conditioning compares within strata, as weighting by them does.
        weights = balance_weights(strata, training.y, training.sample_weight)
    balance = balance_table(training.confounders, training.y, weights)
    return _without_rare_values(balance, training.confounders, study), Confounders(
        names=names,
        adjust=settings.adjust,
        strata=strata.n_strata,
        merged=strata.n_merged,
        dropped=strata.n_dropped,
        rows_dropped=strata.n_dropped_rows,
        rows_with_a_missing_value=strata.n_missing,
        sentences=strata.describe(),
    )


def _without_rare_values(balance: pd.DataFrame, frame: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A measurement with few values has a row for each, which may be one person's."""
    persons = study.persons.take(study.final.train)
    for name, values in frame.items():
        if study.people.cohort.variable(str(name)).kind is Kind.NUMERIC:
            levels = pd.to_numeric(balance["level"], errors="coerce")
            is_rare = levels.notna() & ~levels.isin(persons.common(values))
            balance = balance[~(is_rare & (balance["confounder"] == name))]
    return balance.reset_index(drop=True)


def write_balanced(study: Study, path: Path) -> None:
    """Save the training rows that count after balancing, each with its stratum and weight."""
    training, settings = study.development, study.settings
    if not training.outcome.has_classes:
        raise InputError(
            "--write-balanced needs classes to balance, and this outcome is "
            f"{training.outcome.kind}."
        )
    if training.confounders is None or settings.adjust == "condition":
        raise InputError(
            "--write-balanced needs a --confounder, and --adjust balance or subsample."
        )
    refuse_overwriting([path], study.people.cohort.sources)
    weights = training.adjusted(settings.adjust, settings.seed).weights
    assert weights is not None
    table = study.people.cohort.take(study.final.train).data
    added = {"balance_stratum": training.strata().labels + 1, "balance_weight": weights}
    write_csv(pd.concat([table, pd.DataFrame(added)], axis=1)[weights > 0], path)


def figures_within_strata(results: Results, tested: Sets) -> dict[str, Figures]:
    """The concordance among people who are alike in their confounders."""
    everyone, external, final = results.study.data.rows, results.external, results.study.final
    assert everyone.confounders is not None
    found, by_set = {}, {CROSS_VALIDATION: results.splits, HOLD_OUT: [(final.train, final.test)]}
    for data, splits in by_set.items():
        if data in tested:
            strata = [
                everyone.take(train).strata().assign(everyone.confounders.take(test))
                for train, test in splits
            ]
            found[data] = within_strata(tested[data], strata)
    if EXTERNAL in tested and external is not None and external.confounders is not None:
        # Its principal components are its own, so the study's strata would not fit it.
        theirs = Training(
            external.table, external.outcome.to_learn_from(), confounders=external.confounders
        )
        try:
            found[EXTERNAL] = within_strata(tested[EXTERNAL], [theirs.strata().labels])
        except InputError as error:
            checks.warn("external-lacks", f"The external data has no figure within strata. {error}")
    return found
