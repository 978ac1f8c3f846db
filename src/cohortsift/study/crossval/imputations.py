"""Imputations that are learned from a fold's training rows, and fill only those.

A test row is never imputed. A saved model cannot keep the donors, who are patients, and is given
only its picks, so it estimates a skipped answer in its own way. Test rows are scored likewise.
"""

from zlib import crc32

from cohortsift.models.imputation import ROUNDS_IN_FOLDS, Draws, Imputations, impute
from cohortsift.study.prepare import Dataset, Fold
from cohortsift.study.prepare.imputing import plain_columns


def imputations_of(data: Dataset, fold: Fold) -> Imputations:
    data, train = data.learned_from(fold.train), fold.train
    table = data.columns([], data.settings.confounders).beside(plain_columns(data.rows.table))
    found = impute(
        table.take(train),
        data.rows.outcome.take(train),
        count=data.n_imputations,
        rounds=ROUNDS_IN_FOLDS,
        seed=[data.settings.seed, crc32(fold.name.encode())],
        analysed=data.settings.force,
        units=data.persons.numbers[train],
        survey_weights=data.weights_of(train),
    )
    draws = {name: Draws(train[each.rows], each.values) for name, each in found.draws.items()}
    return Imputations(found.count, draws)
