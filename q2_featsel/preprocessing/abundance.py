"""Abundance transforms that leave zeros as zeros, so that tables stay sparse."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.study.scale import Scale, declared_scale
from q2_featsel.study.tables import divide_samples, sample_totals, smallest_values, with_values


@dataclass(frozen=True)
class Abundance:
    """A transform, with what it learnt from the training samples.

    `log` is log(1 + relative abundance / pseudocount): the usual logarithm, shifted so that
    zero stays zero. `clr` is that minus its mean over the features seen in training.
    """

    kind: str
    pseudocount: float | None = None
    n_present: int = 1

    @classmethod
    def fit(cls, table: sparse.csc_array, kind: str) -> "Abundance":
        if kind not in ("log", "clr"):
            return cls(kind)
        totals = sample_totals(table)
        detection_limits = smallest_values(table)[totals > 0] / totals[totals > 0]
        n_present = np.count_nonzero(np.diff(table.indptr))
        return cls(kind, float(np.median(detection_limits)) / 2, int(n_present))

    @property
    def scale(self) -> Scale:
        return declared_scale(self.kind)

    def transform(self, table: sparse.csc_array) -> tuple[sparse.csc_array, np.ndarray | None]:
        """The transformed table is `values - offset[:, None]`; only `clr` has an offset."""
        values = self.values(table, sample_totals(table))
        return values, sample_totals(values) / self.n_present if self.kind == "clr" else None

    def values(self, part: sparse.csc_array, totals: np.ndarray) -> sparse.csc_array:
        """The `values` of some columns, given the samples' totals over all."""
        if self.kind == "raw":
            return part
        if self.kind == "presence":
            return with_values(part, np.ones(part.nnz))
        if self.pseudocount is None:
            return divide_samples(part, totals)
        values = divide_samples(part, totals * self.pseudocount)
        np.log1p(values.data, out=values.data)
        return values
