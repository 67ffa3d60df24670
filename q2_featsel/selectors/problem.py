"""What a selection method is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.selectors.record import Curves, Resolved
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.study import Study
from q2_featsel.study.tables import LazyTable


@dataclass(frozen=True)
class Problem:
    """The eligible features, transformed: the matrix is `values - offset[:, None]`."""

    # The same as `values`, for a method that can take a part at a time.
    table: LazyTable
    offset: np.ndarray | None
    prepared: Prepared
    # Columns of the study's table.
    eligible: np.ndarray
    seed: int
    n_jobs: int

    @cached_property
    def values(self) -> sparse.csc_array:
        return self.table.part(slice(None))

    def dense(self, columns: np.ndarray | slice) -> np.ndarray:
        dense = self.values[:, columns].toarray()
        return dense if self.offset is None else dense - self.offset[:, None]

    @property
    def study(self) -> Study:
        """Matched in depth, with all its features untransformed."""
        return self.prepared.matched

    @property
    def feature_ids(self) -> np.ndarray:
        return self.study.feature_ids[self.eligible]

    @property
    def outcome(self) -> Outcome:
        return self.study.outcome

    @property
    def design(self) -> Design:
        return self.study.design


@dataclass(frozen=True)
class Picks:
    """Pairs of a feature and an outcome, as a search took them. Outcome 0 is the real one."""

    features: np.ndarray
    outcomes: np.ndarray
    # An information criterion's values, or the lambdas at which the pairs entered a lasso.
    scores: np.ndarray
    # From an information criterion: I(X;Y) of every feature with the real outcome.
    relevance: np.ndarray = field(default_factory=lambda: np.empty(0))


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
    curves: Curves = field(default_factory=Curves)
    resolved: Resolved = field(default_factory=Resolved)
    notes: list[str] = field(default_factory=list)
    converged: bool = True
