"""What every selector shares: taking a study in, preparing it, and reporting the selection."""

from dataclasses import replace
from functools import partial
from inspect import cleandoc
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from q2_featsel import __version__
from q2_featsel.errors import InputError
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.preparation import Prepared, choose_rows, prepare
from q2_featsel.preprocessing.prevalence import common_columns
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.records import to_plain
from q2_featsel.runtime import progress, software_versions
from q2_featsel.selectors.cohorts import apply_cohort_rule
from q2_featsel.selectors.details import PendingDetails
from q2_featsel.selectors.estimator import StudyEstimator
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.record import Details, FeatureCounts, SelectionRun
from q2_featsel.selectors.spec import SelectorSpec
from q2_featsel.study.intake import is_biom
from q2_featsel.study.study import Study
from q2_featsel.study.tables import LazyTable, as_columns, constant_features

Self = TypeVar("Self", bound="Selector")

_SECTIONS = """Parameters
----------
{parameters}

Attributes
----------
selected_ : ndarray of int
    Column indices of the selected features, best first. May be empty.
selected_scores_ : ndarray
    The method's score for each of those.
feature_importances_ : ndarray
    One for each column; positive exactly for the selected ones.
eligible_ : ndarray of int
    Column indices of the features that could be selected.
details_ : DataFrame
    By feature id, best first: the method's statistics, and effects with their intervals.
    It is computed on first use, from the table that was fitted, which the selector keeps.
cohort_details_ : DataFrame or None
    With `cohorts`, each marker's effects in each cohort.
record_ : SelectionRun
    The settings, the samples left out, the adjustments, notes and curves.
run_ : dict
    The same, as in `run.json`: with `covariate_ties` and `detectable`."""


class NoEligibleFeatureError(InputError):
    """A fold scores as chance on this; a whole study is refused."""


def why_none_eligible(study: Study, settings: PreparationSettings, min_present: int = 1) -> str:
    """How many features each rule removed, and what would keep them."""
    table = study.table
    prevalence, abundance = settings.min_prevalence, settings.min_abundance
    seen, prevalent, abundant = (
        len(common_columns(table, *filters, min_present))
        for filters in [(0.0, 0.0), (prevalence, 0.0), (prevalence, abundance)]
    )
    too_rare = "Zero in every sample: {:,}; check the table."
    if (least := min(min_present, table.shape[0] // 2)) > 1:
        too_rare = (
            f"In fewer than {least} samples, which this method needs: {{:,}}; add samples, or sum "
            "features to a higher rank with `qiime taxa collapse`."
        )
    removed = {
        too_rare: table.shape[1] - seen,
        "In too small a share of the samples: {:,}; lower `min_prevalence`.": seen - prevalent,
        "Not abundant enough: {:,}; lower `min_abundance`, which is in the table's own units.": (
            prevalent - abundant
        ),
        "The same in all samples after the `abundance` transform: {:,}; check the table.": abundant,
    }
    reasons = " ".join(text.format(number) for text, number in removed.items() if number)
    return f"None of the {table.shape[1]:,} feature(s) is eligible. {reasons}"


def importance_by_rank(n_picked: int) -> np.ndarray:
    """(k - rank + 1) / k, for methods that give only an order."""
    return np.arange(n_picked, 0, -1) / max(n_picked, 1)


class Selector(SelectorMixin, StudyEstimator):
    """The base of all selectors. One inherits its settings, names its `spec`, and has `_select`."""

    spec: ClassVar[SelectorSpec]
    default_abundance = "relative"
    # A feature seen in fewer samples is not eligible.
    min_present = 1
    # Whether the details give effects for every eligible feature, or for the selected ones.
    all_effects = False

    n_features: Any
    holds_an_fdr: Any

    def __init_subclass__(cls, **options: Any) -> None:
        cls.__doc__ = cleandoc(cls.__doc__ or "").replace("{parameters and attributes}", _SECTIONS)
        super().__init_subclass__(**options)

    def _select(self, problem: Problem) -> Selection:
        raise NotImplementedError

    def _abundance_kind(self) -> str:
        chosen = self.default_abundance if self.abundance == "auto" else self.abundance
        return self.table_scale.fixed_abundance or chosen

    def fit_study(self: Self, study: Study) -> Self:
        """Select from a study that `take_in` made."""
        self.check_settings()
        seed = self._seed()
        study = choose_rows(study, self)[0]
        return self.fit_prepared(prepare(study, self, seed), seed)

    def fit_prepared(self: Self, prepared: Prepared, seed: int) -> Self:
        """Select from a prepared study, which a fold shares among its selectors and models."""
        prepared = prepared.on_scale(self.table_scale)
        study = prepared.matched
        problem = self._problem(prepared, seed)
        if not self.spec.takes_design and (study.design.groups is not None or study.design.sources):
            raise InputError(
                f"{type(self).__name__} takes no groups, covariates or cohorts: the method "
                "treats every sample as independent. Use NPFS or a linear selector, which do."
            )
        self.n_features_in_ = study.n_input_columns
        self.eligible_ = study.columns[problem.eligible]
        progress(f"Selecting from {len(self.eligible_):,} features in {len(study.rows):,} samples")
        selection = apply_cohort_rule(problem, self._select(problem))

        self.selection_ = selection
        self.selected_ = self.eligible_[selection.picked]
        self.selected_scores_ = np.asarray(selection.scores, dtype=float)
        self.feature_importances_ = np.zeros(self.n_features_in_)
        self.feature_importances_[self.selected_] = selection.importance
        self.record_ = self._describe(prepared)
        self._pending = PendingDetails(
            prepared, problem.eligible, selection, self.record_, self.all_effects, self.n_jobs
        )
        return self

    def check_study(self, study: Study) -> None:
        """Refuse, without selecting, settings that are wrong or that leave no feature eligible."""
        self.check_settings()
        self._problem(Prepared(study, study), 0)

    def signature(self, size: int) -> np.ndarray:
        """A smaller selection from the same fit: at most `size` column indices, best first."""
        return self.selected_[:size]

    def get_details(self) -> Details:
        """All that the `details` artifact holds."""
        return self._fitted_details().details

    @property
    def details_(self) -> pd.DataFrame:
        return self.get_details().features

    @property
    def cohort_details_(self) -> pd.DataFrame | None:
        return self.get_details().cohorts

    @property
    def run_(self) -> dict[str, Any]:
        return to_plain(self._fitted_details().run)

    def _fitted_details(self) -> PendingDetails:
        check_is_fitted(self, "selected_")
        return self._pending

    def _problem(self, prepared: Prepared, seed: int) -> Problem:
        study = prepared.matched
        table, kind = study.table, self._abundance_kind()
        self.abundance_ = Abundance.fit(table, kind)
        totals = study.totals
        eligible = common_columns(table, self.min_prevalence, self.min_abundance, self.min_present)
        if len(constant := self._constant(table, eligible, totals)):
            eligible = np.delete(eligible, constant)
        if not len(eligible):
            raise NoEligibleFeatureError(why_none_eligible(study, self, self.min_present))
        if self.holds_an_fdr and self.abundance == "auto" and study.scale.has_size_factors:
            table, totals = prepared.normalised.study.table, prepared.normalised.size_factors
        lazy = LazyTable(table, eligible, partial(self.abundance_.values, totals=totals))
        offset = self.abundance_.transform(table)[1] if kind == "clr" else None
        return Problem(lazy, offset, prepared, eligible, seed, self.n_jobs)

    def _constant(
        self, table: sparse.csc_array, columns: np.ndarray, totals: np.ndarray
    ) -> np.ndarray:
        """Which of these columns are the same in all samples. Most already differ in two."""
        full = np.flatnonzero(np.diff(table.indptr)[columns] == len(totals))
        for rows in np.array([0, len(totals) - 1]), np.arange(len(totals)):
            part = as_columns(table.data[rows[:, None] + table.indptr[columns[full]]])
            full = full[constant_features(self.abundance_.values(part, totals[rows]))]
        return full

    def _describe(self, prepared: Prepared) -> SelectionRun:
        study, selection = prepared.given.describe(prepared.depth.record), self.selection_
        least = min(self.min_present, study.samples.used // 2)
        features = FeatureCounts(len(prepared.given.feature_ids), len(self.eligible_), least)
        notes = [*study.notes, *selection.notes]
        if self.n_features is not None and self.n_features > features.eligible:
            notes.append(
                f"{self.n_features:,} features were asked for, but only {features.eligible:,} of "
                f"the table's {features.total:,} are eligible; {len(self.selected_):,} are given."
            )
        test = selection.curves.global_test
        resolved = replace(
            selection.resolved,
            abundance=self.abundance_.kind,
            pseudocount=self.abundance_.pseudocount,
            n_permutations=len(test.permuted) if test else None,
        )
        return SelectionRun(
            **vars(replace(study, notes=notes)),
            action=self.spec.action,
            version=__version__,
            software=software_versions(),
            tested=selection.tested,
            n_selected=len(self.selected_),
            settings={name: v for name, v in self.get_params().items() if name != "n_jobs"},
            resolved=resolved,
            features=features,
            curves=selection.curves,
        )

    def transform(self, X: Any) -> Any:
        """Keep the selected features.

        Parameters
        ----------
        X : DataFrame, biom.Table, sparse matrix or array-like

        Returns
        -------
        array or sparse matrix of samples by selected features
        """
        if is_biom(X):
            return self._validated(X, reset=False)[:, self.get_support(indices=True)]
        return super().transform(X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "selected_")
        return self.feature_importances_ > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
