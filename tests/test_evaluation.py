import _thread
import signal
import threading
import time
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from q2_featsel import InputError, ISISSelector, Plan, evaluate, take_in
from q2_featsel.datasets import simulate, simulate_dense
from q2_featsel.evaluation import inputs, predictors
from q2_featsel.evaluation.experiment import Experiment
from q2_featsel.evaluation.plan import PAPERS_CLASSIFIERS
from q2_featsel.selectors.catalogue import PRESETS
from q2_featsel.selectors.greedy import CRITERIA
from q2_featsel.study.tables import as_columns
from tests import confounding

ONE = Plan(["jmi"], [5], ["logistic"], folds=5)
GRID = Plan(["jmi", "lasso"], [3, 8], ["svm", "logistic"], folds=3)


def study_of(data, **more):
    ids = {"sample_ids": data.sample_ids, "feature_ids": data.feature_ids}
    return take_in(data.table, data.labels, **ids | more)


def study_of_fit(fit):
    design = {name: fit.get(name) for name in ("groups", "covariates")}
    return take_in(fit["X"], fit["y"], **design)


def assert_same_scores(first, second):
    for name in (field.name for field in fields(first) if field.name not in ("timings", "record")):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.fixture(scope="module")
def planted():
    return simulate(120, 150, n_markers=5, effect=0.5, seed=1)


@pytest.fixture(scope="module")
def scores(planted):
    return evaluate(study_of(planted), replace(GRID, repeats=2, learning_curve=True))


@pytest.mark.parametrize("classifier", ["logistic", "svm"])
def test_a_fold_scores_as_a_scikit_learn_pipeline_does(classifier):
    data, folds = simulate_dense(90, 60, 4), np.arange(90) % 3
    x, y = np.log(data.table), (data.labels == "case").astype(int)
    plan = Plan(["isis"], [3, 6], [classifier], abundance="raw", grid_only=True)
    rows = evaluate(take_in(x, y, real_valued=True), plan, holdout=folds).folds
    assert len(rows) == 6
    for row in rows.itertuples():
        # Weighting every sample by C sets C, which scikit-learn 1.10 deprecates.
        last = LogisticRegression(class_weight=dict.fromkeys([0, 1], 0.3 / row.size))
        if classifier == "svm":
            last = SVC(C=0.3, gamma=0.3 / row.size, class_weight="balanced")
        selector = ISISSelector(n_features=row.size, abundance="raw")
        model = make_pipeline(selector, StandardScaler(), last)
        test = folds == row.fold - 1
        predicted = model.fit(x[~test], y[~test]).decision_function(x[test])
        assert row.auc == pytest.approx(roc_auc_score(y[test], predicted))


def test_there_is_a_row_for_each_combination_and_one_choice_in_each_fold(scores):
    nested = scores.folds.query("protocol == 'nested'")
    assert nested.groupby("selector").size().to_dict() == {
        "jmi": 24,
        "lasso": 24,
        "all-features": 12,
    }
    assert set(scores.folds["protocol"]) == {"nested", "shuffled"}
    chosen = nested.query("chosen == 'yes'")
    assert len(chosen) == len(chosen.groupby(["repeat", "fold"])) == 6
    assert scores.headline.score == pytest.approx(chosen["auc"].mean())
    by_fold = scores.predictions.groupby(["repeat", "fold"])
    again = [roc_auc_score(f["observed"] == "case", f["evidence:case"]) for _, f in by_fold]
    assert again == pytest.approx(list(chosen["auc"]))


def test_planted_markers_predict_and_shuffled_labels_do_not(scores, planted):
    assert 0.7 < scores.headline.low < scores.headline.score < scores.headline.high < 1
    assert scores.estimate(protocol="shuffled").score == pytest.approx(0.5, abs=0.15)
    steady = scores.frequencies.query("selector == 'lasso' and size == 8 and frequency == 1")
    assert len(set(steady["id"]) & {planted.feature_ids[i] for i in planted.markers}) >= 4
    curve = scores.learning_curve.groupby("n_train")["auc"].mean()
    assert list(curve.index) == [16, 32, 48, 64, 80]
    assert curve.iloc[0] + 0.03 < curve.iloc[-1]


def test_threads_and_the_order_of_the_files_change_nothing(planted):
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(120), rng.permutation(150)
    mixed = take_in(
        planted.table[rows][:, columns],
        planted.labels[rows],
        sample_ids=np.array(planted.sample_ids)[rows],
        feature_ids=np.array(planted.feature_ids)[columns],
    )
    assert_same_scores(evaluate(study_of(planted), GRID), evaluate(mixed, GRID, n_jobs=2))


def first_fold(fit, n_folds=3):
    """What the first of some fixed folds selects, chooses and predicts."""
    plan = replace(GRID, classifiers=["svm", "weighted-ridge"])
    scores = evaluate(study_of_fit(fit), plan, holdout=np.arange(len(fit["y"])) % n_folds)
    first = "protocol == 'nested' and fold == 1"
    learnt = scores.folds.query(first)[["chosen", "n_selected"]].to_numpy().tolist()
    values = scores.predictions.query(first).filter(regex="evidence|probability").to_numpy()
    return (learnt, scores.record.folds_thinned > 0), values


@pytest.mark.parametrize("n_folds", [3, 5])
def test_held_out_labels_reach_no_fitted_step(planted, n_folds):
    rng, y = np.random.default_rng(0), (planted.labels == "case").astype(int)
    fit = {"X": planted.table, "y": y, "covariates": rng.normal(size=120)}
    fit = confounding.thin_cases(fit, rng)
    learnt, values = first_fold(fit, n_folds)
    wrong = np.where(np.arange(120) % n_folds == 0, 1 - y, y)
    relearnt, flipped = first_fold(fit | {"y": wrong}, n_folds)
    assert learnt[1]
    assert learnt == relearnt
    np.testing.assert_array_equal(values, flipped)


def test_held_out_samples_do_not_affect_each_other(planted):
    table, y = planted.table.toarray(), (planted.labels == "case").astype(int)
    fit = {"X": table, "y": y, "covariates": np.random.default_rng(0).normal(size=120)}
    changed = table.copy()
    changed[3::3] = changed[3::3, ::-1] * 1000 + 1
    (learnt, values), (relearnt, after) = first_fold(fit), first_fold(fit | {"X": changed})
    assert learnt[0] == relearnt[0]
    assert values[0] == pytest.approx(after[0])
    assert values[1] != pytest.approx(after[1])


def test_noise_scores_as_chance_unless_selected_first():
    plan = Plan(["isis"], [10], ["logistic"], folds=5, select_first=True, grid_only=True)
    runs = [evaluate(study_of(simulate_dense(60, 500, 0, seed)), plan) for seed in range(5)]
    means = pd.concat(run.folds for run in runs).groupby("protocol")["auc"].mean()
    assert means["nested"] == pytest.approx(0.5, abs=0.1)
    assert means["select-first"] > 0.85


def lookalikes(rng, n_kinds, each):
    """Samples of one kind resemble each other."""
    kinds = np.repeat(np.arange(n_kinds), each)
    profiles = rng.dirichlet(np.full(80, 0.3), n_kinds)
    return np.array([rng.multinomial(2000, profiles[kind]) for kind in kinds]), kinds


def mean_headline(fits, plan=ONE):
    plan = replace(plan, grid_only=True)
    return np.mean([evaluate(study_of_fit(fit), plan).headline.score for fit in fits])


def test_groups_stop_subjects_from_being_recognised():
    rng = np.random.default_rng(0)
    fits = [confounding.label_per_subject(*lookalikes(rng, 40, 4), rng) for _ in range(20)]
    assert mean_headline(fits) == pytest.approx(0.5, abs=0.1)
    assert mean_headline(fit | {"groups": None} for fit in fits[:4]) > 0.72


def test_features_get_no_credit_for_a_covariate():
    rng = np.random.default_rng(0)
    fits = [confounding.label_from_cohort(*lookalikes(rng, 2, 100), rng) for _ in range(3)]
    assert mean_headline(fits) == pytest.approx(0.5, abs=0.1)
    assert mean_headline(fit | {"covariates": None} for fit in fits) > 0.75
    alone = evaluate(study_of_fit(fits[0]), ONE).estimate("covariates")
    assert (alone.low > 0.7, alone.includes) == (True, "covariates")


def test_features_that_copy_a_covariate_score_exactly_as_chance():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 40)
    study = take_in(np.outer(age, [1, 0.3]), age + rng.normal(0, 9, 40), covariates=age)
    assert evaluate(study, replace(ONE, selectors=["mim"], abundance="raw")).headline.score == 0


def test_r2_counts_only_what_the_covariates_leave():
    rng = np.random.default_rng(0)
    table, cohorts = lookalikes(rng, 2, 50)
    y = 4 * cohorts + rng.normal(size=100)
    adjusted = evaluate(take_in(table, y, covariates=cohorts), ONE)
    assert adjusted.headline.score < 0.05
    assert adjusted.estimate("covariates").score > 0.7
    assert evaluate(take_in(table, y), ONE).headline.score > 0.7


def test_depth_is_not_learnt():
    rng = np.random.default_rng(0)
    tables = [rng.poisson(rng.lognormal(-1, 1.5, 300), (100, 300)) for _ in range(5)]
    fits = [confounding.thin_cases(confounding.random_labels(t, rng), rng) for t in tables]
    plan = replace(ONE, sizes=[20])
    assert mean_headline(fits, plan) == pytest.approx(0.5, abs=0.1)
    assert mean_headline(fits, replace(plan, depth_correction="none")) > 0.75


@pytest.mark.parametrize(
    ("kind", "metric", "at_chance"), [({}, "auc", 0.5), ({"numeric": True}, "r2", 0)]
)
def test_a_fold_that_selects_nothing_scores_as_chance(kind, metric, at_chance):
    study = study_of(simulate(60, 80, seed=2, **kind))
    rows = evaluate(study, Plan(["isis"], [0], folds=4, grid_only=True)).folds
    empty = rows.query("n_selected == 0")
    assert len(empty) > len(rows) / 2
    assert list(empty[metric]) == pytest.approx([at_chance] * len(empty))


@pytest.mark.parametrize(
    ("kind", "models", "least"),
    [
        ({"n_classes": 3}, list(PAPERS_CLASSIFIERS), 0.75),
        ({"numeric": True}, ["svr", "ridge"], 0.1),
    ],
)
def test_every_model_learns_several_classes_and_numbers(kind, models, least):
    study = study_of(simulate(200, 60, n_markers=6, effect=0.6, **kind))
    scores = evaluate(study, Plan(["lasso"], [6], folds=3, grid_only=True))
    assert list(scores.grid["classifier"]) == models
    assert scores.grid[scores.run["metric"]].min() > least


def test_every_selector_name_works(planted):
    assert set(CRITERIA) < set(PRESETS)
    names = [name for name in PRESETS if name[:5] != "npfs-" or name == "npfs-jmi"]
    options = {name: {"n_bootstraps": 10} for name in names if name[:4] in ("npfs", "stab", "lefs")}
    options["random-forest"] = {"n_estimators": 30}
    plan = Plan(names, [0, 4], ["lda"], folds=2, grid_only=True, options=options)
    study = study_of(planted, groups=np.arange(120) // 2)
    grid = evaluate(study, plan).grid.query("size == 4")
    assert list(grid["selector"]) == names
    assert (grid["n_selected"] == 4).all()
    assert grid["auc"].median() > 0.75


@pytest.mark.parametrize(("kind", "density"), [("log", 0.1), ("clr", 0.1), ("clr", 0.6)])
def test_the_components_of_a_wide_table_are_scikit_learns(kind, density):
    table = study_of(simulate(40, 3000, density=density)).table
    transformed = inputs.Transformed(as_columns(table[10:]), as_columns(table[:10]), kind)
    train, test = (
        values.toarray()[:, transformed.varying] - (0 if offset is None else offset[:, None])
        for values, offset in transformed.sides
    )
    expected = PCA(29, svd_solver="full").fit(train).transform(test)
    assert abs(transformed.everything(0).test[:, ::-1]) == pytest.approx(abs(expected), abs=1e-6)


def test_large_studies_lose_little_to_the_shortcuts(monkeypatch):
    study, plan = study_of(simulate(300, 120, 10, effect=0.5)), replace(ONE, classifiers=["svm"])
    exact = evaluate(study, plan).estimates["score"]
    monkeypatch.setattr(predictors, "MOST_SVM_SAMPLES", 200)
    monkeypatch.setattr(inputs, "MOST_DENSE_FEATURES", 50)
    monkeypatch.setattr(inputs, "N_COMPONENTS", 60)
    quick = evaluate(study, plan).estimates["score"]
    assert list(quick[:2]) != list(exact[:2])
    assert list(quick[:2]) == pytest.approx(list(exact[:2]), abs=0.05)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(6, 14), st.sampled_from(["npfs", "lasso", "isis", "jmi"]))
def test_any_tiny_study_that_is_taken_in_is_scored(seed, n, selector):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n) if seed % 3 == 0 else rng.permutation(n) % (2 + (n > 9) * (seed % 2))
    design = {"groups": rng.integers(5, size=n), "covariates": rng.integers(2, size=n)}
    try:
        table = rng.poisson(rng.gamma(0.5, 3, 12), (n, 12))
        study = take_in(table, y, **{k: v for k, v in design.items() if rng.random() < 0.5})
    except InputError:
        assume(False)
    options = {"npfs": {"n_bootstraps": 5}} if selector == "npfs" else {}
    scores = evaluate(
        study, Plan([selector], [0, 2], folds=3, options=options, learning_curve=True)
    )
    estimates = scores.estimates
    assert np.isfinite(estimates[["score", "low", "high"]].to_numpy(float)).all()
    assert (estimates["low"] - 1e-9 <= estimates["score"]).all()
    assert (estimates["score"] <= estimates["high"] + 1e-9).all()
    assert scores.headline is not None or scores.run["fold_notes"]


def test_each_study_is_left_out_in_turn(planted):
    studies = pd.Series(["x", "Y", "y", None] * 30, planted.sample_ids, name="study")[::-1]
    scores = evaluate(study_of(planted), replace(ONE, repeats=3), holdout=studies)
    rows = scores.folds.query("protocol == 'nested' and selector == 'jmi'")
    assert rows[["held_out", "n_train", "n_test"]].values.tolist() == [["x", 60, 30], ["Y", 30, 60]]
    assert len(scores.run["samples"]["left_out"]["No value for 'study'"]) == 30
    with pytest.raises(InputError, match="both trained and tested"):
        evaluate(study_of(planted, groups=np.arange(120) // 2), ONE, holdout=studies)
    with pytest.raises(InputError, match="fewer than two"):
        evaluate(study_of(planted), ONE, holdout=["x"] * 120)


def cohort(data, rows, columns=slice(None), labels=None, **more):
    ids = {"sample_ids": data.sample_ids[rows], "feature_ids": np.array(data.feature_ids)[columns]}
    labels = data.labels[rows] if labels is None else labels
    return take_in(data.table.toarray()[rows][:, columns], labels, **ids | more)


def test_transfer_matches_features_and_classes_by_name(planted):
    first, second = slice(0, 80), slice(80, None)
    as_a_fold = evaluate(study_of(planted), ONE, holdout=np.arange(120) < 80).folds["auc"][0]
    backwards = np.arange(150)[::-1]
    labels = np.char.upper(planted.labels[second].astype(str))
    test = cohort(planted, second, backwards, labels, classes=["CASE", "CONTROL"])
    scores = evaluate(cohort(planted, first), ONE, test=test)
    assert scores.estimate(protocol="external").score == pytest.approx(as_a_fold)
    assert as_a_fold > 0.75

    test = cohort(planted, second, np.setdiff1d(backwards, planted.markers))
    scores = evaluate(cohort(planted, first), ONE, test=test)
    assert scores.estimate(protocol="external").score < 0.7
    coverage, seen = scores.run["test"], planted.table.toarray() > 0
    assert coverage["features_matched"] == (seen[first].any(0) & seen[second].any(0)).sum() - 5
    assert len(set(coverage["unmatched"]) & {planted.feature_ids[i] for i in planted.markers}) >= 3


def test_a_test_table_confounded_by_depth_is_flagged(planted):
    fit = {"X": planted.table, "y": planted.labels == "case"}
    thinned = replace(planted, table=confounding.thin_cases(fit, np.random.default_rng(0))["X"])
    train = cohort(planted, slice(0, 80))
    for data in (planted, thinned):
        experiment = Experiment(train, ONE, test=cohort(data, slice(80, None)))
        assert experiment.coverage.depth_suspect == (data is thinned)


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (slice(70, None), {}, "10 sample.* in both"),
        (slice(80, None), {"feature_ids": range(150)}, "No feature is in both"),
        (slice(80, None), {"labels": ["ill", "well"] * 20}, "Relabel"),
    ],
)
def test_transfer_refuses(planted, rows, changes, message):
    with pytest.raises(InputError, match=message):
        evaluate(cohort(planted, slice(0, 80)), ONE, test=cohort(planted, rows, **changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selectors": ["jim"]}, "Unknown selector 'jim'"),
        ({"selectors": "jmi"}, "Give a list"),
        ({"sizes": [-1]}, "`sizes` is -1"),
        ({"folds": 1}, "`folds` is 1"),
        ({"min_abundance": 1e9}, "is eligible"),
        ({"selectors": ["lasso"], "options": {"lasso": {"strength": 1}}}, "only one of them"),
    ],
)
def test_bad_settings_are_refused_not_scored_as_chance(planted, changes, message):
    with pytest.raises(InputError, match=message):
        evaluate(study_of(planted), replace(ONE, **changes))


def test_an_interrupt_stops_the_workers(planted, monkeypatch, request):
    # A shell's background jobs, as in CI, start with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    fits, original = [], predictors.CLASSIFIERS["logistic"]

    def interrupting(*arguments):
        fits.append(1)
        if len(fits) == 3:
            _thread.interrupt_main()
        time.sleep(0.02)
        return original(*arguments)

    monkeypatch.setitem(predictors.CLASSIFIERS, "logistic", interrupting)
    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        evaluate(study_of(planted), replace(ONE, repeats=50), n_jobs=2)
    assert len(fits) < 20
    assert threading.active_count() == before
