"""Covariates as standardised terms, coded alike in training and in new samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from q2_featsel.study.covariates import Coding, Covariate, independent_terms

_SAMPLES_PER_TERM = 8


@dataclass(frozen=True)
class CovariateEncoder:
    codings: list[Coding]
    # Of all the codings' terms, those that the others do not span; their means and deviations.
    kept: list[int]
    centres: list[float]
    scales: list[float]

    @classmethod
    def fit(cls, covariates: Sequence[Covariate], n_samples: int) -> "CovariateEncoder":
        most_terms = max(1, n_samples // (_SAMPLES_PER_TERM * (len(covariates) + 1)))
        codings = [Coding.fit(_for_prediction(each, most_terms)) for each in covariates]
        terms = _all_terms(codings, covariates, n_samples)
        kept = independent_terms(terms)
        centres, scales = terms[:, kept].mean(axis=0), terms[:, kept].std(axis=0)
        return cls(codings, kept.tolist(), centres.tolist(), scales.tolist())

    def transform(self, covariates: Sequence[Covariate], n_samples: int) -> np.ndarray:
        """Samples by terms. A level that training did not see counts as the average level."""
        terms = _all_terms(self.codings, covariates, n_samples)[:, self.kept]
        return np.nan_to_num((terms - self.centres) / self.scales)


def _for_prediction(covariate: Covariate, most_terms: int) -> Covariate:
    """Fewer terms than a test takes: the noise in each one's weight enters every prediction."""
    flexibility = min(covariate.flexibility, covariate.equal_share, most_terms)
    return replace(covariate.simplified(), flexibility=flexibility)


def _all_terms(
    codings: Sequence[Coding], covariates: Sequence[Covariate], n_samples: int
) -> np.ndarray:
    by_name = {covariate.name: covariate for covariate in covariates}
    terms = (coding.transform(by_name[coding.name]) for coding in codings)
    return np.hstack([np.empty((n_samples, 0)), *terms])
