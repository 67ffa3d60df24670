"""What every selector shares: taking a study in, preparing it, and reporting the selection."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state, validation

from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.limits import check_range
from q2_featsel.preprocessing.abundance import KINDS, Abundance
from q2_featsel.preprocessing.depth import match_depth
from q2_featsel.runtime import progress
from q2_featsel.study.design import Design
from q2_featsel.study.outcome import Outcome
from q2_featsel.study.study import Study, take_in
from q2_featsel.study.tables import constant_features, take, with_values

Self = TypeVar("Self", bound="Selector")


@dataclass(frozen=True)
class Problem:
    """The eligible features, transformed: the matrix is `values - offset[:, None]`."""

    values: sparse.csc_array
    offset: np.ndarray | None
    outcome: Outcome
    design: Design
    feature_ids: np.ndarray
    seed: int
    n_jobs: int


@dataclass
class Selection:
    """A method's answer, in terms of the problem's columns."""

    # Best first; `scores` and `importance` have one value for each pick.
    picked: np.ndarray
    scores: np.ndarray
    importance: np.ndarray
    # False for a ranking, whose length the user chose.
    tested: bool
    # One value for each eligible feature.
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    curves: dict[str, Any] = field(default_factory=dict)
    # The settings that the data decided.
    resolved: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def importance_by_rank(n_picked: int) -> np.ndarray:
    """(k - rank + 1) / k, for methods that give only an order."""
    return np.arange(n_picked, 0, -1) / max(n_picked, 1)


class Selector(SelectorMixin, BaseEstimator):
    """The base of all selectors. A method lists its parameters and writes `_select`.

    Parameters
    ----------
    outcome : {"auto", "classes", "number"}
        "auto" reads text and whole numbers as classes, as scikit-learn does.
    classes : list, optional
        Keep only these classes; the first is the reference.
    abundance : {"auto", "relative", "log", "clr", "presence", "raw"}
        "auto" is "relative" for filters and "log" for linear models. "raw" takes any real values.
    min_prevalence, min_abundance : float
        Keep features above `min_abundance` in at least this share of the samples.
    depth_correction : {"auto", "none"}
        "auto" thins deep samples when sequencing depth is associated with the outcome.
    random_state : int
    n_jobs : int
        Threads; 0 or -1 for every core. The result does not depend on it.

    Attributes
    ----------
    selected_ : ndarray
        Column indices of the selected features, best first. May be empty.
    selected_scores_ : ndarray
        The method's score for each of those.
    feature_importances_ : ndarray
        One for each column; positive exactly for the selected ones.
    eligible_ : ndarray
        Column indices of the features that could be selected.
    run_ : dict
        The settings, the samples left out, the adjustments, notes and curves.
    """

    default_abundance = "relative"
    # A feature seen in fewer samples is not eligible.
    min_present = 1

    n_features: int | None
    outcome: str
    classes: Any
    abundance: str
    min_prevalence: float
    min_abundance: float
    depth_correction: str
    random_state: Any
    n_jobs: int

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments under their own names, as scikit-learn asks."""
        for name in arguments.keys() - {"self", "__class__"}:
            setattr(self, name, arguments[name])

    def _select(self, problem: Problem) -> Selection:
        raise NotImplementedError

    def _check_settings(self) -> None:
        """Refuse bad settings before any work. A method adds the checks of its own."""
        check_choice("abundance", self.abundance, ("auto", *KINDS))
        check_choice("depth_correction", self.depth_correction, ("auto", "none"))
        check_range("min_prevalence", self.min_prevalence, 0, 1)
        check_range("min_abundance", self.min_abundance, 0)
        if self.n_features is not None:
            check_range("n_features", self.n_features, 1, whole=True)

    def _abundance_kind(self) -> str:
        return self.default_abundance if self.abundance == "auto" else self.abundance

    def fit(
        self: Self, X: Any, y: Any, groups: Any = None, covariates: Any = None, time: Any = None
    ) -> Self:
        """Select features.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of samples by features
            Counts or proportions; any real values with ``abundance="raw"``.
        y : array-like
            The outcome of each row: class labels or numbers.
        groups, time : array-like, optional
            The independent unit that each sample comes from, and the order within it.
        covariates : array-like or DataFrame, optional
            Categorical or numeric columns to adjust for.
        """
        if y is None:
            raise InputError("A selector requires y to be passed, but the target y is None.")
        sample_ids = feature_ids = None
        if isinstance(X, pd.DataFrame):
            sample_ids, feature_ids = X.axes
            covariates = pd.DataFrame(covariates) if isinstance(covariates, dict) else covariates
            y, groups, covariates, time = (_aligned(c, X) for c in (y, groups, covariates, time))
        raw = self._abundance_kind() == "raw"
        study = take_in(
            self._validated(X),
            y if isinstance(y, pd.Series) else validation.column_or_1d(np.asarray(y), warn=True),
            sample_ids=sample_ids,
            feature_ids=feature_ids,
            outcome=self.outcome,
            classes=self.classes,
            groups=groups,
            time=time,
            covariates=covariates,
            real_valued=raw,
            keep_empty=raw,
            min_class_size=2,
            whole_numbers_are_classes=True,
        )
        return self.fit_study(study)

    def fit_study(self: Self, study: Study) -> Self:
        """Select from a study that is already taken in. All that is learnt is learnt here."""
        problem, depth = self._prepare(study)
        progress(f"Selecting from {len(self.eligible_):,} features in {len(study.rows):,} samples")
        selection = self._select(problem)

        self.selection_ = selection
        self.selected_ = self.eligible_[selection.picked]
        self.selected_scores_ = np.asarray(selection.scores, dtype=float)
        self.feature_importances_ = np.zeros(self.n_features_in_)
        self.feature_importances_[self.selected_] = selection.importance
        self.run_ = self._describe(study, problem, depth)
        return self

    def _prepare(self, study: Study) -> tuple[Problem, dict[str, Any]]:
        self._check_settings()
        seed, kind = self._seed(), self._abundance_kind()
        depth = {"corrected": False, "summary": "Sequencing depth was not examined."}
        if self.depth_correction == "auto" and kind != "raw":
            study, depth = match_depth(study, seed)

        self.abundance_ = Abundance.learn(study.table, kind)
        values, offset = self.abundance_.apply(study.table, self.n_jobs)
        eligible = np.flatnonzero(self._common_enough(study.table) & ~constant_features(values))
        if not len(eligible):
            raise InputError(
                f"None of the {study.table.shape[1]:,} feature(s) is eligible: each is the same in "
                f"all samples as {kind} abundance, or too rare. Lower `min_prevalence` or "
                "`min_abundance`, which is in the table's own units, or check the table."
            )
        self.n_features_in_ = study.table.shape[1]
        self.eligible_ = study.columns[eligible]
        problem = Problem(
            take(values, columns=eligible),
            offset,
            study.outcome,
            study.design,
            study.feature_ids[eligible],
            seed,
            self.n_jobs,
        )
        return problem, depth

    def _common_enough(self, table: sparse.csc_array) -> np.ndarray:
        present = above = np.diff(table.indptr)
        if self.min_abundance > 0:
            above = with_values(table, table.data > self.min_abundance).sum(axis=0)
        needed = max(1, self.min_prevalence * table.shape[0] - 1e-9)
        return (above >= needed) & (present >= min(self.min_present, table.shape[0] // 2))

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            check_range("random_state", self.random_state, 0, whole=True)
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _describe(self, study: Study, problem: Problem, depth: dict[str, Any]) -> dict[str, Any]:
        notes = [*study.notes, *self.selection_.notes]
        n_eligible, groups = len(problem.feature_ids), study.design.groups
        if self.n_features is not None and self.n_features > n_eligible:
            notes.append(
                f"{self.n_features:,} features were asked for, but only {n_eligible:,} of the "
                f"table's {self.n_features_in_:,} are eligible; {len(self.selected_):,} are given."
            )
        resolved = {"abundance": self.abundance_.kind, **self.selection_.resolved}
        if self.abundance_.pseudocount is not None:
            resolved["pseudocount"] = self.abundance_.pseudocount
        return {
            "tested": self.selection_.tested,
            "n_selected": len(self.selected_),
            "settings": self.get_params(),
            "resolved": resolved,
            "outcome": study.outcome.describe(),
            "samples": {
                "used": len(study.rows),
                "ids": study.sample_ids.tolist(),
                "groups": None if groups is None else groups.tolist(),
                "left_out": study.left_out,
            },
            "features": {"total": self.n_features_in_, "eligible": n_eligible},
            "adjusted": {**study.design.description, "depth": depth},
            "notes": notes,
            "curves": self.selection_.curves,
        }

    def _validated(self, X: Any) -> Any:
        """scikit-learn's checks of shape and type. The study checks the values."""
        if hasattr(validation, "validate_data"):  # scikit-learn 1.6 and later
            return validation.validate_data(self, X, accept_sparse=True, ensure_all_finite=False)
        return self._validate_data(X, accept_sparse=True, force_all_finite=False)

    def _get_support_mask(self) -> np.ndarray:
        validation.check_is_fitted(self, "selected_")
        return self.feature_importances_ > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._abundance_kind() != "raw"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same tags, for scikit-learn before 1.6."""
        return {"requires_y": True, "requires_positive_X": self._abundance_kind() != "raw"}


def _aligned(column: Any, table: pd.DataFrame) -> Any:
    """Match by sample id where both sides have ids, else by position."""
    if not isinstance(column, pd.Series | pd.DataFrame) or column.index.equals(table.index):
        return column
    if any(side.index.equals(pd.RangeIndex(len(side))) for side in (column, table)):
        return column
    wanted, given = (side.index.to_flat_index().map(str) for side in (table, column))
    if faulty := [*wanted.difference(given), *given[given.duplicated()]]:
        raise InputError(
            f"A column beside the table lacks or repeats the sample ids {quote_some(faulty)}. Give "
            "each sample one value under the table's ids, or pass an array in the table's order."
        )
    return column.iloc[given.get_indexer(wanted)]
