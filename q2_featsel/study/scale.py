"""What a table's values are, and so what may be done with them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from q2_featsel.study.tables import divide_samples, sample_totals, take


@dataclass(frozen=True)
class Scale(ABC):
    """The settings declare a scale, and `narrowed` gives the case of it that a table holds."""

    admits_negatives: ClassVar[bool]
    # A sample's total is its sequencing depth: depths can be matched, and zero is a failure.
    has_depth: ClassVar[bool]
    # Tests and effects divide each sample by a size factor.
    has_size_factors: ClassVar[bool]
    # A zero means "not seen" and lies below every other value, so presence has an odds ratio.
    zero_is_absence: ClassVar[bool] = True
    has_fold_changes: ClassVar[bool] = True
    # A clade's value is the sum of its members'.
    is_additive: ClassVar[bool] = True
    # The only `abundance` transform that suits these values, if the user has no choice.
    fixed_abundance: ClassVar[str | None] = None
    # Whether `described` gives shares, what pages call its values, and their d3 format.
    is_relative: ClassVar[bool]
    measure: ClassVar[str]
    number_format: ClassVar[str]

    @abstractmethod
    def narrowed(self, table: sparse.csc_array) -> "Scale": ...

    @abstractmethod
    def divisors(self, table: sparse.csc_array) -> np.ndarray:
        """What each sample is divided by, for class means and figures."""

    def described(self, table: sparse.csc_array, columns: np.ndarray) -> sparse.csc_array:
        return divide_samples(take(table, columns=columns), self.divisors(table))


class Composition(Scale):
    """Counts or shares: only the ratios within a sample mean anything."""

    admits_negatives = False
    has_depth = has_size_factors = is_relative = True
    measure, number_format = "relative abundance", ".3p"

    def narrowed(self, table: sparse.csc_array) -> Scale:
        return Presence() if _has_one_value(table) else Composition()

    def divisors(self, table: sparse.csc_array) -> np.ndarray:
        return sample_totals(table)


class Presence(Composition):
    """A composition that records only which features were seen."""

    has_size_factors = has_fold_changes = False


class AsGiven(Scale):
    """Values that are compared between samples as they stand."""

    admits_negatives = True
    has_depth = has_size_factors = is_relative = False
    fixed_abundance = "raw"
    measure, number_format = "value", ".3r"

    def narrowed(self, table: sparse.csc_array) -> Scale:
        if table.data.min(initial=0) < 0:
            return Signed()
        return Indicators() if _has_one_value(table) else AsGiven()

    def divisors(self, table: sparse.csc_array) -> np.ndarray:
        return np.ones(table.shape[0])


class Indicators(AsGiven):
    """Zero and one other value."""

    has_fold_changes = False


class Signed(AsGiven):
    """Some values are negative, so zero is a value like any other, and ratios mean nothing."""

    zero_is_absence = has_fold_changes = is_additive = False


def declared_scale(abundance: str) -> Scale:
    """The scale that a setting of `abundance` declares, or that a record of it recalls."""
    return AsGiven() if abundance == AsGiven.fixed_abundance else Composition()


def _has_one_value(table: sparse.csc_array) -> bool:
    """Besides zero. The first entries spare most tables a pass over the rest."""
    return all((part == part[:1]).all() for part in (table.data[:100], table.data))
