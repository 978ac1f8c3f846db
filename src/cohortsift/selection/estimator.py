"""A selector as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cohortsift.cohort import Table
from cohortsift.cohort.table import as_pandas, is_polars
from cohortsift.outcomes import Outcome
from cohortsift.selection.base import Selector
from cohortsift.selection.targets import outcome_of


class SelectorEstimator(Selector, SelectorMixin, BaseEstimator):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        confounders: Any = None,
        groups: Any = None,
    ) -> Self:
        if not isinstance(X := as_pandas(X), pd.DataFrame | Table):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True)
        return self.fit_training(self._training(X, y, sample_weight, confounders, groups))

    def transform(self, X: Any) -> Any:
        """Keep the selected columns, in the order that X has them, with their values unchanged."""
        check_is_fitted(self)
        if not (isinstance(X, pd.DataFrame) or is_polars(X)):
            return super().transform(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return (X if is_polars(X) else X.iloc)[:, self.get_support(indices=True)]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.picks_] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class AnyOutcomeSelector(SelectorEstimator):
    #: "continuous", "ordinal" or "survival"; by default, y is classes.
    kind: str | None = None

    def _outcome(self, y: Any) -> Outcome:
        return outcome_of(y, self.kind)
