"""The supplementary table: what it holds, from Python and as an artifact."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qiime2
from scipy import stats
from sklearn.exceptions import NotFittedError

from q2_featsel import LassoSelector, LefseSelector, MutualInfoSelector, NPFSSelector
from q2_featsel.selectors import details as pending
from q2_featsel.selectors.record import Details
from q2_featsel.study.intake import take_in
from q2_featsel.types.details import read_details, write_details
from q2_featsel.types.tsv import read_tsv, write_tsv
from tests import page_inputs
from tests.implanted_effects import feature_summary

EFFECTS = ["log2_fold_change", "log_odds_ratio"]
# Exported from artifacts that release 0.1.0 wrote. Never rewrite them.
FORMAT_1 = Path(__file__).parent / "details_format_1"


def planted(n=240, seed=0):
    """Feature 0 is four times as abundant in cases, and feature 1 is more often present."""
    rng = np.random.default_rng(seed)
    case = np.arange(n) % 2
    values = 2 ** rng.normal(8, 0.7, (n, 40)) * (rng.random((n, 40)) < 0.7)
    values[:, 0] *= 4**case
    values[:, 1] *= rng.random(n) < np.where(case, 1, 0.3)
    values[:, -1] = 0
    return pd.DataFrame(values).add_prefix("f"), np.where(case, "case", "control")


def test_npfs_gives_effects_for_every_eligible_feature_and_others_for_their_picks():
    table, labels = planted()
    every = NPFSSelector().fit(table, labels).details_
    assert every["log_odds_ratio"].notna().equals(every["eligible"] == "yes")
    assert every.loc["f0", "log2_fold_change_low"] < 2 < every.loc["f0", "log2_fold_change_high"]
    assert every.loc["f1", "log_odds_ratio_low"] > 0

    selector = MutualInfoSelector(n_features=2).fit(table, labels)
    picks = selector.details_
    assert picks.index[:2].tolist() == table.columns[selector.selected_].tolist()
    assert picks["direction"].dropna().to_dict() == {"f0": "positive", "f1": "positive"}
    pd.testing.assert_frame_equal(picks[EFFECTS][:2], every.loc[picks.index[:2], EFFECTS])
    given = (table[labels == "case"] > 0).mean()
    assert picks["prevalence:case"].to_dict() == pytest.approx(given.to_dict())


def test_means_and_correlations_are_of_relative_abundance():
    table, labels = planted()
    shares = table.div(table.sum(axis=1), axis=0).iloc[:, :-1]
    summary = feature_summary(take_in(table.to_numpy(), labels))[:-1]
    assert summary["mean:case"].tolist() == pytest.approx(shares[labels == "case"].mean().tolist())
    assert summary["sd:case"].tolist() == pytest.approx(shares[labels == "case"].std().tolist())
    number = np.sqrt(table["f0"] + 0.5)
    summary = feature_summary(take_in(table.to_numpy(), number))[:-1]
    assert summary["correlation"].tolist() == pytest.approx(shares.corrwith(number).tolist())


@pytest.mark.parametrize("lowest", [0, -1])
def test_raw_values_are_described_as_they_are(lowest):
    table, labels = planted()
    table.iloc[0, 5] = lowest
    details = NPFSSelector(abundance="raw").fit(table, labels).details_.loc[table.columns]
    assert details["mean:case"].tolist() == pytest.approx(table[labels == "case"].mean().tolist())
    assert details["sd:case"].tolist() == pytest.approx(table[labels == "case"].std().tolist())


def test_a_fit_alone_estimates_no_effect(monkeypatch):
    monkeypatch.setattr(pending, "StudyEffects", None)
    selector = MutualInfoSelector(n_features=2).fit(*planted())
    with pytest.raises(TypeError):
        selector.get_details()
    monkeypatch.undo()
    assert pickle.loads(pickle.dumps(selector)).details_["log_odds_ratio"].count() == 2
    with pytest.raises(NotFittedError):
        MutualInfoSelector().get_details()


def test_effects_depend_on_no_order_and_no_thread():
    table, labels = planted()
    table.index = table.index.map("s{}".format)
    labels = pd.Series(labels, table.index)
    groups = pd.Series(np.arange(240) // 4 * 2 + np.arange(240) % 2, table.index)
    shuffled = table.sample(frac=1, random_state=1).iloc[:, ::-1]
    first = MutualInfoSelector(n_features=9).fit(table, labels, groups)
    second = MutualInfoSelector(n_features=9, n_jobs=2).fit(shuffled, labels, groups)
    pd.testing.assert_frame_equal(first.details_, second.details_)


def test_effects_are_of_matched_depths_and_prevalences_as_given():
    rng = np.random.default_rng(0)
    deep = np.arange(200) % 2
    table = rng.poisson(np.outer(1 + 7 * deep, np.geomspace(0.05, 200, 150)))
    details = NPFSSelector().fit(table, deep).details_.sort_index()[:50]
    assert (details["prevalence:1"] - details["prevalence:0"]).mean() > 0.4
    assert details[EFFECTS].mean().abs().max() < 0.15


def test_adjustment_removes_a_covariates_effect_and_shows_it():
    table, labels = planted()
    drug = (labels == "case") & (np.arange(240) % 6 > 1)
    table["f2"] *= 16.0**drug
    selector = MutualInfoSelector(n_features=39).fit(table, labels, covariates={"drug": drug})
    row = selector.details_.loc["f2"]
    assert row["log2_fold_change_low"] < 0 < row["log2_fold_change_high"]
    assert row["unadjusted_log2_fold_change"] == pytest.approx(4 * 2 / 3, abs=0.5)
    (tie,) = selector.run_["covariate_ties"]
    assert (tie["name"], tie["columns"]) == ("drug", ["control", "case"])
    assert tie["values"] == [[120, 40], [0, 80]]


def test_each_cohort_has_its_own_effect():
    table, labels = planted()
    cohorts = np.repeat(["012", "b", "c", "only controls"], [70, 70, 70, 30])
    labels[210:] = "control"
    table["f2"] *= 16.0 ** ((labels == "case") & (cohorts == "b"))
    selector = MutualInfoSelector(n_features=39).fit(table, labels, cohorts=cohorts)
    by_cohort = selector.cohort_details_.set_index(["id", "cohort"])
    assert by_cohort.loc["f2", "log2_fold_change"].tolist() == pytest.approx(
        [0, 4, 0, np.nan], abs=0.6, nan_ok=True
    )
    assert by_cohort.loc["f2", "n_samples"].tolist() == [70, 70, 70, 30]
    assert by_cohort.loc[("f1", "b"), "prevalence:case"] == (table["f1"][71:140:2] > 0).mean()
    steady, local = (selector.details_.loc[name] for name in ("f0", "f2"))
    assert 1 < steady["pooled_log2_fold_change_low"] < 2 < steady["pooled_log2_fold_change_high"]
    assert local["pooled_log2_fold_change_low"] < 0
    assert local["log2_fold_change_i2"] > 0.9
    assert local["log2_fold_change_heterogeneity_p"] < 1e-6

    written = selector.get_details()
    read = qiime2.Artifact.import_data("FeatureData[SelectionDetails]", written).view(Details)
    pd.testing.assert_frame_equal(read.cohorts, written.cohorts, check_exact=True)
    assert read.run.covariate_ties == written.run.covariate_ties


@pytest.mark.parametrize("design", [{}, {"cohorts": np.arange(240) // 80}])
def test_a_run_that_selects_nothing_says_what_it_could_have_found(design):
    table, labels = planted()
    selector = LassoSelector().fit(table.iloc[:, 2:], labels, **design)
    read = read_details(write_details(selector.get_details()))
    assert (read.run.n_selected, read.run.detectable.n_tests) == (0, 37)
    assert 1.2 < read.run.detectable.fold_change < 1.6
    assert qiime2.Metadata(read.features).id_count == 38
    assert LassoSelector().fit(table, labels).get_details().run.detectable is None


def test_the_detectable_fold_change_is_near_that_of_a_t_test():
    """With normal logarithms, ranks lose little. The t-test gets Bonferroni's correction."""
    table, labels = planted(n=600)
    reach = NPFSSelector().fit(table.iloc[:, 2:], labels).get_details().run.detectable
    error = 0.7 * np.sqrt(4 / (0.7 * 600))
    expected = error * (stats.norm.isf(0.025 / 37) + stats.norm.ppf(0.8))
    assert 1 < np.log2(reach.fold_change) / expected < 1.3


@pytest.mark.parametrize(
    "names", [("id", "#1", 'a"b'), ("NA2", "low", "x:y"), ("1", "02", "3.5"), ("a\tb", "c\nd", "é")]
)
def test_details_are_metadata_whatever_the_classes_are_called(names):
    table, _ = planted()
    labels = np.array(names)[np.arange(240) % 3]
    selector = MutualInfoSelector(n_features=5, classes=list(names)).fit(table, labels)
    artifact = qiime2.Artifact.import_data("FeatureData[SelectionDetails]", selector.get_details())
    pd.testing.assert_frame_equal(artifact.view(pd.DataFrame), selector.details_, check_exact=True)
    columns = artifact.view(qiime2.Metadata).columns
    assert columns[f"log2_fold_change_low:{names[2]}"].type == "numeric"
    assert columns["higher_in"].type == "categorical"
    assert f"log_odds_ratio:{names[0]}" not in columns


@pytest.mark.parametrize("kind", page_inputs.KINDS)
def test_an_action_gives_the_table_that_python_does(kind):
    from q2_featsel.methods.selection import mutual_info

    study = page_inputs.study(kind)
    importance, details = study.select(mutual_info, n_features=4)
    selector = MutualInfoSelector(n_features=4).fit(study.counts, study.labels)
    pd.testing.assert_frame_equal(details.features, selector.details_)
    expected = dict(zip(study.counts, selector.feature_importances_, strict=True))
    assert importance["importance"].to_dict() == expected


def test_format_2_keeps_lefses_score_apart_from_the_effect_size():
    details = LefseSelector().fit(*planted()).get_details()
    assert details.features.loc["f0", "effect_size"] < 1 < details.features.loc["f0", "lda_score"]
    opened = page_inputs.in_format_2(details)
    assert "effect_size" not in opened.features
    pd.testing.assert_series_equal(opened.features["lda_score"], details.features["lda_score"])


def test_tables_read_back_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("q2_featsel.types.tsv._CELLS_AT_ONCE", 14)
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list('ab"\t\n\r 0,#'), 3)) for _ in range(97)]
    numbers = np.where(rng.random(100) < 0.3, np.nan, rng.normal(size=100) ** 51)
    frame = pd.DataFrame({"id": [*texts, "NA", "0012", "1e5"], 'x\t"': numbers})
    write_tsv(frame, tmp_path / "table.tsv")
    pd.testing.assert_frame_equal(read_tsv(tmp_path / "table.tsv", ["id"]), frame, check_exact=True)


@pytest.mark.parametrize(
    ("action", "renamed"),
    [
        ("npfs", {"p_value": "frequency_p_value", "q_value": "frequency_q_value"}),
        ("lefse", {"effect_size": "lda_score"}),
    ],
)
def test_format_1_renames_only_columns_whose_names_now_mean_something_else(action, renamed):
    artifact = qiime2.Artifact.import_data("FeatureData[SelectionDetails]", str(FORMAT_1 / action))
    stored = read_tsv(FORMAT_1 / action / "features.tsv", ["id"]).set_index("id")
    assert "p_value" in stored
    opened = artifact.view(Details)
    expected = stored.rename(columns=renamed)
    pd.testing.assert_frame_equal(opened.features, expected)
    again = read_details(write_details(opened))
    pd.testing.assert_frame_equal(again.features, opened.features)
    assert again.run == opened.run
