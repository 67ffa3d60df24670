"""An outcome that is a number, taken as it is or through its ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import Column, codes_for_missing, spell
from q2_featsel.study.outcomes.base import Self
from q2_featsel.study.outcomes.trend import Trend, unit_ranks
from q2_featsel.study.record import Loss

# A few values must not carry more than this share of a numeric outcome's variance.
_NEARLY_ALL = 0.9
_FAR_OUT = 10  # in standard deviations of the other values
QUANTILE_RANKS = (np.arange(20) + 0.5) / 20


@dataclass(frozen=True)
class Number(Trend):
    kind, metric = "number", "r2"
    # Values that may be real, though they are also used as codes for "missing".
    plausible_codes: ClassVar[tuple[int, ...]] = (9,)

    @classmethod
    def read(cls: type[Self], column: Column, named: Sequence[str]) -> tuple[Self, np.ndarray]:
        if named:
            raise InputError(
                f"`classes` was given, but `outcome` is {cls.kind!r}. Drop one of the two."
            )
        return cls(column.numbers(), column.name), np.ones(len(column.codes), bool)

    def checked(
        self, column: Column, least: int, losses: Sequence[Loss], insisted: bool
    ) -> "Number":
        if len(self.values) < 2 * least or np.ptp(self.values) == 0:
            raise InputError(
                f"Column {self.name!r} has {len(np.unique(self.values))} distinct value(s) in "
                f"{len(self.values)} sample(s). Choose a column that varies over at least "
                f"{2 * least} samples."
            )
        transformed = self.transformed(insisted)
        _check_codes(self)
        return transformed

    def transformed(self, insisted: bool) -> "Number":
        """On the scale on which it is analysed."""
        _check_outliers(self, insisted)
        return self

    def targets(self) -> np.ndarray:
        return self.values[:, None]

    def levels(self, most: int) -> np.ndarray:
        return quantile_levels(self.values, most)

    def describe_samples(self, rows: np.ndarray) -> str:
        values = self.values[rows]
        return f"samples with {self.name!r} from {values.min():g} to {values.max():g}"


@dataclass(frozen=True)
class Ranks(Number):
    """The values are the ranks of those that were given, scaled to lie between 0 and 1."""

    kind, plausible_codes = "ranks", (9, 99)
    depends_on_others = True

    # The given values at `QUANTILE_RANKS`, which lead from a rank back to their units.
    quantiles: tuple[float, ...] = ()

    def transformed(self, insisted: bool) -> "Ranks":
        quantiles = np.quantile(self.values, QUANTILE_RANKS, method="hazen")
        return replace(self, values=unit_ranks(self.values), quantiles=tuple(quantiles.tolist()))


def quantile_levels(values: np.ndarray, n_levels: int) -> np.ndarray:
    """Cut at quantiles into at most `n_levels` codes. Equal values share a code."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= n_levels:
        return codes
    middle_rank = np.cumsum(counts) - counts / 2
    levels = (middle_rank * n_levels // len(values)).astype(np.int64)
    return np.unique(levels, return_inverse=True)[1][codes]


def _check_codes(outcome: Number) -> None:
    """Codes for "missing", however many there are."""
    values = outcome.values
    coded = codes_for_missing(values, least_others=3, real=outcome.plausible_codes)
    if coded.any():
        others, remedy = values[~coded], "Leave those cells blank."
        if (values[coded] == 99).all():
            remedy += " If they are real, set `outcome` to 'ranks'."
        raise InputError(
            f"{coded.sum():,} value(s) of {outcome.name!r} look like a code for missing: "
            f"{quote_some(map(spell, np.unique(values[coded])))}, where the others lie between "
            f"{others.min():g} and {others.max():g}. {remedy}"
        )


def _check_outliers(outcome: Number, insisted: bool) -> None:
    """Least squares would fit these few values and nothing else."""
    values, n_samples = outcome.values, len(outcome.values)
    order = np.argsort(-np.abs(values - np.median(values)), kind="stable")
    few = min(2 + n_samples // 25, n_samples // 10)
    rest, extreme = values[order[few:]], values[order[:few]]
    extreme = extreme[np.abs(extreme - rest.mean()) > _FAR_OUT * rest.std()]
    share = 1 - values[order[len(extreme) :]].var() * (1 - len(extreme) / n_samples) / values.var()
    if share > _NEARLY_ALL and (not insisted or codes_for_missing(values, least_others=1).any()):
        as_they_are = "" if insisted else " 'number' takes them as they are."
        raise InputError(
            f"{len(extreme):,} value(s) of {outcome.name!r} carry {share:.0%} of its variance: "
            f"{quote_some(map(spell, extreme))}, where most lie between {rest.min():g} and "
            f"{rest.max():g}. If they are typing errors or codes for missing, correct them or "
            f"leave those cells blank. If they are real, set `outcome` to 'ranks'.{as_they_are}"
        )
