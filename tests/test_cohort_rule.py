import numpy as np
import pytest

from q2_featsel import LassoSelector, MutualInfoSelector, NPFSSelector
from tests import designs
from tests.shared_data import load


def pooled(seed, n_cohorts=4, n_classes=2):
    """Features 0 to 9 are markers everywhere, and 10 to 29 in cohort c0 alone."""
    rng = np.random.default_rng(seed)
    cohorts, labels = np.arange(240) % n_cohorts, rng.permutation(240) % n_classes
    logs = designs.community(240, rng) + rng.normal(0, 0.5, (n_cohorts, 200))[cohorts]
    logs[:, :30] -= logs[:, :30].mean(axis=0) + 1
    logs[labels == 1, :10] += 0.8
    logs[(labels == 1) & (cohorts == 0), 10:30] += 3
    return designs.counts(logs, rng), labels, np.array([f"c{code}" for code in cohorts])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_markers_of_one_cohort_are_set_apart(n_classes):
    general, local, adjusted = [], [], []
    for seed in range(5):
        table, labels, cohorts = pooled(seed, n_classes=n_classes)
        selector = NPFSSelector().fit(table, labels, cohorts=cohorts)
        plain = NPFSSelector().fit(table, labels, covariates=cohorts).selected_
        columns = selector.selection_.columns
        rests_on = columns["rests_on"]
        passed = selector.eligible_[
            (columns["q_value"] <= 0.1) & (columns["log_bayes_factor"] >= 0)
        ]
        assert set(selector.eligible_[rests_on != ""]) == set(passed) - set(selector.selected_)
        assert set(rests_on[10:30]) - {""} == {"c0"}
        general.append(np.isin(np.arange(10), selector.selected_).mean())
        local.append(np.isin(np.arange(10, 30), selector.selected_).mean())
        adjusted.append(np.isin(np.arange(10, 30), plain).mean())
    assert np.mean(general) >= 0.9
    assert np.mean(local) <= 0.1 < 0.5 <= np.mean(adjusted)


def test_every_tested_selection_goes_through_it_and_no_ranking():
    table, labels, cohorts = pooled(0)
    lasso = LassoSelector().fit(table, labels, cohorts=cohorts)
    assert "c0" in lasso.selection_.columns["rests_on"]
    assert np.isin(lasso.selected_, np.arange(10, 30)).sum() <= 2
    assert (
        len(MutualInfoSelector(n_features=40).fit(table, labels, cohorts=cohorts).selected_) == 40
    )


def test_two_cohorts_come_with_a_caution():
    table, labels, cohorts = pooled(0, n_cohorts=2)
    notes = NPFSSelector().fit(table, labels, cohorts=cohorts).record_.notes
    assert any(note.startswith("With two cohorts") for note in notes)


def test_a_class_that_one_cohort_alone_has():
    table, labels, cohorts = pooled(0)
    labels[(cohorts == "c3") & (np.arange(240) < 100)] = 2
    table[labels == 2, 50] += 500
    selector = NPFSSelector().fit(table, labels, cohorts=cohorts)
    assert selector.selection_.columns["rests_on"][50] == "c3"
    assert np.isin(np.arange(10), selector.selected_).sum() >= 8


def test_colorectal_cancer():
    crc = load("crc-5cohorts")
    selector = NPFSSelector().fit(
        crc.table, crc.metadata["condition"], cohorts=crc.metadata["study"]
    )
    found = " ".join(crc.feature_ids[selector.selected_])
    assert all(name in found for name in ("nucleatum", "stomatis", "morbillorum", "Parvimonas"))
    assert not any(
        name in found for name in ("Prevotella_copri", "Dasheen_mosaic", "Vicia_cryptic")
    )
