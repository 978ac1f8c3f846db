"""What run.json says of missing values, and of their imputation."""

from cohortsift.appraisal.entries import Entry, Figures, Triple
from cohortsift.appraisal.ledger import Count

#: The reference model in ``comparisons`` that is built in the same way from the rows as they are.
WITHOUT_IMPUTATION = "without_imputation"
#: The analyses of sensitivity.csv. Up is towards a higher risk or outcome.
COMPLETE_CASES, SHIFTED_DOWN, SHIFTED_UP = "complete cases", "shifted down", "shifted up"
#: The wording of its rows in incomplete.csv.
THE_OUTCOME = "The outcome"


class MissingEntry(Entry):
    """Counts of training rows."""

    #: With every candidate and confounder, and without.
    complete: Count
    incomplete: Count
    with_every_pick: Count
    lacking_a_pick: Count
    #: In cross-validation, for the rows with every pick.
    complete_cases: Figures | None = None


class ImputationEntry(Entry):
    #: How many imputations the tables are pooled over, and whether they are a stacked file's own.
    count: int
    from_file: bool
    #: Whether the tables impute the picks and the confounders alone.
    picks_only: bool
    #: How many each fold made from its training rows, for the picks and the model.
    in_folds: int
    #: The cross-validated headline less that without imputation, with its interval.
    gain: Triple | None = None
