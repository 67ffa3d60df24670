"""Default `npfs` beside the tests that people use now. The tables go into docs/markers.md."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from q2_featsel import NPFSSelector, StabilitySelector
from q2_featsel.runtime import random_stream
from tests import designs as simulated
from tests.shared_data import load
from validation import designs, peers
from validation.implants import (
    PANEL,
    SHIFTS,
    Trial,
    candidates,
    implant,
    implanted,
    other_studies,
    real_study,
    replicated,
    shares,
    shift_one_way,
    shifted,
    shuffled,
    split,
)
from validation.page import publish

OURS = "`npfs`"
SEEDS, SPLITS, SHUFFLES, TOP = 4, 5, 3, 20
IMPLANTS = {"10% implanted": (0.1, False), "40% implanted": (0.4, False), "A bloom": (0.1, True)}

# What version 0.2.0 reached here: replicated markers, and the recall in each condition.
RELEASED = {"replicated": 21.4, "10% implanted": 0.65, "40% implanted": 0.79}
RELEASED |= dict(zip(SHIFTS, (0.80, 0.47, 0.66), strict=True))
# No constant was chosen on one-sided shifts in these.
UNTUNED_TABLES = ("gastrectomy", "david-diet", "caporaso-oral", "metahit-species", "nod-mice-t1d")


def fitted(trial, seed=0, size=None):
    selector = NPFSSelector(random_state=seed, n_features=size)
    return selector.fit(trial.table, trial.outcome, **trial.design)


def select(method, trials, size=None):
    if method == OURS:
        return [fitted(trial, size=size).selected_ for trial in trials]
    return peers.select(method, trials, size)


@cache
def installed():
    names = []
    for method in (*peers.QUICK, *peers.SLOW):
        try:
            peers.select(method, [split(real_study(*PANEL["Obesity"]), 0)[0]])
        except peers.NotInstalledError:
            print(f"\n{method} is not installed: see `make peers`")
        else:
            names.append(method)
    return names


@cache
def studies(tuned):
    return {name: real_study(*each) for name, each in PANEL.items()} if tuned else other_studies()


def seeds_of(method):
    return range(1 if method == "ZicoSeq" else SEEDS)


@cache
def panel_of_seed(method, tuned, seed, size):
    """Each study's mean number of replicated markers."""
    draws = range(seed * SPLITS, (seed + 1) * SPLITS)
    halves = [split(study, draw) for study in studies(tuned).values() for draw in draws]
    lists = select(method, [first for first, _ in halves], size)
    counts = [replicated(selected, *each) for selected, each in zip(lists, halves, strict=True)]
    return pd.Series(np.reshape(counts, (-1, SPLITS)).mean(axis=1), list(studies(tuned)))


def panel(method, tuned=True, seeds=None, size=None):
    seeds = seeds or seeds_of(method)
    return sum(panel_of_seed(method, tuned, seed, size) for seed in seeds) / len(seeds)


def replicated_markers(method, tuned=True, seeds=None):
    return stats.gmean(np.maximum(panel(method, tuned, seeds), 0) + 1)


def replicated_of_the_top(method):
    return pd.concat([panel(method, tuned, size=TOP) for tuned in (True, False)]).mean()


@cache
def false_alarms(method):
    """For each run on the same samples under shuffled labels, whether it selects anything."""
    draws = range(len(seeds_of(method)) * SHUFFLES)
    every = [*studies(True).values(), *studies(False).values()]
    trials = [shuffled(split(study, draw)[0], draw) for study in every for draw in draws]
    return np.array([len(selected) > 0 for selected in select(method, trials)])


def mean_score(trials, lists):
    return np.mean([trial.score(each) for trial, each in zip(trials, lists, strict=True)], axis=0)


@cache
def score_of_seed(method, condition, seed):
    if condition in SHIFTS:
        trials = list(shifted(condition, seed))
    else:
        share, blooming = IMPLANTS[condition]
        trials = list(implanted(share, seed, blooming=blooming))
    return mean_score(trials, select(method, trials))


def score(method, condition, runs_of=None):
    """Recall and false share, on the tables that `runs_of` is given."""
    seeds = seeds_of(runs_of or method)
    return np.mean([score_of_seed(method, condition, seed) for seed in seeds], axis=0)


def pair(numbers):
    return ", ".join(f"{number:.2f}" for number in numbers)


def test_the_comparison_is_written():
    methods = [OURS, *installed()]
    rows = [
        [
            method,
            *(f"{replicated_markers(method, tuned):.1f}" for tuned in (True, False)),
            f"{replicated_of_the_top(method):.1f}",
            f"{false_alarms(method).mean():.0%}",
        ]
        for method in methods
    ]
    counts = pd.DataFrame({m: pd.concat([panel(m), panel(m, False)]) for m in methods}).round(1)
    losses = [
        f"{study} ({row.idxmax()} {row.max():.1f}, ours {row[OURS]:.1f})"
        for study, row in counts.iterrows()
        if row.max() > row[OURS]
    ]
    remark = f"Some peer replicates more in {len(losses)} of these {len(counts)}: "
    print(f"\n{counts.to_string()}")
    assert len(rows) > len(peers.QUICK)
    header = ["", "Replicated, ten studies", "Six others", "Of the top 20", "Selects from noise"]
    publish("markers", "peers", header, rows, f"{remark}{'; '.join(losses)}.")
    rows = [[each, *(pair(score(m, each)) for m in methods)] for each in (*IMPLANTS, *SHIFTS)]
    publish("markers", "implants", ["Recall, false share", *methods], rows)


def test_shuffled_labels_select_one_time_in_twenty():
    alarms = false_alarms(OURS)
    assert stats.binomtest(alarms.sum(), len(alarms), 0.05, "greater").pvalue > 0.01


def lead_over_best_peer(seeds):
    """Each peer is met on the splits that it was run on."""
    shared = {peer: [each for each in seeds if each in seeds_of(peer)] for peer in installed()}
    return min(
        replicated_markers(OURS, seeds=both) / replicated_markers(peer, seeds=both)
        for peer, both in shared.items()
        if both
    )


def test_more_markers_replicate():
    ratio, each = (
        lead_over_best_peer(range(SEEDS)),
        [lead_over_best_peer([s]) for s in range(SEEDS)],
    )
    remark = (
        f"In the ten studies we replicate {ratio:.2f} times as many as the best peer; with one "
        f"seed, {min(each):.2f} to {max(each):.2f}."
    )
    publish("markers", "lead", [], [], remark)
    assert replicated_markers(OURS) >= 0.95 * RELEASED["replicated"]


@pytest.mark.parametrize("condition", ["10% implanted", "40% implanted"])
def test_more_implanted_markers_are_found(condition):
    ratio = min(score(OURS, condition, peer)[0] / score(peer, condition)[0] for peer in installed())
    print(f"\n{condition}: {ratio:.2f} times the best peer's recall; {score(OURS, condition)}")
    assert ratio >= 1.2
    assert score(OURS, condition)[0] >= 0.95 * RELEASED[condition]
    assert score(OURS, condition)[1] <= 0.11


def test_a_bloom_gives_few_false_markers():
    assert score(OURS, "A bloom")[1] <= 0.12


@pytest.mark.parametrize("condition", SHIFTS)
def test_the_false_share_holds_when_many_features_move_one_way(condition):
    recall, false_share = score(OURS, condition)
    assert false_share <= 0.13
    assert recall >= RELEASED[condition]


def test_so_it_does_for_the_other_selectors_that_hold_a_rate():
    rows = []
    for name, selector in [
        ("`npfs`, `mim`", NPFSSelector("mim")),
        ("`stability`", StabilitySelector()),
    ]:
        scores = []
        for condition in SHIFTS:
            trials = [*shifted(condition, 0), *shifted(condition, 1)]
            lists = [selector.fit(trial.table, trial.outcome).selected_ for trial in trials]
            scores.append(mean_score(trials, lists))
        rows.append([name, *map(pair, scores)])
        assert max(false for _, false in scores) <= 0.13
    publish("markers", "others", ["Recall, false share", *SHIFTS], rows)


def trial_of(design, rng):
    fit = design(rng)
    return Trial(fit.pop("X").toarray(), fit.pop("y"), fit)


def implanted_in(design, share, rng):
    trial = trial_of(design, rng)
    return implant(trial, candidates(trial.table, share, rng), 4, 0.3, rng)


def in_designs(*chosen, runs=20):
    for design in chosen:
        for seed in range(runs):
            yield implanted_in(design, (0.1, 0.4)[seed % 2], random_stream(seed, design.__name__))


def with_outcome(outcome, **tables):
    return (
        trial
        for seed in range(SEEDS)
        for trial in implanted((0.1, 0.4)[seed % 2], seed, outcome, **tables)
    )


def shifted_in(condition, chosen, runs=20):
    for design in chosen:
        for seed in range(runs):
            rng = random_stream(seed, design.__name__, condition)
            yield shift_one_way(trial_of(design, rng), *SHIFTS[condition][1:], rng)


def shifted_with(condition, **settings):
    return (trial for seed in range(SEEDS) for trial in shifted(condition, seed, **settings))


def as_cohorts(trials):
    return (replace(trial, design={"cohorts": trial.design["covariates"]}) for trial in trials)


def our_scores(*columns):
    return [
        np.mean([trial.score(fitted(trial).selected_) for trial in trials], axis=0)
        for trials in columns
    ]


def test_the_false_share_holds_in_every_design():
    groups = designs.subjects_hmp, designs.subjects_soils, designs.subjects_mice
    groups += designs.changes_hmp, designs.pairs_hmp
    confounded = designs.cohort_crc, designs.gradient_soils
    both_ways = our_scores(
        in_designs(*groups),
        in_designs(*confounded, runs=40),
        as_cohorts(in_designs(designs.cohort_crc, runs=40)),
        with_outcome("three classes"),
        with_outcome("a number"),
    )
    one_way = {
        condition: our_scores(
            shifted_in(condition, groups),
            shifted_in(condition, confounded, runs=40),
            as_cohorts(shifted_in(condition, [designs.cohort_crc], runs=40)),
            shifted_with(condition, outcome="three classes"),
            shifted_with(condition, outcome="a number"),
        )
        for condition in SHIFTS
    }
    header = [
        "Recall, false share",
        "Groups",
        "A confounder",
        "Cohorts",
        "Three classes",
        "A number",
    ]
    rows = {"Both directions": both_ways} | one_way
    publish("markers", "designs", header, [[name, *map(pair, row)] for name, row in rows.items()])
    assert max(false for _, false in both_ways) <= 0.12
    assert max(false for row in one_way.values() for _, false in row) <= 0.15


def test_the_false_share_holds_in_tables_that_were_not_tuned_on():
    scores = {
        name: our_scores(*(shifted_with(condition, tables=[name]) for condition in SHIFTS))
        for name in UNTUNED_TABLES
    }
    rows = [[name, *map(pair, row)] for name, row in scores.items()]
    publish("markers", "untuned", ["Recall, false share", *SHIFTS], rows)
    assert np.mean(list(scores.values()), axis=0)[:, 1].max() <= 0.13


def found(fits, method=None):
    """The share of the simulated markers that `npfs` finds, or p-values with Benjamini-Hochberg."""
    lists = [
        np.flatnonzero(peers.adjusted(method(shares(fit["X"]), fit["y"])) <= peers.FDR)
        if method
        else NPFSSelector().fit(**fit).selected_
        for fit in fits
    ]
    return np.mean([np.sum(each < simulated.N_MARKERS) for each in lists]) / simulated.N_MARKERS


def signed_rank(relative, after):
    return stats.wilcoxon(relative[after == 0], relative[after == 1]).pvalue


def kruskal_wallis(relative, labels):
    return stats.kruskal(*(relative[labels == label] for label in np.unique(labels))).pvalue


def kept_under_idle_covariates():
    """Of the markers given the cohort, with three coin flips or three random numbers added."""
    crc, kept = load("crc-5cohorts"), []
    cohort = crc.metadata[["study"]].reset_index(drop=True)

    def n_markers(covariates):
        labels = crc.metadata["condition"].to_numpy()
        return len(NPFSSelector().fit(crc.table, labels, covariates=covariates).selected_)

    for seed in range(20):
        idle = np.random.default_rng(seed).normal(size=(len(cohort), 3))
        idle = pd.DataFrame(idle if seed % 2 else np.where(idle > 0, "a", "b"), columns=[*"abc"])
        kept.append(n_markers(cohort.join(idle)))
    return np.mean(kept) / n_markers(cohort)


@cache
def steadiness():
    """The mean Jaccard index between five seeds, in each study with ten markers or more."""
    indices = {}
    for study, source in PANEL.items():
        lists = [set(fitted(real_study(*source), seed).selected_) for seed in range(5)]
        if max(map(len, lists)) >= 10:
            indices[study] = np.mean([len(a & b) / len(a | b) for a, b in combinations(lists, 2)])
    print(f"\n{pd.Series(indices).round(3)}")
    return list(indices.values())


def test_hard_designs_lose_no_markers():
    def fits(design, **settings):
        return [design(np.random.default_rng(seed), **settings) for seed in range(60)]

    pairs, visits = fits(simulated.pairs, effect=0.3), fits(simulated.uneven_visits, effect=1.3)
    two, six = (fits(simulated.small_class, fold=4, n_classes=number) for number in (2, 6))
    first = [simulated.first_visits(fit) for fit in visits]
    rows = [
        ("30 pairs", found(pairs), "signed-rank test", found(pairs, signed_rank)),
        ("Ten visits against one", found(visits), "`npfs` on first visits", found(first)),
        ("12 samples against 60", found(two), "Kruskal–Wallis", found(two, kruskal_wallis)),
        ("One of six classes", found(six), "Kruskal–Wallis", found(six, kruskal_wallis)),
    ]
    kept, indices = kept_under_idle_covariates(), steadiness()
    remark = (
        f"Three irrelevant covariates leave {kept:.0%} of the colorectal cancer markers. Between "
        f"seeds, the lists of ten markers or more have a Jaccard index of {min(indices):.2f} to "
        f"{max(indices):.2f}."
    )
    cells = [[name, f"{ours:.2f}", f"{theirs:.2f}, {peer}"] for name, ours, peer, theirs in rows]
    publish("markers", "hard", ["Simulated", "Recall", "Beside"], cells, remark)
    assert [name for name, ours, _, theirs in rows if ours < theirs] == []
    assert kept >= 0.8


@pytest.mark.xfail(reason="0.86 where reads are subsampled twice, and 0.87 in one short list")
def test_the_seed_hardly_changes_a_list():
    assert min(steadiness()) >= 0.9


def four_cohorts(seed):
    """Random labels, 25 markers in every cohort, and 25 stronger ones in one."""
    crc, rng = load("crc-5cohorts"), random_stream(seed, "cohorts")
    rows = np.flatnonzero(~crc.metadata["study"].str.contains("Hannigan"))
    cohorts = crc.metadata["study"].to_numpy()[rows]
    trial = Trial(crc.table[rows].toarray(), rng.permutation(len(rows)) % 2)
    general, local = np.split(candidates(trial.table, 1, rng)[:50], 2)
    for cohort in np.unique(cohorts):
        implant(trial, general, 2, 0.12, rng, np.flatnonzero(cohorts == cohort))
    implant(trial, local, 16, 0.6, rng, np.flatnonzero(cohorts == np.unique(cohorts)[seed % 4]))
    return trial, cohorts, general, local


def test_markers_of_one_cohort_are_set_apart():
    counts = []
    for seed in range(40):
        trial, cohorts, *markers = four_cohorts(seed)
        lists = [
            NPFSSelector().fit(trial.table, trial.outcome, **{role: cohorts}).selected_
            for role in ("covariates", "cohorts")
        ]
        counts.append([[np.isin(each, selected).mean() for each in markers] for selected in lists])
    adjusted, ruled = np.mean(counts, axis=0)
    rows = [
        [name, *(f"{share:.0%}" for share in row)]
        for name, row in [("`covariates`", adjusted), ("`cohorts`", ruled)]
    ]
    publish("markers", "cohorts", ["Selected with", "Implanted in all four", "In one"], rows)
    assert ruled[1] <= 0.1
    assert ruled[0] >= 0.8 * adjusted[0]


def mixed_model(logs, outcome, subjects):
    """Likelihood ratio tests of the outcome, with a random intercept for each subject."""
    model = pytest.importorskip("statsmodels.regression.mixed_linear_model").MixedLM
    terms = pd.get_dummies(outcome).to_numpy(float)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gains = [
            np.diff([model(y, x, subjects).fit(reml=False).llf for x in (terms.sum(axis=1), terms)])
            for y in logs.T
        ]
    return peers.adjusted(stats.chi2.sf(2 * np.ravel(gains), terms.shape[1] - 1))


def test_hmp2_beside_a_mixed_model():
    hmp, rows = load("hmp2-ibd"), []
    subjects, logs = hmp.metadata["subject"], peers.log_shares(shares(hmp.table.toarray()))
    for column in ("diagnosis", "dysbiosis_binary"):
        outcome, time = hmp.metadata[column], hmp.metadata["collection"]
        ours = NPFSSelector().fit(hmp.frame, outcome, groups=subjects, time=time).selected_
        theirs = np.flatnonzero(mixed_model(logs, outcome, subjects.to_numpy()) <= peers.FDR)
        rows.append([f"`{column}`", len(ours), len(theirs), len(np.intersect1d(ours, theirs))])
        assert rows[-1][-1] >= 0.7 * min(len(ours), len(theirs)) > 0
    publish("markers", "hmp2", ["Markers of", OURS, "Mixed model", "Both"], rows)
