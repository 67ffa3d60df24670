"""Effects implanted in real tables: do intervals cover them, and are "detectable" ones found?"""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from q2_featsel import NPFSSelector, take_in
from q2_featsel.runtime import random_stream
from q2_featsel.stats.effect_names import (
    EFFECT_SIZE,
    FOLD_CHANGE,
    ODDS_RATIO,
    column,
)
from q2_featsel.study.outcomes.classes import contrast_labels
from tests.implanted_effects import feature_summary
from tests.shared_data import load
from validation.implants import TABLES, Trial, candidates, rows_of
from validation.page import publish

INDEPENDENT = {
    "50 samples": (50, 2),
    "200 samples": (200, 2),
    "three classes": (150, 3),
    "a number": (150, None),
}
DESIGNS = (*INDEPENDENT, "cohorts and covariates", "between subjects", "within subjects")


def random_labels(design, seed, rng):
    """Real samples, with an outcome that is tied to nothing but what is adjusted for."""
    if design in INDEPENDENT:
        size, n_classes = INDEPENDENT[design]
        source = load(TABLES[seed % len(TABLES)]).table
        table = source[np.sort(rng.permutation(source.shape[0])[:size])].toarray()
        order = rng.permutation(len(table))
        return Trial(table, order % n_classes if n_classes else order / 7)
    if design == "cohorts and covariates":
        data = load("crc-5cohorts")
        rows = np.flatnonzero(data.metadata[["age", "bmi"]].notna().all(axis=1))
        known = data.metadata.iloc[rows].reset_index(drop=True)
        cohorts = pd.factorize(known["study"])[0]
        logits = rng.normal(size=5)[cohorts] + (known["age"] - 63) / 15
        labels = (rng.random(len(rows)) < special.expit(logits)).to_numpy(int)
        adjusted = {"cohorts": cohorts, "covariates": known[["age", "bmi"]]}
        return Trial(rows_of(data.table, rows), labels, adjusted)
    data = load("hmp2-ibd")
    subjects, visits = (
        pd.factorize(data.metadata["subject"])[0],
        data.metadata["collection"].astype(int),
    )
    labels = rng.permutation(subjects.max() + 1)[subjects] % 2
    if design == "within subjects":
        labels ^= (visits > visits.groupby(subjects).transform("median")).to_numpy()
    adjusted = {"groups": subjects, "time": visits.to_numpy()}
    return Trial(data.table.toarray(), labels, adjusted)


def implant_effects(trial, terms, markers, rng, size_rng):
    """Multiply abundances, and remove presences, by known amounts. Gives both effects' sizes."""
    cohorts = trial.design.get("cohorts", np.zeros(len(terms)))
    fold_changes = size_rng.uniform(-2, 2, (len(markers), terms.shape[1]))
    odds_ratios = size_rng.uniform(-1, 1, fold_changes.shape) / np.ptp(terms, axis=0) ** 0.5
    values = trial.table[:, markers]
    prevalences = pd.DataFrame(values > 0).groupby(cohorts).transform("mean").to_numpy()
    # Presence in every sample has no odds to multiply.
    odds_ratios[(prevalences == 1).any(axis=0)] = 0
    shifts = terms @ odds_ratios.T
    wanted = special.expit(special.logit(prevalences) + shifts - shifts.max(axis=0))
    kept = rng.random(values.shape) * prevalences < wanted
    trial.table[:, markers] = values * kept * 2 ** (terms @ fold_changes.T)
    return {FOLD_CHANGE: fold_changes, ODDS_RATIO: odds_ratios}


def interval_ends(summary, effect, classes):
    return [
        summary[[column(effect, part, label) for label in contrast_labels(classes)]].values
        for part in ("low", "", "high")
    ]


def implanted_study(trial, markers, rng, size_rng):
    """The markers' summary, their true fold changes and odds ratios, and the classes."""
    outcome = take_in(
        trial.table, trial.outcome, outcome=kind(trial), keep_empty=True, **trial.design
    ).outcome
    truths = implant_effects(trial, outcome.effect_terms(), markers, rng, size_rng)
    study = take_in(trial.table, trial.outcome, outcome=kind(trial), **trial.design)
    return feature_summary(study, ids=markers), truths, outcome.classes


def coverage_of_parts(design):
    covered = {FOLD_CHANGE: [], ODDS_RATIO: []}
    for seed in range(150):
        rng = random_stream(seed, design)
        trial = random_labels(design, seed, rng)
        markers = candidates(trial.table, 0.1, rng)[:40]
        summary, truths, classes = implanted_study(trial, markers, rng, rng)
        for effect, truth in truths.items():
            low, _, high = interval_ends(summary, effect, classes)
            covered[effect] += ((low <= truth) & (truth <= high))[np.isfinite(low)].tolist()
    return [np.mean(each) for each in covered.values()]


def half_of_the_subjects(trial, rng):
    """An interval allows for which subjects were drawn, so repeated studies must differ in that."""
    subjects = trial.design["groups"]
    kept = rng.permutation(subjects.max() + 1)[subjects] % 2 == 0
    design = {role: values[kept] for role, values in trial.design.items()}
    return Trial(trial.table[kept], trial.outcome[kept], design)


def coverage_of_effect_size(design):
    """No formula gives the true correlation: it is the mean of 40 studies with the same effects."""
    covered = []
    for seed in range(len(TABLES)):
        rng, studies = random_stream(seed, design), []
        markers = candidates(random_labels(design, seed, rng).table, 0.1, rng)[:40]
        for _ in range(40):
            trial, size_rng = random_labels(design, seed, rng), random_stream(seed, "sizes")
            if "groups" in trial.design:
                trial = half_of_the_subjects(trial, rng)
            summary, _, classes = implanted_study(trial, markers, rng, size_rng)
            studies.append(interval_ends(summary, EFFECT_SIZE, classes))
        low, estimates, high = np.swapaxes(studies, 0, 1)
        of_others = (estimates.sum(axis=0) - estimates) / (len(estimates) - 1)
        covered += ((low <= of_others) & (of_others <= high))[np.isfinite(low)].tolist()
    return np.mean(covered)


def test_intervals_cover_implanted_effects():
    shares = {name: [coverage_of_effect_size(name), *coverage_of_parts(name)] for name in DESIGNS}
    rows = [[design, *(f"{share:.1%}" for share in row)] for design, row in shares.items()]
    publish("markers", "coverage", ["Design", "Effect size", "Fold change", "Odds ratio"], rows)
    assert all(0.92 <= share <= 0.98 for row in shares.values() for share in row)


def kind(trial):
    return "number" if trial.outcome.dtype.kind == "f" else "classes"


@pytest.mark.parametrize("design", DESIGNS)
def test_a_detectable_effect_is_found_about_four_times_in_five(design):
    found = {"fold change": [], "prevalence difference": []}
    for seed in range(200, 250):
        rng = random_stream(seed, design)
        trial = random_labels(design, seed, rng)
        selector = NPFSSelector(outcome=kind(trial), depth_correction="none", random_state=seed)
        details = selector.fit(trial.table, trial.outcome, **trial.design).get_details()
        if not (reach := details.run.detectable):
            continue
        marker = rng.choice(np.argsort(np.abs((trial.table > 0).mean(axis=0) - 0.5))[:25])
        values = trial.table[:, marker].copy()
        exposure = trial.outcome == 1
        if kind(trial) == "number":
            exposure = (trial.outcome - trial.outcome.mean()) / trial.outcome.std()
        between = design == "between subjects"
        units, versions = trial.design["groups"] if between else np.arange(len(values)), {}
        if reach.fold_change:
            versions["fold change"] = values * reach.fold_change ** (exposure - exposure.mean())
        if reach.prevalence_difference:
            chances = 0.5 + reach.prevalence_difference * (exposure - exposure.mean())
            versions["prevalence difference"] = with_prevalence(units, values, chances, rng)
        for name, version in versions.items():
            trial.table[:, marker] = version
            found[name].append(
                marker in selector.fit(trial.table, trial.outcome, **trial.design).selected_
            )
    print(f"\n{design}:", *(f"{name} {sum(f)} of {len(f)}" for name, f in found.items()))
    assert all(0.65 <= np.mean(each) <= 0.95 for each in found.values() if len(each) >= 30)


def with_prevalence(units, values, chances, rng):
    """Change as few samples as give each its chance of presence, and a unit's ones together."""
    present = values > 0
    share, draws = present.mean(), rng.random(len(values))[units]
    places = np.where(present, draws * share, share + draws * (1 - share))
    return np.where(present, values, rng.choice(values[present], len(values))) * (places < chances)
