"""The peak memory of a fit, as a multiple of what it must hold."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from q2_featsel import NPFSSelector
from q2_featsel.stats import association


def peak_bytes(selector, X, y, **design):
    # The first fit loads the kernels.
    NPFSSelector(n_permutations=19).fit(X[:, :50], y, **design)
    tracemalloc.start()
    try:
        selector.fit(X, y, **design)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("left_out", [False, True])
def test_samples_that_are_left_out_share_one_copy_of_the_table(left_out):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 50, (400, 60_000), np.uint8)
    counts *= rng.random(counts.shape, np.float32) < 0.2
    labels, ages = (np.arange(400) % 2).astype(object), rng.random(400)
    if left_out:
        counts[0], labels[1], ages[2] = 0, None, np.nan
    table = sparse.csc_array(counts, dtype=float)
    assert table.nnz > association._MOST_SCORES_KEPT
    selector = NPFSSelector(n_permutations=99, n_bootstraps=10, depth_correction="none")
    peak = peak_bytes(selector, table, labels, covariates={"age": ages})
    assert len(selector.record_.samples.left_out) == 3 * left_out
    assert peak < (left_out + 0.4) * (table.data.nbytes + table.indices.nbytes)


@pytest.mark.parametrize("design", ["even", "three cases", "covariate", "pairs", "cages"])
def test_permutations_take_at_most_twice_the_memory_of_their_values(design):
    rng, samples, n_permutations = np.random.default_rng(0), np.arange(1000), 9999
    labels, columns = {
        "even": (samples % 2, {}),
        "three cases": (samples > 996, {}),
        "covariate": (samples % 2, {"covariates": {"site": np.where(samples < 400, "a", "b")}}),
        "pairs": (samples % 2, {"groups": samples // 2, "time": samples % 2}),
        "cages": (samples // 4 % 2, {"groups": samples // 4}),
    }[design]
    selector = NPFSSelector(n_permutations=n_permutations)
    peak = peak_bytes(selector, rng.poisson(3, (1000, 30)), labels.astype(int), **columns)
    assert peak < 2 * len(samples) * n_permutations * np.float32().nbytes
