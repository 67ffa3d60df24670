"""Covariates and outcomes as people code them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from q2_featsel import InputError, LassoSelector, NPFSSelector, SignatureRegressor, take_in
from q2_featsel.datasets import simulate
from q2_featsel.model.terms import within_range
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.records import from_plain, to_plain
from q2_featsel.study.columns import Column
from q2_featsel.study.covariates import Covariate
from tests.designs import community, counts

N = 200


def study_of(labels, **design):
    return take_in(np.ones((len(labels), 2)), labels, **design)


def confounded(kind, seed):
    """A confounder moves both the outcome and twenty features. Nothing else does."""
    rng = np.random.default_rng(seed)
    age, batch = rng.uniform(20, 80, N).round(), rng.integers(10, size=N)
    effect = rng.permutation(np.linspace(-1.5, 1.5, 10))[batch]
    covariates = {"age": age, "batch": batch + 1}
    if kind == "skewed":
        effect = rng.normal(size=N)
        covariates = {"age": age, "crp": np.exp(1.5 * effect)}
    elif kind == "sentinels":
        effect = (age - 50) / 17
        covariates = {"age": np.where(np.arange(N) < 4, -999, age), "bmi": rng.normal(25, 4, N)}
    logs = rng.normal(0, 1.5, 100) + rng.normal(size=(N, 100))
    logs[:, :20] += np.outer(effect, rng.choice([-1, 1], 20))
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return rng.poisson(10_000 * shares), rng.logistic(size=N) < 1.5 * effect, covariates


@pytest.mark.parametrize("selector", [NPFSSelector, LassoSelector])
@pytest.mark.parametrize("kind", ["batches", "skewed", "sentinels"])
def test_numbers_of_any_shape_are_adjusted_for(kind, selector):
    runs = [confounded(kind, seed) for seed in range(10)]
    assert sum(len(selector().fit(x, y, covariates=c).selected_) > 0 for x, y, c in runs) <= 2
    assert len(selector().fit(*runs[0][:2]).selected_)


RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=N)
DAYS = RNG.integers(700, size=N)


@pytest.mark.parametrize(
    ("values", "n_levels"),
    [
        (np.arange(N) % 10 + 1, 10),
        (["NA", *map(str, np.arange(1, N) % 10 + 1)], 10),
        (np.arange(N) % 20 * 37 + 1000, 20),
        (np.arange(N) % 40 + 101, 40),
        ([f"2024-03-{day % 8 + 1:02}" for day in range(N)], 8),
        (RNG.integers(20, 80, N), 0),
        (RNG.integers(18, 40, N), 22),
        (DAYS, 0),
    ],
)
def test_repeated_whole_numbers_get_a_term_for_each_value(values, n_levels):
    (covariate,) = study_of(LABELS, covariates={"x": values}).design.sources
    assert len(covariate.levels) == n_levels


def test_the_coding_does_not_depend_on_the_outcome():
    batch = np.arange(N) % 20 + 101
    tied = np.random.default_rng(0).random(N) < np.where(batch % 2, 0.85, 0.15)
    found, expected = (study_of(y, covariates=batch).design.covariates for y in (tied, LABELS))
    assert found.shape == (N, 19)
    assert np.array_equal(found, expected)


def test_terms_for_single_values_take_at_most_a_quarter_of_the_samples():
    columns = {"age": 20 + np.arange(N) % 45, "batch": np.arange(N) // 10}
    age, batch = study_of(LABELS, covariates=columns).design.sources
    assert (age.categorical, batch.categorical) == (False, True)


def test_a_subjects_repeated_samples_do_not_make_its_age_a_batch():
    subjects = np.arange(N) // 5
    study = study_of(subjects % 2, groups=subjects, covariates=20 + subjects // 2)
    assert not study.design.sources[0].categorical


@pytest.mark.parametrize(
    "shape",
    [lambda x: np.sign(abs(x - 0.5) - 0.25), lambda x: 1.4 * np.sin(6 * np.pi * x)],
    ids=["band", "seasons"],
)
def test_a_wavy_effect_is_adjusted_for(shape):
    alarms = 0
    for rng in map(np.random.default_rng, range(20)):
        x, logs = rng.random(N), community(N, rng)
        logs[:, :40] += 0.7 * np.outer(shape(x), rng.choice([-1, 1], 40))
        table, labels = counts(logs, rng), rng.logistic(size=N) < 1.2 * shape(x)
        alarms += len(NPFSSelector().fit(table, labels, covariates=x).selected_) > 0
    assert alarms <= stats.binom.isf(0.01, 20, 0.05)
    assert len(NPFSSelector().fit(table, labels).selected_) > 20


def test_a_curve_gains_terms_with_the_samples_but_not_in_a_model():
    for size, in_test, in_model in [(16, 2, 1), (100, 10, 5), (900, 30, 5)]:
        design = study_of(np.arange(size) % 2, covariates=np.sqrt(np.arange(size))).design
        assert design.covariates.shape[1] == in_test
        assert len(CovariateEncoder.fit(design.sources, size).kept) == in_model


@pytest.mark.parametrize("seen", [[0, 3, 6, 12], [*range(7), *range(8, 19)]])
def test_a_model_places_a_whole_number_that_training_did_not_see(seen):
    rng = np.random.default_rng(0)
    months = np.tile(seen, 144 // len(seen))
    table, weight = counts(community(144, rng, 30), rng), months + rng.normal(0, 0.1, 144)
    model = SignatureRegressor().fit(table, weight, covariates={"months": months})
    assert model.predict(table[:1], {"months": [7]}) == pytest.approx(7, abs=0.3)


@pytest.mark.parametrize(("first", "n_terms"), [(1, 19), (20, 5)])
def test_a_model_keeps_a_term_for_each_batch_counted_from_one(first, n_terms):
    sources = study_of(LABELS, covariates=first + np.arange(N) // 10).design.sources
    assert CovariateEncoder.fit(sources, N).codings[0].n_terms == n_terms


def test_a_batch_number_beyond_those_of_training_is_flagged():
    sources = study_of(LABELS, covariates={"batch": np.arange(N) % 8}).design.sources
    new = Covariate.of_values(Column.read([7, 8], "batch"))
    assert within_range(CovariateEncoder.fit(sources, N), [new], 2)[1].tolist() == [False, True]


def test_iso_dates_are_days():
    dates = np.datetime64("2020-01-01") + DAYS
    expected = study_of(LABELS, covariates={"d": DAYS}).design.covariates
    for values in (dates.astype(str), pd.Series(dates)):
        found = study_of(LABELS, covariates={"d": values}).design.covariates
        assert found == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        study_of(LABELS, covariates={"d": pd.Series(dates).dt.strftime("%d/%m/%Y")})


def test_months_are_dates_and_a_stray_word_among_dates_is_named():
    months = np.datetime64("2015-01") + np.arange(N) % 100
    found, expected = (
        study_of(LABELS, covariates={"d": each.astype(str)}).design.covariates
        for each in (months, months.astype("datetime64[D]"))
    )
    assert found == pytest.approx(expected)
    with pytest.raises(InputError, match="dates, but also 'pending'"):
        study_of(LABELS, covariates={"d": [*months.astype(str)[1:], "pending"]})


@pytest.mark.parametrize("unit", [" kg", "%", "y"])
def test_a_shared_unit_changes_nothing(unit):
    found, expected = (
        study_of(LABELS, covariates={"x": [f"{day / 2}{end}" for day in DAYS]}).design.covariates
        for end in (unit, "")
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "visits",
    [
        "baseline week2 week12 follow-up",
        "pre during post followup",
        "D-7 D-1 D0 D7",
        "visit-1 visit-2 visit-3 visit-10",
        "0.5h 1h 1.25h 1.5h",
        "C1D1 C1D8 C1D15 C2D1",
        "A B C D",
    ],
)
def test_named_visits_are_put_in_order(visits):
    time = study_of(LABELS, groups=np.arange(N) // 4, time=visits.split() * (N // 4)).design.time
    assert (np.diff(time[:4]) > 0).all()


@pytest.mark.parametrize("visits", ["1w 2w 1m 6m", "spring summer autumn winter"])
def test_names_without_an_order_are_refused_as_time(visits):
    with pytest.raises(InputError, match="do not tell their order"):
        study_of(LABELS, groups=np.arange(N) // 4, time=visits.split() * (N // 4))


@pytest.mark.parametrize("outcome", ["auto", "number", "ranks"])
@pytest.mark.parametrize(("n_samples", "n_coded"), [(8, 2), (80, 6), (80, 30)])
def test_codes_for_missing_in_an_outcome_are_refused_however_many(outcome, n_samples, n_coded):
    values = np.linspace(4, 9, n_samples)
    values[:n_coded] = -999
    with pytest.raises(InputError, match=f"{n_coded} value.*code for missing: '-999'"):
        study_of(values, outcome=outcome)


def test_a_code_for_missing_is_a_blank():
    age = RNG.integers(60, 98, N).astype(float)
    blank, coded, old = (
        study_of(LABELS, covariates={"age": np.append([first] * 3, age[3:])})
        for first in (np.nan, -999, 99)
    )
    assert coded.describe() == blank.describe()
    assert (len(coded.rows), len(old.rows)) == (N - 3, N)


def test_an_encoder_codes_new_samples_as_it_did_the_training_ones():
    columns = {"age": RNG.lognormal(3, 0.5, N), "site": RNG.choice(list("abc"), N)}
    sources = study_of(LABELS, covariates=columns).design.sources
    encoder = from_plain(CovariateEncoder, to_plain(CovariateEncoder.fit(sources, N)))
    terms = encoder.transform(sources, N)
    assert terms.std(axis=0) == pytest.approx(1)
    assert encoder.transform([s.subset([7]) for s in sources], 1) == pytest.approx(terms[[7]])
    for spanned in (columns["age"], columns["site"] == "b"):
        basis = np.column_stack([np.ones(N), terms])
        assert basis @ np.linalg.lstsq(basis, 1.0 * spanned, rcond=None)[0] == pytest.approx(
            1.0 * spanned, abs=1e-6
        )


THREE = ["source"] * 12 + ["bead", "liquid"] * 24


@pytest.mark.parametrize(
    "values",
    [["inoculum"] * 12 + ["a", "a", "b", "b"] * 12, np.append(np.zeros(12), RNG.uniform(1, 5, 48))],
)
def test_a_covariate_that_determines_one_class_is_refused(values):
    with pytest.raises(InputError, match=r"class 'source'.*determined by.*'medium'.*`classes`"):
        study_of(THREE, covariates={"medium": values, "other": np.arange(60) % 5})


def test_classes_that_never_share_a_batch_are_refused():
    with pytest.raises(InputError, match=r"class '[ac]', '[bd]'.*determined by"):
        study_of(list("ab" * 10 + "cd" * 10), covariates={"batch": np.arange(40) // 20})


@pytest.mark.parametrize("labels", [["control", "ill"] * 30, ["control", "ill", "mild"] * 20])
def test_blanks_that_remove_a_class_are_named(labels):
    drug = [None if label == "control" else "ab"[i // 6 % 2] for i, label in enumerate(labels)]
    with pytest.raises(InputError, match=r"None of the .0 samples of class 'control'.*for 'drug'"):
        study_of(labels, covariates={"drug": drug})


@pytest.mark.parametrize("role", ["cohorts", "covariates"])
def test_samples_left_out_are_counted_by_class_and_cohort(role):
    study = pd.Series(np.repeat(["Feng", "Yu", "Zeller"], 20), name="study")
    covariates = {"age": np.where(study == "Yu", np.nan, np.cos(np.arange(60)))}
    design = {"covariates": covariates | {"study": study}}
    if role == "cohorts":
        design = {"covariates": covariates, "cohorts": study}
    samples = study_of(["CRC", "control"] * 30, **design).describe().samples
    assert samples.left_out_sentences() == [
        "No value for 'age': 20 samples (by “outcome”, 10 of control and 10 of CRC; "
        "by “study”, all 20 of Yu)."
    ]


@pytest.mark.parametrize(
    ("cohorts", "message"),
    [(["a"] * N, "from one cohort"), (np.arange(N) % 101, "limit is 100"), (LABELS, "determined")],
)
def test_unusable_cohorts(cohorts, message):
    with pytest.raises(InputError, match=message):
        study_of(LABELS, cohorts=cohorts)


@pytest.mark.parametrize(
    "labels",
    [
        ("nonIBD", "CD", "UC"),
        ("NGT", "IGT", "T2D"),
        ("low", "high", "intermediate"),
        ("Healthy_control", "Crohn"),
        ("HealthyControl", "AD"),
        ("non-diabetic", "diabetic"),
        ("HC", "AD"),
        ("untreated", "antibiotic"),
        ("healthy", "abnormal", "non-healthy"),
        ("Asthma", "Norway", "unhealthy"),
        ("no", "control diet"),
        ("before", "after"),
        ("Pre", "Post"),
        ("wild type", "knockout"),
        ("normotensive", "pre-eclampsia"),
        ("donor", "Non-Hodgkin lymphoma"),
        ("good glycaemia", "poor control"),
        ("never", "current", "former"),
        ("unexposed", "exposed"),
    ],
)
def test_a_label_that_means_control_is_the_reference(labels):
    record = study_of(list(labels[::-1]) * 4).describe()
    assert record.outcome.classes[0] == labels[0]
    assert f"reference class of “outcome” is “{labels[0]}”" in record.notices()[0]


def test_a_few_values_that_carry_the_variance_are_named_and_ranks_resist_them():
    data = simulate(100, 80, n_markers=4, effect=0.6, numeric=True)
    clean = 6 + data.labels / data.labels.std()
    typed = np.where(np.isin(np.arange(100), [3, 40]), 99, clean)
    for outcome in ("auto", "number"):
        with pytest.raises(InputError, match=r"2 value.*'99', '99'.*'ranks'"):
            take_in(data.table, typed, outcome=outcome)
    found = [
        set(LassoSelector(outcome="ranks").fit(data.table, y).selected_) for y in (clean, typed)
    ]
    assert len(found[0] & found[1] & set(data.markers)) >= 3


def test_a_skewed_outcome_is_taken():
    assert study_of(RNG.lognormal(0, 1, N)).outcome.kind == "number"
    real = np.append(RNG.normal(5, 1, N), 500.5)
    assert study_of(real, outcome="number").outcome.values.max() == 500.5


def test_labels_that_differ_by_a_leading_zero_stay_apart():
    assert study_of(["01", "1", "2"] * 4).outcome.classes == ("01", "1", "2")


def test_seasons_are_adjusted_for_beside_idle_binary_covariates():
    alarms = 0
    for rng in map(np.random.default_rng, range(20)):
        years, logs = rng.uniform(0, 2, 100), community(100, rng)
        season = np.sin(2 * np.pi * years)
        logs[:, :30] += np.outer(season, rng.choice([-1, 1], 30))
        table, labels = counts(logs, rng), rng.logistic(size=100) < 1.5 * season
        covariates = np.column_stack([years, rng.integers(2, size=(100, 5))])
        alarms += len(NPFSSelector().fit(table, labels, covariates=covariates).selected_) > 0
    assert alarms <= stats.binom.isf(0.01, 20, 0.05)


def test_binary_covariates_leave_terms_to_a_curve_but_not_in_a_trained_model():
    rng, groups = np.random.default_rng(0), np.arange(400) // 4
    columns = np.column_stack([rng.random(100), rng.integers(2, size=(100, 5))])[groups]
    sources = study_of(groups % 2, groups=groups, covariates=columns).design.sources
    assert sorted(each.n_terms() for each in sources) == [1, 1, 1, 1, 1, 10]
    codings = CovariateEncoder.fit(sources, 400).codings
    assert sorted(each.n_terms for each in codings) == [1, 1, 1, 1, 1, 3]
