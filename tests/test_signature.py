"""The model and its estimators. Nothing here needs QIIME 2."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from q2_featsel import InputError, Plan, SignatureClassifier, SignatureRegressor, evaluate, take_in
from q2_featsel.datasets import simulate
from q2_featsel.model.evidence import _squared_correlations
from q2_featsel.model.new_samples import NewSamples, prediction_table
from q2_featsel.model.ridge import TrainingSet, WeightedRidge
from tests import nested

KINDS = {"two classes": {}, "several classes": {"n_classes": 3}, "number": {"numeric": True}}
each_kind = pytest.mark.parametrize("kind", KINDS)
TRAIN, NEW = slice(120), slice(120, None)


@cache
def samples(kind="two classes", n_samples=720):
    data = simulate(n_samples, 150, 6, seed=3, density=0.3, effect=0.5, **KINDS[kind])
    table = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    return table, pd.Series(data.labels, table.index, name="status")


def estimator(kind="two classes", **settings):
    return (SignatureRegressor if kind == "number" else SignatureClassifier)(**settings)


@cache
def fitted(kind="two classes", **settings):
    table, labels = samples(kind)
    return estimator(kind, **settings).fit(table[TRAIN], labels[TRAIN])


def numbers(model, *given):
    return getattr(model, "predict_proba", model.predict)(*given)


def rows(model, table, covariates=None):
    return prediction_table(model.model_, NewSamples.read(model.model_, table, covariates))


def by_hand(plain, table):
    """The page's formula, from the JSON alone."""
    shares, score = table.div(table.sum(axis=1), axis=0), np.array(plain["baseline"]["intercepts"])
    for each in plain["features"]:
        share = shares[each["id"]].to_numpy()
        rise = np.interp(np.log(share + 1e-300), np.log([each["low"], each["high"]]), [1 / 3, 1])
        score = score + np.outer(rise * (share > 0), each["weights"])
    return score


@parametrize_with_checks([SignatureClassifier(), SignatureRegressor()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_it_imports_nothing_of_qiime_2():
    script = (
        "import sys, numpy\n"
        "sys.modules.update(dict.fromkeys(['qiime2', 'rachis', 'q2_types', 'biom']))\n"
        "from q2_featsel import SignatureClassifier as Model\n"
        "X = numpy.random.default_rng(0).poisson(5, (20, 8))\n"
        "Model.from_json(Model().fit(X, [0, 1] * 10).to_json()).predict(X)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("n_columns", [6, 60])
def test_the_ridge_is_scikit_learns_on_scaled_columns(n_columns):
    rng = np.random.default_rng(0)
    terms, target = rng.random((30, n_columns)), rng.normal(size=(30, 1))
    priors, weights = rng.uniform(0.1, 3, n_columns), rng.uniform(0.3, 1, 30) * (np.arange(30) > 4)
    ridge = WeightedRidge(terms, priors, TrainingSet.build(weights, terms[:, :0], target))
    scales = np.sqrt(priors / np.diag(np.cov(terms.T, aweights=weights, ddof=0)))
    peer = Ridge(2 * priors.sum()).fit(terms * scales, target[:, 0], weights)
    found = ridge.weights(np.arange(n_columns), np.array([2.0]))
    np.testing.assert_allclose(found[0, :, 0], peer.coef_ * scales)


def test_evidence_is_the_same_from_sparse_sums_as_from_dense_columns():
    rng = np.random.default_rng(0)
    values = rng.random((40, 9)) * (rng.random((40, 9)) < 0.4)
    weights, offset = rng.random(40), rng.random(40)
    training = TrainingSet.build(weights, rng.random((40, 1)), rng.normal(size=(40, 3)))
    terms = sparse.csr_array(values.T)
    found = _squared_correlations(terms, terms.power(2), offset, training)
    x, t, w = values - offset[:, None], training.targets, weights / weights.sum()
    x = x - w @ x
    usual, sandwich = np.outer(w @ x**2, w @ t**2), (w * x.T**2) @ t**2
    np.testing.assert_allclose(found, ((w * x.T) @ t) ** 2 / np.sqrt(usual * sandwich))


def test_a_small_classs_perfect_marker_is_found():
    rng = np.random.default_rng(0)
    table = rng.lognormal(size=(100, 500)) * (rng.random((100, 500)) < 0.5)
    table[:, 7] = np.arange(100) < 6
    assert estimator(n_features=1).fit(table, np.arange(100) < 8).model_.feature_ids == [7]


def test_forward_selection_passes_over_copies_of_what_it_has():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 1_000, 1))
    terms = np.hstack([first, first, first, second])
    training = TrainingSet.build(np.ones(len(terms)), terms[:, :0], 2 * first + second)
    assert WeightedRidge(terms, np.ones(4), training).forward_selection(2).tolist() == [0, 3]


@each_kind
def test_it_predicts_new_samples_and_only_real_labels(kind):
    table, labels = samples(kind)
    shuffled = np.random.default_rng(0).permutation(labels[TRAIN])
    models, scores = (fitted(kind), estimator(kind).fit(table[TRAIN], shuffled)), []
    for predicted in (numbers(model, table[NEW]) for model in models):
        if kind == "number":
            scores.append(roc_auc_score(labels[NEW] > labels.median(), predicted))
        else:
            scores.append(roc_auc_score(pd.get_dummies(labels[NEW]), predicted))
    assert scores[0] > 0.7
    assert scores[1] == pytest.approx(0.5, abs=0.1)


def test_probabilities_and_the_threshold_hold_in_new_samples():
    table, labels = samples(n_samples=3_600)
    slopes, specificities = [], []
    for start in range(0, 2_400, 300):
        model = estimator(n_features=6).fit(table[start : start + 300], labels)
        found, case = rows(model, table[2_400:]), model.model_.outcome.classes[1]
        is_case, odds = labels[2_400:] == case, special.logit(found[[f"probability:{case}"]])
        unpenalised = LogisticRegression().fit(odds, is_case, np.full(len(odds), 1e9))
        slopes.append(unpenalised.coef_[0, 0])
        specificities.append((found["above_threshold"][~is_case] == "no").mean())
    assert 0.8 < np.mean(slopes) < 1.25
    assert np.mean(specificities) == pytest.approx(0.9, abs=0.03)


@each_kind
@pytest.mark.parametrize("selector", ["auto", "npfs", "jmi"])
def test_a_panel_has_exactly_its_size(kind, selector):
    for size in (1, 25):
        model = fitted(kind, selector=selector, n_features=size).model_
        assert len(set(model.feature_ids)) == size
        assert all(any(each.weights) for each in model.features)


@each_kind
def test_a_fold_fits_the_model_that_is_shipped(kind):
    table, labels = (each[TRAIN] for each in samples(kind))
    plan = Plan(["auto"], [5], ["weighted-ridge"], folds=3)
    held_out = evaluate(take_in(table, labels), plan).predictions.query("fold == 2").set_index("id")
    model = estimator(kind, n_features=5).fit(table.drop(held_out.index), labels)
    columns = [f"probability:{name}" for name in getattr(model, "classes_", ())] or "predicted"
    np.testing.assert_allclose(numbers(model, table.loc[held_out.index]), held_out[columns])


@each_kind
def test_the_json_is_the_whole_model(kind):
    model, table = fitted(kind, n_features=8), samples(kind)[0][NEW]
    again = type(model).from_json(model.to_json())
    assert again.to_json() == model.to_json()
    assert again.get_params() == model.get_params()
    np.testing.assert_array_equal(numbers(again, table), numbers(model, table))

    plain = json.loads(model.to_json())
    score = by_hand(plain, table)
    if kind == "number":
        np.testing.assert_allclose(model.predict(table), score[:, 0])
    else:
        expected = special.softmax(np.hstack([0 * score, score])[:, -len(model.classes_) :], axis=1)
        order = np.argsort(plain["outcome"]["classes"])
        np.testing.assert_allclose(model.predict_proba(table), expected[:, order])


def test_the_json_keeps_the_columns_names():
    model, table = fitted(n_features=8), samples()[0][NEW]
    again = SignatureClassifier.from_json(model.to_json())
    assert again.feature_names_in_.tolist() == table.columns.tolist()
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_array_equal(numbers(again, table.to_numpy()), numbers(model, table))


@pytest.mark.parametrize(
    ("kind", "metric"), [("two classes", accuracy_score), ("number", r2_score)]
)
def test_scikit_learn_cross_validates_with_covariates(kind, metric):
    table, labels = (each[TRAIN] for each in samples(kind))
    ages = pd.DataFrame({"age": np.random.default_rng(0).normal(50, 9, len(table))}, table.index)
    model, folds, expected = estimator(kind, n_features=5), KFold(3), []
    for train, test in folds.split(table):
        model.fit(table.iloc[train], labels.iloc[train], covariates=ages)
        expected.append(metric(labels.iloc[test], model.predict(table.iloc[test], ages)))
    with config_context(enable_metadata_routing=True):
        found = cross_val_score(model, table, labels, cv=folds, params={"covariates": ages})
        search = GridSearchCV(model, {"n_features": [5]}, cv=folds)
        search.fit(table, labels, covariates=ages)
    assert found == pytest.approx(expected)
    assert search.best_score_ == pytest.approx(np.mean(expected))
    with pytest.raises(InputError, match="enable_metadata_routing"):
        model.score(table, labels)


def test_score_reads_labels_as_fit_does():
    model, (table, labels) = fitted(), (each[NEW] for each in samples())
    right, weights = model.predict(table) == labels, np.arange(len(table))
    assert model.score(table, " " + labels.str.upper()[::-1]) == right.mean()
    blanked = labels.mask(weights < 100).to_numpy()
    expected = np.average(right[100:], weights=weights[100:])
    assert model.score(table, blanked, weights) == pytest.approx(expected)


def test_the_json_holds_no_samples_id_or_values():
    table, labels = (each[:40].copy() for each in samples())
    table["private"] = np.r_[table.iloc[0].sum() * 0.777, np.zeros(39)]
    subjects = [f"person-{i // 2}" for i in range(40)]
    model = estimator(n_features=151).fit(table, labels, groups=subjects)
    text = model.to_json()
    assert not [name for name in [*table.index, *subjects] if name in text]

    shares, plain = table.div(table.sum(axis=1), axis=0), json.loads(text)
    (own,) = (each for each in plain["features"] if each["id"] == "private")
    assert np.sqrt(own["low"] * own["high"]) != pytest.approx(shares["private"].max(), rel=0.02)
    for each in plain["reference"]["common"]:
        for name, mean in zip(plain["outcome"]["classes"], each["mean_share"], strict=True):
            values = shares[each["id"]][labels == name]
            assert (values > 0).sum() != 1 or mean != pytest.approx(values.mean(), rel=0.02)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda plain: plain.update(format=2), "format 2.*Upgrade"),
        (lambda plain: plain.pop("baseline"), "damaged"),
        (lambda plain: plain["features"][0].update(weights=[float("nan")]), "finite"),
        (lambda plain: plain["features"][0].update(weights=["1"]), "damaged"),
        (lambda plain: plain["features"][0].update(low=2.0), "low < high"),
        (lambda plain: plain["features"].append(plain["features"][0]), "listed twice"),
        (lambda plain: plain["outcome"]["classes"].append("third"), "3 finite"),
        (lambda plain: plain["abundance"].update(kind="cube"), "damaged"),
        (lambda plain: plain.update(threshold="high"), "damaged"),
        (lambda plain: plain["feature_names"].pop(), "a name for each"),
        (lambda plain: plain.update(usual_sums=[]), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(damage, message):
    plain = json.loads(fitted(n_features=8).to_json())
    damage(plain)
    with pytest.raises(InputError, match=message):
        SignatureClassifier.from_json(json.dumps(plain))


def test_other_text_is_refused():
    for text in ("", "[]", "{}", "model.json", fitted().to_json()[:-20]):
        with pytest.raises(InputError, match="not a signature model"):
            SignatureClassifier.from_json(text)
    with pytest.raises(InputError, match="needs SignatureClassifier"):
        SignatureRegressor.from_json(fitted().to_json())


def with_shallow_cases():
    table, labels = samples()
    kept = np.where(labels == "case", 0.2, 1)[:, None]
    thinned = np.random.default_rng(0).binomial(table.to_numpy(int), kept)
    model = estimator(n_features=8).fit(pd.DataFrame(thinned, *table.axes)[TRAIN], labels)
    assert model.model_.depth.limit > 0
    return model


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: fitted(kind) for kind in KINDS),
        *(lambda a=a: fitted(abundance=a, n_features=8) for a in ("log", "clr", "presence")),
        with_shallow_cases,
    ],
)
def test_a_sample_gets_one_result_however_it_is_given(make):
    model, table = make(), samples()[0][NEW][:20]
    batch = rows(model, table)
    alone = [table.iloc[[i], np.flatnonzero(table.iloc[i])] for i in range(len(table))]
    for found in (
        pd.concat(rows(model, each) for each in alone),
        rows(model, table.iloc[::-1, ::-1])[::-1],
        rows(model, 100 * table.div(table.sum(axis=1), axis=0)),
        rows(model, table.assign(unseen=0)),
    ):
        pd.testing.assert_frame_equal(found, batch, rtol=1e-9)


def test_training_ignores_the_order_of_samples_and_features():
    table, labels = samples()
    again = estimator(n_features=8).fit(table[TRAIN].iloc[::-1, ::-1], labels)
    np.testing.assert_allclose(*(numbers(m, table) for m in (again, fitted(n_features=8))), 1e-5)


def test_a_nested_table_and_its_species_are_predicted_alike():
    species = nested.abundances(0, 60, nested.lineages(64))
    whole = nested.with_sums(species)
    model = estimator(n_features=4).fit(whole[:40], np.arange(40) % 2)
    assert set(model.model_.feature_ids) <= set(species)
    np.testing.assert_allclose(numbers(model, whole[40:]), numbers(model, species[40:]))
    with pytest.raises(InputError, match=r"shares too little.*taxonomic rank"):
        model.predict(whole.filter(regex=r"g__[^|]*$"))


def test_absent_features_are_zero_and_coverage_says_so():
    model, table = fitted(n_features=8), samples()[0][NEW]
    ids = list(model.model_.feature_ids)
    found = rows(model, table.drop(columns=ids[0]))
    pd.testing.assert_frame_equal(found, rows(model, table.assign(**{ids[0]: 0})))
    plain = json.loads(model.to_json())["features"]
    sizes = np.array([abs(each["weights"][0]) * each["deviation"] for each in plain])
    np.testing.assert_allclose(found["coverage"], (table[ids[1:]] > 0) @ sizes[1:] / sizes.sum())


@pytest.mark.parametrize("size", [8, None])
@pytest.mark.parametrize("n_samples", [1, 50])
def test_other_ids_are_refused(size, n_samples):
    with pytest.raises(InputError, match=r"shares too little.* 0 of the model's"):
        fitted(n_features=size).predict(samples()[0][:n_samples].add_prefix("other "))


@pytest.mark.parametrize("n_samples", [1, 50])
@pytest.mark.parametrize("zeroed", [False, True])
def test_a_table_cut_down_to_the_panel_is_refused(n_samples, zeroed):
    model, table = fitted(n_features=8), samples()[0][NEW][:n_samples]
    cut = table[list(model.model_.feature_ids)]
    with pytest.raises(InputError, match=r"cut down.*Give the whole table"):
        model.predict(cut.reindex(columns=table.columns, fill_value=0) if zeroed else cut)


@pytest.mark.parametrize("zeroed", [False, True])
def test_evaluate_refuses_a_test_table_that_was_cut_down(zeroed):
    table, labels = samples()
    cut = table[NEW][list(fitted(n_features=8).model_.feature_ids)]
    cut = cut.reindex(columns=table.columns, fill_value=0) if zeroed else cut
    with pytest.raises(InputError, match=r"cut down.*Give the whole table"):
        evaluate(take_in(table[TRAIN], labels), test=take_in(cut, labels))


def test_evaluate_refuses_a_large_signature_too_but_not_a_prevalence_filter():
    table, labels = samples()
    train, plan = take_in(table[TRAIN], labels), Plan(["mim"], [3], ["lda"], folds=2)
    common = (table[NEW] > 0).mean().nlargest(110).index
    assert evaluate(train, plan, test=take_in(table[NEW][common], labels)).record.test.samples
    signature = table.columns[table[TRAIN].any()].drop(table.sum().nlargest(12).index)
    with pytest.raises(InputError, match=r"cut down: it lacks features that made up 5\d%"):
        evaluate(train, plan, test=take_in(table[NEW][signature], labels))


def test_unlike_samples_get_a_caution_and_empty_ones_no_prediction():
    model, table = fitted(), samples()[0][NEW].copy()
    assert (rows(model, table)["caution"] == "none").mean() > 0.97
    table["stranger"] = 0.0
    table.iloc[0, -1] = 100 * table.iloc[0].sum()
    table.iloc[1] += 1
    table.iloc[2] = 0
    found = rows(model, table)[:3]
    assert found["caution"][:2].tolist() == ["Another community", "Far more features"]
    assert found["prediction"].isna().tolist() == [False, False, True]


@cache
def with_covariates():
    table, labels = samples()
    rng = np.random.default_rng(0)
    age = rng.normal(50 + 8 * (labels == "case"), 8)
    sex = rng.choice(["female", "male"], len(age))
    covariates = pd.DataFrame({"age": age, "sex": sex}, table.index)
    return estimator().fit(table[TRAIN], labels, covariates=covariates), covariates


def test_covariates_add_to_the_prediction_and_are_matched_by_id():
    (model, covariates), (table, labels) = with_covariates(), samples()
    found = rows(model, table[NEW], covariates.iloc[::-1, ::-1].assign(other=1))
    pd.testing.assert_frame_equal(found[:1], rows(model, table[NEW][:1], covariates))
    both, alone = (
        roc_auc_score(labels[NEW] == "case", found[f"{name}:case"])
        for name in ("probability", "covariates_alone")
    )
    assert both > alone + 0.05 > 0.7


def test_a_covariate_beyond_its_training_range_counts_as_the_ranges_end():
    (model, covariates), table = with_covariates(), samples()[0][NEW]
    oldest = model.model_.encoder.codings[0].knots[-1]
    at_end, beyond = (rows(model, table, covariates.assign(age=x)) for x in (oldest, 12 * oldest))
    np.testing.assert_allclose(beyond["probability:case"], at_end["probability:case"])
    assert set(beyond["caution"]) - set(at_end["caution"]) == {"A covariate far out of range"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: None, "needs the covariate.*'age', 'sex'"),
        (lambda frame: frame[["age"]], "needs the covariate.*'sex'.*it has 'age'"),
        (lambda frame: frame.replace("male", "M"), "'sex' has 'M', which training did not see"),
        (lambda frame: frame.assign(age=frame["age"].shift()), "No value for 'age': 'S"),
        (lambda frame: frame.assign(age="old"), "age"),
    ],
)
def test_missing_covariates_and_unseen_categories_are_named(change, message):
    model, covariates = with_covariates()
    with pytest.raises(InputError, match=message):
        model.predict(samples()[0], change(covariates))


def test_a_new_sample_needs_no_cohort_and_a_cohorts_feature_gets_no_credit():
    table, labels = samples()
    rng = np.random.default_rng(0)
    cohorts = (rng.random(len(labels)) < np.where(labels == "case", 0.85, 0.15)).astype(int)
    table = table.assign(batch=cohorts * 50)
    plain = estimator(n_features=3).fit(table, labels)
    adjusted = estimator(n_features=3).fit(table, labels, cohorts=cohorts)
    assert "batch" in plain.model_.feature_ids
    assert "batch" not in adjusted.model_.feature_ids
    assert adjusted.score(table, labels) > 0.65


def test_ranks_are_predicted_in_the_outcomes_units():
    table, values = samples("number")
    values = np.exp(3 * values)
    model = SignatureRegressor(outcome="ranks").fit(table[TRAIN], values)
    predicted = pd.Series(model.predict(table[NEW]), table.index[NEW])
    assert predicted.corr(values[NEW], method="spearman") > 0.3
    assert predicted.median() == pytest.approx(values.median(), rel=0.7)
