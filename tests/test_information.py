import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from q2_featsel import InputError, MutualInfoSelector
from q2_featsel.datasets import simulate
from q2_featsel.preprocessing.binning import bin_table
from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.selectors.greedy import CRITERIA, GreedySearch
from q2_featsel.selectors.specs.information import FORMULAS
from q2_featsel.study.intake import take_in
from q2_featsel.study.tables import as_columns
from tests import oracle
from tests.shared_data import SHARED, load, require

AS_LEVELS = {"binning": "none", "abundance": "raw"}
seeds = st.integers(0, 2**32 - 1)


def quick(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, database=None)


def random_levels(seed):
    """Rare and common features, few and many levels, and one duplicate."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 70, 140]), 8
    table = rng.integers(1, rng.choice([2, 3, 3, 7]), (n, p)) * (
        rng.random((n, p)) < rng.choice([0.05, 0.4, 0.9, 1], p)
    )
    table[0] = (table[1] == 0) * 2
    table[:, -1] = table[:, 0]
    return table, rng.permutation(np.arange(n) % rng.choice([2, 2, 3])), rng


def assert_greedy(criterion, table, y, picks, scores, **options):
    """Each pick must be a best one, whichever way earlier ties went."""
    for step, (pick, found) in enumerate(zip(picks, scores, strict=True)):
        earlier = [table[:, j] for j in picks[:step]]
        expected = {
            j: oracle.score(criterion, table[:, j], y, earlier, **options)
            for j in range(table.shape[1])
            if j not in picks[:step]
        }
        # A quotient on its floor magnifies the oracle's rounding.
        tolerance = {"abs": 1e-9, "rel": 1e-6 if criterion == "mrmr-quotient" else 0}
        assert found == pytest.approx(expected[pick], **tolerance)
        assert found == pytest.approx(max(expected.values()), **tolerance)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(seed=seeds, adjusted=st.booleans())
@quick(8)
def test_picks_and_scores_match_the_definitions(criterion, seed, adjusted):
    table, y, _ = random_levels(seed)
    strata = np.arange(len(y)) % 2 if adjusted else None
    weights = {"beta": 0.3, "gamma": 0.7}
    selector = MutualInfoSelector(criterion, 5, **weights, **AS_LEVELS)
    selector.fit(table, y, cohorts=strata)
    picks = selector.selected_.tolist()
    assert picks
    assert_greedy(criterion, table, y, picks, selector.selected_scores_, strata=strata, **weights)


def search_of(criterion, table, y):
    selector = MutualInfoSelector(criterion, **AS_LEVELS)
    study = take_in(table, y, outcome="classes", keep_empty=True)
    problem = selector._problem(Prepared(study, study), seed=0)
    return GreedySearch(problem, selector, criterion)


@pytest.mark.parametrize("criterion", ["mim", "jmi", "mrmr", "condmi"])
@given(seed=seeds)
@quick(5)
def test_weights_are_repeated_samples(criterion, seed):
    table, y, rng = random_levels(seed)
    weights = rng.integers(0, 4, len(y)).astype(np.int32)
    picks = search_of(criterion, table, y).run(4, weights, tie_seed=1)
    rows = np.repeat(np.arange(len(y)), weights)
    assert_greedy(criterion, table[rows], y[rows], picks.features.tolist(), picks.scores)


@pytest.mark.parametrize(("n_classes", "heaviest"), [(2, 0), (5, 0), (2, 9), (4, 1), (2, 70)])
def test_long_columns_in_lopsided_classes_are_counted_exactly(n_classes, heaviest):
    """Bit sets without weights; with them, fields of a word that must not overflow."""
    rng = np.random.default_rng(0)
    y = np.where(rng.random(1500) < 0.9, 0, rng.integers(n_classes, size=1500))
    shares = np.array([0.005, 0.03, 0.1, 0.97, 0.97, 0.5])
    table = (rng.random((1500, 6)) < shares) * (1 + (rng.random((1500, 6)) < 0.03))
    table[:, -1] *= rng.choice([1, 3], 1500, p=[0.5, 0.5]) if not heaviest else 1
    weights = np.full(1500, heaviest, np.int32) if heaviest else None
    picks = search_of("jmi", table, y).run(5, weights)
    assert_greedy("jmi", table, y, picks.features.tolist(), picks.scores)


@pytest.mark.parametrize("criterion", ["mim", "jmi", "mrmr", "cmim"])
@given(seed=seeds)
@quick(5)
def test_outcomes_compete_on_gains(criterion, seed):
    table, y, rng = random_levels(seed)
    permutations = np.array([rng.permutation(len(y)) for _ in range(5)])
    picks = search_of(criterion, table, y).run(
        4, np.ones(len(y), np.int32), permutations, tie_seed=1
    )
    pairs = list(zip(picks.features, picks.outcomes, strict=True))
    for step, pair in enumerate(pairs):
        earlier = [table[:, j] for j, _ in pairs[:step]]
        gains = {}
        for j, r in set(np.ndindex(table.shape[1], 5)) - set(pairs[:step]):
            gains[j, r] = oracle.score(criterion, table[:, j], y[permutations[r]], earlier)
            if criterion == "jmi":
                gains[j, r] -= sum(oracle.score("mim", s, y[permutations[r]], []) for s in earlier)
        assert picks.scores[step] == pytest.approx(gains[pair], abs=1e-9)
        assert picks.scores[step] == pytest.approx(max(gains.values()), abs=1e-9)


@pytest.mark.parametrize("name", ["ravel-bv", "crc-5cohorts", "agp-diet"])
def test_agrees_with_feast_and_praznik(name):
    folder = require(SHARED / "reference")
    data = np.load(folder / f"{name}.npz")
    levels, y = data["levels"], data["y"]
    table = sparse.csc_array(levels)
    for criterion, peer in json.loads((folder / f"{name}.json").read_text()).items():
        weights = {key: peer[key] for key in ("beta", "gamma") if key in peer}
        selector = MutualInfoSelector(criterion, len(peer["selected"]), **weights, **AS_LEVELS)
        ours = selector.fit(table, y).selected_.tolist()
        pairs = zip(ours, peer["selected"], strict=False)
        # After a tie the two go separate ways, but the tied pick itself scores the same.
        same = next((step + 1 for step, (a, b) in enumerate(pairs) if a != b), len(peer["scores"]))
        assert selector.selected_scores_[:same] == pytest.approx(peer["scores"][:same], abs=1e-9)
        assert ours == peer["selected"] or (criterion == "condmi" and same > 8)


def test_finds_the_otus_that_the_fizzy_authors_found():
    theirs = require(SHARED / "reference" / "fizzy-agp-diet-jmi-top500.txt").read_text().split()
    data = load("agp-diet")
    selector = MutualInfoSelector(binning="uniform", bins=24).fit(data.table, data.metadata["diet"])
    assert len(set(data.feature_ids[selector.selected_]) & set(theirs)) >= 12

    # Fizzy's 25 "bins" are edges: 24 intervals, and a level for the largest value.
    counts = data.table.toarray().T
    levels = np.transpose([np.digitize(x, np.linspace(x.min(), x.max(), 25)) for x in counts])
    as_fizzy = MutualInfoSelector(**AS_LEVELS).fit(levels, data.metadata["diet"])
    assert set(selector.selected_) == set(as_fizzy.selected_)


@pytest.mark.parametrize("method", ["quantile", "uniform"])
@given(seed=seeds, bins=st.integers(2, 9))
@quick(30)
def test_levels_match_numpy(method, seed, bins):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 60))
    values = rng.choice(rng.normal(size=rng.integers(2, 40)), n) * (
        rng.random(n) < rng.random() * 2
    )
    values[:2] = 5, -7
    if method == "quantile":
        edges = np.quantile(values[values != 0], np.arange(1, bins - 1) / (bins - 1))
        expected = (values != 0) * (1 + np.searchsorted(edges + 1e-12, values))
    else:
        expected = np.digitize(values + 1e-12, np.linspace(-7, 5, bins + 1)[1:-1])

    binned = bin_table(as_columns(values[:, None]), None, method, bins, np.arange(1))
    found = np.full(n, -1)
    found[binned.samples[: binned.starts[1]]] = binned.levels[: binned.starts[1]]
    assert len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


def test_counts_and_their_proportions_give_one_ranking():
    data = simulate(80, 200, 5, seed=1)
    counts = data.table.toarray()
    percent = counts / counts.sum(axis=1, keepdims=True) * 100
    first, second = (MutualInfoSelector().fit(table, data.labels) for table in (counts, percent))
    assert first.selected_.tolist() == second.selected_.tolist()


def test_stops_and_says_so_when_nothing_adds_information():
    y = np.arange(40) % 2
    table = np.column_stack([np.arange(40) % 4 // 2, y, np.arange(40) % 8 // 4])
    for criterion in ("mim", "cmim", "condmi"):
        selector = MutualInfoSelector(criterion, 3, **AS_LEVELS).fit(table, y)
        assert selector.selected_.tolist() == [1]
        assert "stopped at 1 of 3" in selector.run_["notes"][0]


def test_asking_for_too_many_gives_all_and_says_so():
    data = simulate(40, 12, density=0.5)
    selector = MutualInfoSelector(n_features=500).fit(data.table, data.labels)
    assert sorted(selector.selected_) == list(range(12))
    assert "500 features were asked for" in selector.run_["notes"][0]


def test_too_many_levels_are_refused():
    table = np.random.default_rng(0).random((300, 2))
    with pytest.raises(InputError, match=r"limit is 256.*'quantile'"):
        MutualInfoSelector(binning="none").fit(table, np.arange(300) % 2)


def test_the_table_is_never_made_dense():
    data = simulate(4000, 20_000, density=0.002)
    MutualInfoSelector().fit(data.table[:, :2000], data.labels)
    tracemalloc.start()
    MutualInfoSelector().fit(data.table, data.labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 20_000 / 4


def test_the_help_lists_every_criterion():
    assert list(FORMULAS) == list(CRITERIA)
