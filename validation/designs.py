"""Real tables under outcomes with no signal, drawn in each design that the manual describes.

Each function takes a generator, and returns the arguments of a selector's `fit`.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.datasets import load_mouse_diet
from tests import confounding as make
from tests.depth_forms import FORMS
from tests.designs import unequal_spread
from tests.shared_data import load


@cache
def mice():
    example = load_mouse_diet()
    metadata = example.metadata.loc[example.table.ids()]
    table = sparse.csc_array(example.table.matrix_data.T)
    return table, metadata["mouse"].to_numpy(), metadata["day"].to_numpy(), metadata["diet"]


def patients(rng, n_subjects=60):
    """Some of HMP2's subjects with three visits or more: table, subject, and place in time."""
    hmp = load("hmp2-ibd")
    visits = hmp.metadata["subject"].value_counts().sort_index()
    chosen = rng.permutation(visits.index[visits >= 3].to_numpy())[:n_subjects]
    rows = np.flatnonzero(hmp.metadata["subject"].isin(chosen))
    metadata = hmp.metadata.iloc[rows]
    places = metadata.groupby("subject")["collection"].rank(method="first").to_numpy()
    return hmp.table[rows], pd.factorize(metadata["subject"])[0], places


def some_of(fit, kept):
    rows = np.flatnonzero(kept)
    return {name: None if value is None else value[rows] for name, value in fit.items()}


def shuffled(rng):
    """Any of three tables, 12 to 200 samples, and classes of equal or very unequal size."""
    table = load(rng.choice(["t2d-qin2012", "ravel-bv", "cirrhosis-qin2014"])).table
    size, share = rng.choice([12, 40, 200]), rng.choice([0.1, 0.5])
    labels = (np.arange(size) < max(4, share * size)).astype(int)
    return {"X": table[rng.permutation(table.shape[0])[:size]], "y": labels}


def shuffled_classes(rng):
    return {"X": load("t2d-karlsson2013").table, "y": rng.permutation(145) % 8 % 5}


def shuffled_number(rng):
    return {"X": load("metahit-species").table, "y": rng.lognormal(0, 0.6, 110)}


def wider_class(rng, table, subjects):
    """In a sixth of the subjects, each value is multiplied by noise with a median of 1."""
    cases = (rng.permutation(subjects.max() + 1) % 6 == 0)[subjects]
    noise = rng.normal(0, 1.5, (subjects.max() + 1, table.shape[1]))[subjects]
    return {"X": table.toarray() * np.exp(noise * cases[:, None]), "y": 1 * cases}


def spread_qin(rng):
    return wider_class(rng, load("t2d-qin2012").table[rng.permutation(344)[:120]], np.arange(120))


def spread_subjects_hmp(rng):
    table, subjects, places = patients(rng)
    return wider_class(rng, table, subjects) | {"groups": subjects, "time": places}


def subjects_mice(rng):
    table, mouse, day, _ = mice()
    return make.label_per_subject(table, mouse, rng, day)


def subjects_soils(rng):
    soils = load("soils88-ph")
    return make.label_per_subject(soils.table, soils.metadata["site"], rng)


def subjects_hmp(rng):
    table, subjects, places = patients(rng)
    return make.label_per_subject(table, subjects, rng, places)


def uneven_visits_hmp(rng):
    """45 subjects with all their visits, against 15 with one."""
    fit = subjects_hmp(rng)
    fit["y"] = (rng.permutation(60) < 45)[fit["groups"]].astype(int)
    return some_of(fit, (fit["y"] == 1) | (fit["time"] == 2))


def pairs_hmp(rng):
    fit = subjects_hmp(rng)
    fit["y"] = (fit["y"] + fit["time"]).astype(int) % 2
    return some_of(fit, fit["time"] <= 2)


def changes_mice(rng):
    table, mouse, day, _ = mice()
    return make.change_within_subjects(table, mouse, day, rng)


def changes_hmp(rng):
    return make.change_within_subjects(*patients(rng), rng)


def trial_mice(rng):
    """Three in four mice are "treated" from the day of the real change of diet, to no effect."""
    table, mouse, day, diet = mice()
    switch = day[diet.to_numpy() != diet.iloc[day.argmin()]].min()
    codes = pd.factorize(mouse)[0]
    treated = rng.permutation(codes.max() + 1) % 4 > 0
    return {"X": table, "y": 1 * (treated[codes] & (day >= switch)), "groups": mouse, "time": day}


def trial_hmp(rng):
    """Two visits, with 45 of 60 treated. A third of the features rise or fall in both arms."""
    fit = subjects_hmp(rng)
    fit = some_of(fit, fit["time"] <= 2)
    after, n_features = fit["time"] == 2, fit["X"].shape[1]
    drift = np.exp(np.outer(after, rng.choice([-1.5, 0, 0, 0, 0, 1.5], n_features)))
    labels = 1 * (after & (rng.permutation(60) < 45)[fit["groups"]])
    return fit | {"X": fit["X"].toarray() * drift, "y": labels}


def subjects_and_confounder_hmp(rng):
    """Labels drawn for each subject from the diagnosis. That is adjusted for, with antibiotics."""
    hmp = load("hmp2-ibd")
    subjects, first = pd.factorize(hmp.metadata["subject"])[0], ~hmp.metadata.duplicated("subject")
    labels = make.label_from_cohort(None, hmp.metadata["diagnosis"][first], rng)["y"][subjects]
    covariates = hmp.metadata[["diagnosis", "antibiotics"]].reset_index(drop=True)
    return {"X": hmp.table, "y": labels, "groups": subjects, "covariates": covariates}


def cohort_crc(rng):
    crc = load("crc-5cohorts")
    return make.label_from_cohort(crc.table, crc.metadata["study"], rng)


def gradient_soils(rng):
    soils = load("soils88-ph")
    return make.label_from_gradient(soils.table, soils.metadata["ph"].to_numpy(), rng)


def number_from_gradient_ravel(rng):
    ravel = load("ravel-bv")
    score = ravel.metadata["nugent_score"].to_numpy()
    return {"X": ravel.table, "y": score + rng.normal(0, 2, len(score)), "covariates": score}


def wavy_covariate(rng, shape):
    """The labels and a fifth of the features follow a covariate in the same way."""
    table = load("t2d-qin2012").table.toarray()
    covariate = rng.random(len(table))
    effect, slopes = shape(covariate), rng.choice([-1, 0, 1], table.shape[1], p=[0.1, 0.8, 0.1])
    labels = 1 * (rng.logistic(size=len(table)) < 1.2 * effect)
    return {"X": table * np.exp(np.outer(effect, slopes)), "y": labels, "covariates": covariate}


def band_qin(rng):
    return wavy_covariate(rng, lambda x: np.sign(abs(x - 0.5) - 0.25))


def seasons_qin(rng):
    return wavy_covariate(rng, lambda x: 1.4 * np.sin(6 * np.pi * x))


def depth_ravel(rng, planted=False):
    fit = make.random_labels(load("ravel-bv").table, rng)
    return make.thin_cases(make.plant(fit, rng) if planted else fit, rng)


def depth_ravel_proportions(rng, planted=False):
    return make.as_proportions(depth_ravel(rng, planted))


def depth_ravel_scaled(rng):
    fit = depth_ravel_proportions(rng)
    return fit | {"X": np.rint(rng.choice([2_000, 10_000]) * fit["X"].toarray())}


def depth_ravel_profile(rng):
    fit = depth_ravel(rng)
    return fit | {"X": FORMS["profile"](fit["X"].toarray(), rng)}


def depth_mice(rng):
    return make.thin_cases(make.random_labels(mice()[0], rng), rng)


def depth_mice_proportions(rng):
    return make.as_proportions(depth_mice(rng))


NULLS = {
    "Shuffled labels": [shuffled, shuffled_classes, shuffled_number],
    "A small class that varies more": [spread_qin, spread_subjects_hmp, unequal_spread],
    "A label for each subject": [subjects_mice, subjects_soils, subjects_hmp, uneven_visits_hmp],
    "Pairs, and changes within subjects": [pairs_hmp, changes_mice, changes_hmp],
    "A trial whose arms drift alike": [trial_mice, trial_hmp],
    "A confounder": [
        *(cohort_crc, gradient_soils, number_from_gradient_ravel, subjects_and_confounder_hmp),
        *(band_qin, seasons_qin),
    ],
    "Unequal depth": [
        *(depth_ravel, depth_ravel_proportions, depth_ravel_scaled, depth_ravel_profile),
        *(depth_mice, depth_mice_proportions),
    ],
}
