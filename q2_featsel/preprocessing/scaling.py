"""Dense columns on a classifier's scale, with the covariates' part taken out."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Standardiser:
    centres: np.ndarray
    # Zero for a column that is constant in training, but for rounding.
    scales: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray) -> "Standardiser":
        deviations = columns.std(axis=0)
        varies = deviations > 1e-9 * np.abs(columns).max(axis=0, initial=0)
        return cls(columns.mean(axis=0), varies / np.where(varies, deviations, 1))

    def transform(self, columns: np.ndarray) -> np.ndarray:
        return (columns - self.centres) * self.scales


@dataclass(frozen=True)
class Residualiser:
    """Subtracts each column's least-squares fit on centred terms, of which there may be none."""

    centres: np.ndarray
    slopes: np.ndarray
    # False where the terms explain a column wholly: a model must not get the rounding errors.
    varies: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray, terms: np.ndarray) -> "Residualiser":
        centres, n_columns = columns.mean(axis=0), columns.shape[1]
        if not terms.size or not columns.size:
            return cls(centres, np.zeros((terms.shape[1], n_columns)), np.ones(n_columns, bool))
        slopes = np.linalg.lstsq(terms, columns - centres, rcond=1e-9)[0]
        varies = (columns - terms @ slopes).std(axis=0) > 1e-7 * columns.std(axis=0)
        return cls(centres, slopes, varies)

    def predict(self, terms: np.ndarray) -> np.ndarray:
        return self.centres + terms @ self.slopes

    def transform(self, columns: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return (columns - self.predict(terms)) * self.varies
