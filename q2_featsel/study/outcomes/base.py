"""What every kind of outcome must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import numpy as np

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import Column
from q2_featsel.study.record import Loss, OutcomeRecord

Self = TypeVar("Self", bound="Outcome")


@dataclass(frozen=True)
class Outcome(ABC):
    """One value for each sample. A subclass says how methods are to use them."""

    # The value of the parameter `outcome` that asks for it.
    kind: ClassVar[str]
    # How held-out predictions of it are scored.
    metric: ClassVar[str]
    # The variance of a target in a well-balanced study, by which the priors on effects are scaled.
    balanced_variance: ClassVar[float]
    # Whether the values are codes that have no order.
    categorical: ClassVar[bool]
    # Whether a sample's value depends on which other samples are used, as a rank does.
    depends_on_others: ClassVar[bool] = False

    values: np.ndarray
    name: str = "outcome"
    # The names of the values, where those are codes. The reference is first.
    classes: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def read(cls: type[Self], column: Column, named: Sequence[str]) -> tuple[Self, np.ndarray]:
        """The outcome in a column without blanks, and which samples are of the `named` classes."""

    @abstractmethod
    def checked(
        self: Self, column: Column, least: int, losses: Sequence[Loss], insisted: bool
    ) -> Self:
        """As it is analysed, once the usable samples are known. One that is of no use is refused.

        A class needs `least` samples. `insisted` means that the user named this kind.
        """

    @abstractmethod
    def targets(self) -> np.ndarray:
        """Samples by columns: what a model predicts."""

    @abstractmethod
    def tested_terms(self) -> np.ndarray:
        """Samples by columns: what the two-part test correlates with a feature's scores."""

    @abstractmethod
    def tested_signs(self) -> np.ndarray:
        """What turns the `tested_terms` into comparisons that every subset of samples shares."""

    @abstractmethod
    def nameless(self: Self) -> Self:
        """Coded in a way that does not depend on any name, as random draws must not."""

    @abstractmethod
    def effect_terms(self) -> np.ndarray:
        """Samples by effects: the regression terms whose coefficients are a feature's effects."""

    @abstractmethod
    def effect_labels(self) -> list[str | None]:
        """What ends the names of each effect's columns in `details`. A lone effect has None."""

    @abstractmethod
    def ranked(self, terms: np.ndarray) -> np.ndarray:
        """Some samples' `effect_terms`, as Spearman's correlation takes them."""

    @abstractmethod
    def upper_sides(self, terms: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        """For each of some samples' `effect_terms`, a mask of those that it sets against the rest.

        The `baselines` are the subjects' means where effects are within subjects, and else zero.
        """

    @abstractmethod
    def side_columns(self, slopes: np.ndarray) -> dict[str, np.ndarray]:
        """What `details` says beside `direction`, from the slopes of the features' ranks."""

    @abstractmethod
    def exposure(self) -> np.ndarray:
        """The first effect's term, around zero: a study's power is for effects along this."""

    @abstractmethod
    def described_groups(self) -> tuple[list[str | None], np.ndarray]:
        """The samples that get a mean and a prevalence each: their labels, and indicators."""

    @abstractmethod
    def correlates(self) -> dict[str, np.ndarray]:
        """By the name of a column of `details`, standardised values to correlate features with."""

    @abstractmethod
    def levels(self, most: int) -> np.ndarray:
        """Codes of samples with a like outcome. A number is cut into at most so many."""

    @abstractmethod
    def describe_samples(self, rows: np.ndarray) -> str:
        """The samples of one of the `levels`, as a message names them."""

    def centred_terms(self) -> np.ndarray:
        """For regressions of the outcome on covariates."""
        terms = self.nameless().effect_terms()
        return terms - terms.mean(axis=0)

    def subset(self: Self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def class_sizes(self) -> list[int]:
        return []

    def describe(self) -> OutcomeRecord:
        return OutcomeRecord(self.name, self.kind, list(self.classes), self.class_sizes())


def indicators(codes: np.ndarray, n_codes: int) -> np.ndarray:
    """Samples by codes: 1 for a sample's own, and 0 for the others."""
    return (codes[:, None] == np.arange(n_codes)).astype(float)


def looks_like_ids(column: Column, n_distinct: int) -> InputError:
    return InputError(
        f"Column {column.name!r} looks like ids: it has {n_distinct:,} different values in "
        f"{len(column.codes):,} samples ({quote_some(column.spellings, 3)}). Choose the column "
        "that holds the classes or, if these are amounts, set `outcome` to 'number'."
    )
