"""Does NPFS with an information criterion stay quiet on noise, and find planted markers?"""

import numpy as np
import pytest

from q2_featsel import NPFSSelector
from q2_featsel.datasets import simulate
from tests.shared_data import load


@pytest.mark.parametrize(
    ("criterion", "n_samples", "runs"),
    [("mim", 344, 200), ("mim", 20, 200), ("mim", 10, 200), ("jmi", 344, 60)],
)
def test_shuffled_labels_select_nothing(criterion, n_samples, runs):
    table = load("t2d-qin2012").table.tocsr()
    quiet = 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(table.shape[0])[:n_samples]
        selector = NPFSSelector(criterion, random_state=seed)
        quiet += not len(selector.fit(table[rows], np.arange(n_samples) % 2).selected_)
    print(f"\n{criterion}, {n_samples} samples: nothing selected in {quiet} of {runs}")
    assert quiet >= 0.9 * runs


@pytest.mark.parametrize("n_markers", [5, 30, 100])
def test_the_planted_markers_are_found(n_markers):
    found, false = [], []
    for seed in range(20):
        data = simulate(200, 1000, n_markers, seed=seed)
        selected = NPFSSelector("mim", random_state=seed).fit(data.table, data.labels).selected_
        hits = np.isin(selected, data.markers)
        found.append(hits.sum() / n_markers)
        false.append((~hits).sum() / max(1, len(hits)))
    print(f"\n{n_markers} planted: {np.mean(found):.0%} found, {np.mean(false):.1%} false")
    assert np.mean(found) >= 0.8
    assert np.mean(false) <= 0.15
