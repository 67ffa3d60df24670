"""scikit-learn's conventions, for the estimators that are fitted on a study."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, validation

from q2_featsel.errors import InputError
from q2_featsel.parameters import document_parameters
from q2_featsel.selectors.spec import SelectorSettings
from q2_featsel.study.intake import is_biom, own_ids, take_in
from q2_featsel.study.study import Study

Self = TypeVar("Self", bound="StudyEstimator")


def as_vector(y: Any) -> Any:
    """An outcome in one dimension. A Series or DataFrame keeps its ids."""
    if isinstance(y, pd.Series | pd.DataFrame) or not np.asarray(y).ndim:
        return y
    return validation.column_or_1d(np.asarray(y), warn=True)


class StudyEstimator(BaseEstimator, SelectorSettings):
    """Its constructor is that of its settings dataclass. A subclass has `fit_study`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        document_parameters(cls)

    def fit(
        self: Self,
        X: Any,
        y: Any,
        groups: Any = None,
        covariates: Any = None,
        time: Any = None,
        cohorts: Any = None,
    ) -> Self:
        """Fit to a table. A Series or DataFrame beside it is matched by id, as in `take_in`.

        Parameters
        ----------
        X : DataFrame, biom.Table, sparse matrix or array-like of shape (n_samples, n_features)
            Counts or proportions; any real values with ``abundance="raw"``.
        y : array-like of shape (n_samples,)
            The outcome: class labels or numbers.
        groups : array-like of shape (n_samples,), optional
            The subject, cage or site that each sample comes from.
        covariates : DataFrame or array-like, optional
            Categorical or numeric columns to adjust for.
        time : array-like of shape (n_samples,), optional
            The order of the samples within each group.
        cohorts : array-like of shape (n_samples,), optional
            The study that each sample comes from.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        sample_ids, feature_ids = own_ids(X)
        study = take_in(
            self._validated(X),
            as_vector(y),
            sample_ids=sample_ids,
            feature_ids=feature_ids,
            outcome=self._outcome_kind(),
            classes=self.classes,
            groups=groups,
            time=time,
            covariates=covariates,
            cohorts=cohorts,
            real_valued=self.table_scale.admits_negatives,
            keep_empty=not self.table_scale.has_depth,
            min_class_size=2,
            whole_numbers_are_classes=True,
        )
        return self.fit_study(study)

    def fit_study(self: Self, study: Study) -> Self:
        raise NotImplementedError

    def _outcome_kind(self) -> str:
        return self.outcome

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _validated(self, X: Any, reset: bool = True) -> Any:
        """scikit-learn's checks of shape and type. The study checks the values."""
        if is_biom(X):
            # scikit-learn reads the features' names only from a DataFrame.
            names = pd.DataFrame(np.zeros((1, X.shape[0])), columns=own_ids(X)[1])
            self._validated(names, reset)
            return X.matrix_data.T
        options = {"reset": reset, "accept_sparse": True}
        if hasattr(validation, "validate_data"):  # scikit-learn 1.6 and later
            return validation.validate_data(self, X, ensure_all_finite=False, **options)
        return self._validate_data(X, force_all_finite=False, **options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = not self.table_scale.admits_negatives
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same tags, for scikit-learn before 1.6."""
        return {"requires_y": True, "requires_positive_X": not self.table_scale.admits_negatives}
