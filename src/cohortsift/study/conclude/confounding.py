"""Before and after adjusting for the confounders: votes, balance, and figures within strata."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted, listing, warn
from cohortsift.outcomes import Scored
from cohortsift.outcomes.estimates import Tested
from cohortsift.readers.writing import refuse_overwriting, write_csv
from cohortsift.runs.entries import Figures
from cohortsift.runs.record import CROSS_VALIDATION, EXTERNAL, HOLD_OUT, Confounders
from cohortsift.selection.ballots import Votes
from cohortsift.selection.base import Training
from cohortsift.selection.regressing import ConfounderModel
from cohortsift.stats.balance import balance_table, balance_weights
from cohortsift.stats.metrics import Metric, ratio
from cohortsift.stats.splits import Rows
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
        votes: Votes = voter.fit_training(rows).votes_
        shares = (votes.counts / study.settings.n_bootstraps).loc[list(votes.overall)]
        shares.insert(0, "overall_rank", np.arange(1, len(shares) + 1))
        shares = shares[shares.iloc[:, 1:].any(axis=1)].rename_axis(index="variable", columns=None)
        frames.append(shares.reset_index().assign(stage=stage))
    table = pd.concat(frames, ignore_index=True)
    table.insert(0, "stage", table.pop("stage"))
    table.insert(2, "wording", table["variable"].map(study.people.cohort.wording))
    table.insert(3, "confounder", table["variable"].isin(study.settings.confounders))
    return table


def adjustment(study: Study) -> tuple[dict[str, pd.DataFrame], Confounders]:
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
        return {}, Confounders(
            names=names,
            adjust="regress",
            strata=strata.n_strata,
            rows_with_a_missing_value=n_missing,
            sentences=[sentence],
        )
    weights = training.adjusted(settings.adjust, settings.seed).weights
    if weights is None:  # Conditioning compares within strata, as weighting by them does.
        weights = balance_weights(strata, training.y, training.sample_weight)
    return {"balance": balance_table(training.confounders, training.y, weights)}, Confounders(
        names=names,
        adjust=settings.adjust,
        strata=strata.n_strata,
        merged=strata.n_merged,
        dropped=strata.n_dropped,
        rows_dropped=strata.n_dropped_rows,
        rows_with_a_missing_value=strata.n_missing,
        sentences=strata.describe(),
    )


def write_balanced(study: Study, path: Path) -> None:
    """Save the training rows that count after balancing, each with its stratum and weight."""
    training, settings = study.development, study.settings
    if not training.outcome.has_classes:
        raise InputError(
            f"--write-balanced needs classes to balance, and this outcome is {settings.kind}."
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


def within_strata(results: Results, tested: Mapping[str, Tested]) -> dict[str, Figures]:
    """The concordance among people who are alike in their confounders."""
    everyone, external, final = results.study.data.rows, results.external, results.study.final
    metric = Metric(everyone.outcome.discrimination_key, "Concordance within strata")

    def labels_of(train: Rows, test: Rows) -> NDArray[np.intp]:
        assert everyone.confounders is not None
        return everyone.take(train).strata().assign(everyone.confounders.take(test))

    def figures(data: str, labels: Sequence[NDArray[np.intp]]) -> Figures:
        folds = tested[data].folds
        return tested[data].estimates(
            [metric], lambda at, weights: {metric.key: _within(folds[at], labels[at], weights)}
        )

    found = {
        CROSS_VALIDATION: figures(CROSS_VALIDATION, [labels_of(*each) for each in results.splits])
    }
    if HOLD_OUT in tested:
        found[HOLD_OUT] = figures(HOLD_OUT, [labels_of(final.train, final.test)])
    if EXTERNAL in tested and external is not None and external.confounders is not None:
        # Its principal components are its own, so the study's strata would not fit it.
        theirs = Training(
            external.table, external.outcome.to_learn_from(), confounders=external.confounders
        )
        try:
            found[EXTERNAL] = figures(EXTERNAL, [theirs.strata().labels])
        except InputError as error:
            warn(f"The external data has no figure within strata. {error}")
    return found


def _within(test: Scored, labels: NDArray[np.intp], weights: NDArray[Any]) -> NDArray[np.float64]:
    """For each row of ``weights``. Each stratum counts by its pairs."""
    in_order, pairs = np.zeros((2, len(weights)))
    for label in np.unique(labels[labels >= 0]):
        rows = np.flatnonzero(labels == label)
        outcome, own = test.outcome.take(rows), weights[:, rows]
        share = outcome.discrimination(test.scores[rows], own)
        counts = np.where(np.isnan(share), 0, outcome.pairs(own))
        in_order, pairs = in_order + np.nan_to_num(share) * counts, pairs + counts
    return ratio(in_order, pairs)
