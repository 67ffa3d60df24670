"""The benchmark's tables, real and simulated, with both axes in the order of their ids."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.peers import NotRunError
from q2_featsel import datasets
from tests import shared_data

REAL_OUTCOMES = {
    "agp-diet": "diet",
    "caporaso-full": "body_site",
    "t2d-qin2012": "t2d",
}
# Samples, features and density. None is a dense, correlated table.
SIMULATED = {
    "sparse": (2_900, 25_000, 0.036),
    "dense": (344, 17_473, None),
    "many samples": (30_000, 250_000, 1 / 300),
    "many features": (344, 1_000_000, 0.08),
    "gene catalogue": (344, 9_900_000, 0.08),
    "usual": (1_000, 10_000, 0.036),
    "10 × samples": (10_000, 10_000, 0.036),
    "10 × features": (1_000, 100_000, 0.036),
}
N_MARKERS = 20
# Few enough that each is strong, and the global test passes with any seed.
N_DENSE_MARKERS = 6
SMOKE_SHAPE = (120, 300)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    values: Any
    labels: np.ndarray
    sample_ids: np.ndarray
    feature_ids: np.ndarray
    markers: np.ndarray | None = None

    @cached_property
    def codes(self):
        return np.unique(self.labels, return_inverse=True)[1]

    @property
    def is_dense(self):
        return not sparse.issparse(self.values)

    def subset(self, rows, columns=slice(None)):
        """Rows may repeat, so the samples get new ids."""
        ids = np.array([f"S{index:06}" for index in range(len(rows))])
        values = self.values[rows][:, columns]
        return Table(self.name, values, self.labels[rows], ids, self.feature_ids[columns])

    def __str__(self):
        return "{} ({:,}×{:,})".format(self.name, *self.values.shape)


def make_table(name, seed, smoke):
    if name in SIMULATED:
        return _simulated(*SIMULATED[name], seed, smoke)
    if name == "mouse-diet":
        mice = datasets.load_mouse_diet()
        return _real(name, mice.table, mice.metadata["diet"], smoke)
    if not (shared_data.DATA / name).exists():
        raise NotRunError("the table is absent")
    real = shared_data.load(name)
    return _real(name, real.biom, real.metadata[REAL_OUTCOMES[name]], smoke)


def _simulated(n_samples, n_features, density, seed, smoke):
    shape = SMOKE_SHAPE if smoke else (n_samples, n_features)
    if density is None:
        name, data = "simulated dense", datasets.simulate_dense(*shape, N_DENSE_MARKERS, seed)
    else:
        name = "simulated sparse"
        data = datasets.simulate(*shape, N_MARKERS, seed, density=density)
    ids = np.array(data.sample_ids), np.array(data.feature_ids)
    return Table(name, data.table, data.labels, *ids, data.markers)


def _real(name, table, labels, smoke):
    values = sparse.csc_array(table.matrix_data.T, dtype=float)
    samples, features = table.ids("sample").astype(str), table.ids("observation").astype(str)
    rows, columns = np.argsort(samples), np.argsort(features)
    if smoke:
        rows = rows[:: max(1, len(rows) // SMOKE_SHAPE[0])]
        common = np.argsort(-np.diff(values.indptr)[columns])[: SMOKE_SHAPE[1]]
        columns = columns[np.sort(common)]
    labels = labels.loc[samples[rows]].to_numpy(str)
    return Table(name, values[:, columns][rows], labels, samples[rows], features[columns])
