"""A table's scale is decided once, and tests, effects and descriptions follow it."""

import numpy as np
import pytest

from q2_featsel import MutualInfoSelector, NPFSSelector, take_in
from q2_featsel.study.scale import AsGiven, Composition, Indicators, Presence, Signed

LABELS = np.arange(60) % 2
COUNTS = np.random.default_rng(0).poisson(1.0 + LABELS[:, None] * (np.arange(20) < 3), (60, 20))


@pytest.mark.parametrize(
    ("table", "abundance", "scale", "has_fold_changes", "has_odds_ratios"),
    [
        (COUNTS, "auto", Composition(), True, True),
        (np.sign(COUNTS), "auto", Presence(), False, True),
        (COUNTS, "raw", AsGiven(), True, True),
        (np.sign(COUNTS), "raw", Indicators(), False, True),
        (COUNTS - 1, "raw", Signed(), False, False),
    ],
)
def test_details_follow_the_scale(table, abundance, scale, has_fold_changes, has_odds_ratios):
    study = take_in(table, LABELS, real_valued=abundance == "raw")
    assert study.scale == scale
    selector = NPFSSelector(abundance=abundance, depth_correction="none").fit_study(study)
    details, run = selector.details_.sort_index(), selector.get_details().run
    assert isinstance(scale, type(run.scale))
    assert (run.normalisation is not None) == (scale == Composition())
    assert details["log2_fold_change"].notna().any() == has_fold_changes
    assert details["log_odds_ratio"].notna().any() == has_odds_ratios
    values = table if abundance == "raw" else table / table.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(details["mean:1"], values[LABELS == 1].mean(axis=0), atol=1e-12)


def test_the_settings_and_not_the_intake_declare_the_scale():
    study = take_in(COUNTS, LABELS)
    selector = MutualInfoSelector(n_features=3, binning="none").fit_study(study)
    assert selector.record_.scale == AsGiven()
    means = selector.details_.sort_index()["mean:0"]
    np.testing.assert_allclose(means, COUNTS[LABELS == 0].mean(axis=0))
