"""The number that the model reads from each feature, and from each numeric covariate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.study.covariates import Covariate
from q2_featsel.study.tables import with_values

# A feature's term is 0 where it is absent, and rises from this to 1 with its log abundance.
PRESENCE = 1 / 3
# It rises over so many standard deviations on either side of the mean.
REACH = 1.25
# The mean of fewer values than this would give a sample's own value away.
LEAST_PRESENT = 3


@dataclass(frozen=True)
class Ramps:
    """For each feature, the relative abundances between which its term rises.

    Being bounded, a term cannot be swayed by one outlying sample, in training or afterwards.
    """

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, shares: sparse.csc_array) -> "Ramps":
        logs, sizes = np.log(shares.data), np.diff(shares.indptr)
        sums, squares = (with_values(shares, each).sum(axis=0) for each in (logs, logs**2))
        means = sums / np.maximum(sizes, 1)
        # One more value, at a distance of 1, steadies the spread of a rare feature.
        deviations = np.sqrt((squares - sums * means + 1) / (sizes + 1))
        means = np.where(sizes < LEAST_PRESENT, means.round(), means)
        return cls(np.exp(means - REACH * deviations), np.exp(means + REACH * deviations))

    def transform(self, shares: sparse.csc_array) -> sparse.csc_array:
        sizes = np.diff(shares.indptr)
        terms = np.log(shares.data / self.low.repeat(sizes))
        terms *= ((1 - PRESENCE) / np.log(self.high / self.low)).repeat(sizes)
        terms += PRESENCE
        return with_values(shares, terms.clip(PRESENCE, 1, out=terms))


def within_range(
    encoder: CovariateEncoder, covariates: Sequence[Covariate], n_samples: int
) -> tuple[list[Covariate], np.ndarray]:
    """Numbers cut to their training range; and which samples lay far outside it.

    A number's terms are nearly collinear, with weights that cancel only inside that range. Far is
    over half of the range, or any distance for numbers that may be those of batches.
    """
    codings = {coding.name: coding for coding in encoder.codings}
    bounded, far = list(covariates), np.zeros(n_samples, bool)
    for place, each in enumerate(covariates):
        coding, number = codings.get(each.name), each.as_number()
        if coding and (ends := coding.knots):
            values = number.values.clip(ends[0], ends[-1])
            far |= np.abs(values - number.values) > (ends[-1] - ends[0]) / 2
            bounded[place] = replace(number, values=values)
        elif coding and each.amounts and coding.amounts.size:
            far |= (number.values < coding.amounts.min()) | (number.values > coding.amounts.max())
    return bounded, far


def usual_spread(prevalence: np.ndarray) -> np.ndarray:
    """The standard deviation that a term has, about, at this prevalence."""
    middle, rise = (1 + PRESENCE) / 2, (1 - PRESENCE) / 3
    return np.sqrt(prevalence * ((1 - prevalence) * middle**2 + rise**2))
