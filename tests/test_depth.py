"""Classes sequenced to different depths, in every form that a table takes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from q2_featsel import InputError, NPFSSelector, take_in
from q2_featsel.datasets import simulate
from q2_featsel.preprocessing.counts import find_reads
from q2_featsel.preprocessing.depth import DepthMatcher, match_depth
from q2_featsel.preprocessing.lengths import find_lengths
from q2_featsel.preprocessing.lowest import Lowest
from q2_featsel.preprocessing.preparation import FAILED_SAMPLE, choose_rows
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.preprocessing.subsampling import balanced_binomial
from q2_featsel.records import from_plain, to_plain
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.significance import rank_test
from q2_featsel.study.tables import as_columns
from tests import confounding
from tests.depth_forms import FORMS, community, floored, sequenced, shares, uneven

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


def usable(table, labels, **design):
    return choose_rows(take_in(table, labels, **design), PreparationSettings())[0]


def reads_of(values):
    table = as_columns(values)
    return find_reads(table, Lowest.of_samples(table), table.sum(axis=1))


def richness_ratio(table, labels):
    richness = (table > 0).sum(axis=1)
    return richness[labels == 1].mean() / richness[labels == 0].mean()


@given(seeds)
@seeded
def test_the_depth_test_is_kruskal_wallis(seed):
    rng = np.random.default_rng(seed)
    depths, codes = rng.integers(0, 20, 30), np.arange(30) % 3
    expected = stats.kruskal(*(depths[codes == code] for code in range(3))).pvalue
    assert rank_test(depths[:, None], Classes(codes, classes=tuple("abc"))).p_values[
        0
    ] == pytest.approx(expected)


@given(seeds)
@seeded
def test_the_lowest_values_are_those_of_a_sort(seed):
    values = np.random.default_rng(seed).poisson(np.geomspace(0.1, 30, 40), (6, 40))
    lowest = Lowest.of_samples(as_columns(values), 5)
    for row, own in enumerate(values):
        distinct, ties = np.unique(own[own > 0], return_counts=True)
        assert lowest.values[row].tolist() == distinct[:5].tolist()
        assert lowest.ties[row].tolist() == ties[:5].tolist()
        assert lowest.mean_of_smallest(3)[row] == pytest.approx(
            stats.gmean(sorted(own[own > 0])[:3])
        )


@pytest.mark.parametrize("floor", [1, 2, 10, 30])
def test_counts_are_recovered_from_percentages(floor):
    counts = floored(community(np.random.default_rng(floor)), floor)
    percent = (100 * shares(counts)).round(7)
    reads = reads_of(percent)
    assert reads.floor == floor
    np.testing.assert_allclose(percent / reads.units[:, None], counts, rtol=1e-4)


def test_counts_are_recovered_although_many_samples_have_few_features():
    rng = np.random.default_rng(0)
    counts = community(rng, reads=2000)
    for row in counts[::2]:
        row[rng.permutation(np.flatnonzero(row))[3:]] = 0
    reads = reads_of(shares(counts))
    np.testing.assert_allclose((shares(counts) / reads.units[:, None])[1::2], counts[1::2])


def test_counts_are_recovered_from_reads_per_length():
    rng = np.random.default_rng(0)
    counts = community(rng, reads=5000)
    values = shares(counts / rng.uniform(0.3, 4, counts.shape[1]))
    reads, rare = find_lengths(as_columns(values)), (counts == 1).any(axis=0)
    recovered = values / reads.units[:, None] * reads.lengths
    np.testing.assert_allclose(recovered[:, rare], counts[:, rare], rtol=1e-3)


@pytest.mark.parametrize("decimals", [2, 3, 5, 12])
def test_no_reads_are_invented(decimals):
    rng = np.random.default_rng(decimals)
    percent = 100 * shares(rng.lognormal(0, 3, (60, 200)) * (rng.random((60, 200)) < 0.5))
    labels = np.arange(60) % 2
    percent[(labels[:, None] == 1) & (percent < 0.2)] = 0
    for values in percent.round(decimals), shares(percent.round(decimals)):
        record = match_depth(take_in(values, labels), 0)[1]
        assert record.corrected
        assert "reads" not in record.summary


@pytest.mark.parametrize("form", ["scaled", "rounded shares", "profile"])
def test_poor_communities_are_matched_too(form):
    """One taxon has most of each sample's reads, and about a dozen others are seen."""
    alarms = 0
    for rng in map(np.random.default_rng, range(8)):
        logs = rng.normal(0, 2, (200, 150)) + rng.normal(0, 1, 150)
        logs[np.arange(200), rng.integers(5, size=200)] = 11.5
        counts, labels = rng.poisson(2000 * shares(np.exp(logs))), np.arange(200) % 2
        table = FORMS[form](sequenced(counts, labels, rng), rng)
        selector = NPFSSelector(n_permutations=99).fit(table, labels)
        assert selector.record_.adjusted.depth.corrected
        alarms += len(selector.selected_) > 0
    assert alarms <= 2


def test_a_poor_site_is_not_a_shallow_one():
    rng = np.random.default_rng(0)
    values, poor = rng.lognormal(0, 3, (60, 200)), np.arange(60) % 2
    for row in np.flatnonzero(poor):
        values[row, rng.choice(np.arange(1, 200), 196, replace=False)] = 0
        values[row, 0] = 100
    selector = NPFSSelector().fit((100 * shares(values)).round(5), poor)
    assert not selector.record_.adjusted.depth.corrected
    assert len(selector.selected_)


@pytest.mark.parametrize("change", ["richness", "bloom"])
def test_a_profile_whose_classes_really_differ_is_left_alone(change):
    rng = np.random.default_rng(1)
    profile = FORMS["profile"](community(rng), rng)
    labels = np.arange(len(profile)) % 2
    if change == "richness":
        profile[labels == 1, ::2] = 0
    else:
        profile[labels == 1, 0] = 300
    study = take_in(shares(profile), labels)
    assert match_depth(study, 0)[0] is study


@pytest.mark.parametrize("form", FORMS)
def test_depth_alone_gives_no_markers(form):
    n_markers, ratios = [], []
    for seed in range(3):
        table, labels = uneven(form, seed)
        matched, record = match_depth(usable(table, labels), 0)
        assert record.corrected
        assert ("reads" in record.summary) == (record.values_censored is None)
        ratios.append(richness_ratio(matched.table, labels))
        n_markers.append(len(NPFSSelector(n_permutations=199).fit(table, labels).selected_))
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)
    assert np.median(n_markers) == 0
    unguarded = NPFSSelector(n_permutations=199, depth_correction="none").fit(table, labels)
    assert len(unguarded.selected_) > 5


@pytest.mark.parametrize("form", FORMS)
def test_markers_survive_the_correction(form):
    found, false = [], []
    for rng in map(np.random.default_rng, range(16)):
        counts, labels = community(rng), np.arange(80) % 2
        markers = np.argsort(-np.median(counts, axis=0))[60:70]
        for turn, marker in enumerate(markers):
            counts[labels == turn % 2, marker] *= 8
        table = FORMS[form](sequenced(counts, labels, rng), rng)
        selected = NPFSSelector(n_permutations=199).fit(table, labels).selected_
        found.append(np.isin(markers, selected).sum())
        false.append(1 - found[-1] / len(selected))
    assert np.mean(found) >= 8
    assert np.mean(false) <= 0.2


@pytest.mark.parametrize(
    "pad", [lambda x: x + 1, lambda x: x + 1e-6, lambda x: np.where(x > 0, x, 0.65)]
)
def test_a_pseudocount_is_taken_off_exactly(pad):
    counts, labels = uneven("counts", 0)
    study, level = choose_rows(take_in(pad(counts), labels), PreparationSettings())
    np.testing.assert_array_equal(study.table.toarray(), counts)
    assert "pseudocount" in study.notes[0]
    for new in pad(counts[:1]), counts[:1]:
        assert (level.transform(as_columns(new), study.feature_ids)[0] == counts[:1]).all()


def test_a_table_that_merely_has_no_zero_keeps_its_values():
    counts = community(np.random.default_rng(0), n_features=30, reads=10**9)
    assert counts.all()
    np.testing.assert_array_equal(usable(counts, np.arange(80) % 2).table.toarray(), counts)


@pytest.mark.parametrize("form", ["no singletons", "scaled", "profile"])
def test_a_new_sample_is_treated_alike_alone_and_on_any_scale(form):
    table, labels = uneven(form, 0)
    fitted = DepthMatcher.fit_transform(take_in(table[:60], labels[:60]), 0)[0]
    matcher, new = from_plain(DepthMatcher, to_plain(fitted)), table[60:]
    together = matcher.transform(as_columns(new)).toarray()
    alone = [matcher.transform(as_columns(100 * shares(row[None, ::-1]))).toarray() for row in new]
    np.testing.assert_array_equal(np.vstack(alone)[:, ::-1] > 0, together > 0)
    before, after = (abs(np.log(richness_ratio(each, labels[60:]))) for each in (new, together))
    assert after < before / 2


def test_even_depth_changes_nothing():
    study = take_in(simulate(80, 300, depth_spread=0.3).table, np.arange(80) % 2)
    matcher, matched = DepthMatcher.fit_transform(study, 0)
    assert matched is study
    assert matcher.transform(study.table) is study.table


def test_a_sample_with_a_handful_of_reads_is_left_out_and_counted():
    counts, labels = uneven("counts", 0, ratio=1)
    counts[7] = 5 * (np.arange(400) < 2)
    frame = pd.DataFrame(counts, [f"s{row:02}" for row in range(80)])
    fitted = NPFSSelector().fit(frame, labels)
    assert fitted.record_.samples.left_out == {FAILED_SAMPLE: ["s07"]}
    assert fitted.record_.samples.losses[0].counts == {str(labels[7]): 1}
    assert NPFSSelector(depth_correction="none").fit(frame, labels).record_.samples.used == 80


def test_shallow_samples_do_not_drag_the_rest_down():
    table, labels = uneven("counts", 0)
    table[np.flatnonzero(labels)[:3]] = np.eye(3, 400)
    depths = match_depth(take_in(table, labels), 0)[0].table.sum(axis=1)
    assert depths[labels == 1].sum() > 0.9 * table[labels == 1].sum()
    assert depths[labels == 0].min() > 0.05 * np.median(table.sum(axis=1))
    assert stats.mannwhitneyu(depths[labels == 0], depths[labels == 1]).pvalue > 0.5


def test_a_hopeless_difference_in_depth_is_refused():
    with pytest.raises(InputError, match=r"differs too much.*class '1'.*rarefy"):
        NPFSSelector().fit(*uneven("counts", 0, ratio=40))


def test_depth_that_follows_a_covariate_is_left_alone():
    rng = np.random.default_rng(1)
    cohorts = np.arange(200) % 2
    fit = confounding.label_from_cohort(simulate(200, 100).table, cohorts, rng)
    table = confounding.thin_cases(fit | {"y": cohorts}, rng)["X"]
    assert match_depth(take_in(table, fit["y"]), 0)[1].corrected
    assert not match_depth(take_in(table, fit["y"], covariates=cohorts), 0)[1].corrected


def test_a_difference_in_depth_between_visits_is_seen():
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(60), 2)
    table = rng.poisson(
        rng.lognormal(4, 1.5, (30, 1))[subject] * (1 - 0.3 * visit[:, None]), (60, 50)
    )
    assert not match_depth(take_in(table, visit), 0)[1].corrected
    assert match_depth(take_in(table, visit, groups=subject, time=visit), 0)[1].corrected


def test_balanced_draws_are_binomial_with_the_expected_number_of_zeros():
    counts, chances = np.tile([1, 2, 6, 40, 3], 4000), np.tile([0.5, 0.1, 0.3, 0.05, 1], 4000)
    counts, chances = (np.random.default_rng(0).permutation(each) for each in (counts, chances))
    kept = balanced_binomial(counts, chances, np.random.default_rng(1))
    for count, chance in set(zip(counts, chances, strict=True)):
        drawn = np.bincount(kept[counts == count], minlength=count + 1) / 4000
        assert drawn == pytest.approx(stats.binom.pmf(range(count + 1), count, chance), abs=0.025)
    assert np.abs(np.cumsum((kept == 0) - (1 - chances) ** counts)).max() <= 1
