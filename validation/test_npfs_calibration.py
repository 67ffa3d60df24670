"""Does NPFS with an information criterion stay quiet on noise, and find planted markers?"""

import numpy as np

from q2_featsel import NPFSSelector
from q2_featsel.datasets import simulate
from tests.shared_data import load
from validation.page import publish

PLANTED = (5, 30, 100)


def quiet_runs(selector, name, n_samples, n_cases, runs):
    """How often nothing is selected from samples of a real table, labelled at random."""
    table, labels, quiet = load(name).table.tocsr(), np.arange(n_samples) < n_cases, 0
    for seed in range(runs):
        rows = np.random.default_rng(seed).permutation(table.shape[0])[:n_samples]
        quiet += not len(selector.set_params(random_state=seed).fit(table[rows], labels).selected_)
    return quiet


def found_and_false(selector, n_markers):
    """The shares of the planted markers that are found, and of the selection that is false."""
    shares = []
    for seed in range(20):
        data = simulate(200, 1000, n_markers, seed=seed)
        selected = selector.set_params(random_state=seed).fit(data.table, data.labels).selected_
        hits = np.isin(selected, data.markers)
        shares.append([hits.sum() / n_markers, (~hits).sum() / max(1, len(hits))])
    return np.mean(shares, axis=0)


def planted_markers(page, selector):
    found, false = np.transpose([found_and_false(selector, n_markers) for n_markers in PLANTED])
    rows = [
        ["Found", *(f"{share:.0%}" for share in found)],
        ["False, of those selected", *(f"{share:.1%}" for share in false)],
    ]
    publish(page, "planted", ["Markers planted", *PLANTED], rows)
    return found, false


def test_shuffled_labels_select_nothing():
    cases = [("mim", 344, 200), ("mim", 20, 200), ("mim", 10, 200), ("jmi", 344, 60)]
    quiet = [quiet_runs(NPFSSelector(c), "t2d-qin2012", n, n // 2, runs) for c, n, runs in cases]
    header = ["Shuffled labels", *(f"`{criterion}`, {n} samples" for criterion, n, _ in cases)]
    cells = [f"{count} of {runs}" for count, (*_, runs) in zip(quiet, cases, strict=True)]
    publish("information-criteria", "shuffled", header, [["Nothing selected", *cells]])
    assert all(count >= 0.9 * runs for count, (*_, runs) in zip(quiet, cases, strict=True))


def test_the_planted_markers_are_found():
    found, false = planted_markers("information-criteria", NPFSSelector("mim"))
    assert found.min() >= 0.8
    assert false.max() <= 0.15
