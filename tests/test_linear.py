"""The lasso, its ensembles and ISIS, as selectors."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from q2_featsel import InputError, ISISSelector, LassoSelector, StabilitySelector, take_in
from q2_featsel.datasets import simulate, simulate_dense, simulate_hidden_marker
from q2_featsel.selectors.linear import path
from q2_featsel.selectors.linear.loss_functions import Logistic, Squared
from q2_featsel.selectors.linear.matrix import Matrix, WeightedMatrix
from q2_featsel.selectors.linear.screening import Screen

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(
    params=[LassoSelector(), StabilitySelector(n_bootstraps=20), ISISSelector()], ids=str
)
def selector(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [LassoSelector(folds=3), StabilitySelector(n_bootstraps=3), ISISSelector()]
)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [{}, {"n_classes": 3}, {"numeric": True}], ids=str)
@pytest.mark.parametrize("abundance", ["auto", "clr"])
def test_planted_markers_come_first(selector, kind, abundance):
    data = simulate(300, 200, n_markers=3, effect=0.6, **kind)
    selector.set_params(abundance=abundance).fit(data.table, data.labels)
    assert set(selector.selected_[:3]) == set(data.markers)
    assert selector.run_["tested"]
    assert selector.run_["curves"]["global_test"]["passed"]
    assert np.count_nonzero(selector.feature_importances_) == len(selector.selected_)
    json.dumps(selector.run_["curves"], allow_nan=False)


@pytest.mark.parametrize("n_cases", [50, 5])
def test_noise_selects_nothing(selector, n_cases):
    runs = 6 if isinstance(selector, StabilitySelector) else 40
    tables = [simulate(100, 150, seed=seed).table for seed in range(runs)]
    found = [len(selector.fit(table, np.arange(100) < n_cases).selected_) for table in tables]
    assert np.count_nonzero(found) <= 1 + runs // 10


def test_a_tie_fails_the_global_test():
    """Each split of four samples in two has a feature that matches it perfectly."""
    table = np.array([[2, 2, 2], [2, 1, 1], [1, 2, 1], [1, 1, 2]])
    selector = LassoSelector(abundance="raw").fit(table, [0, 0, 1, 1])
    assert not selector.record_.curves.global_test.passed
    assert not len(selector.selected_)
    assert not selector.coef_.any()


@pytest.mark.parametrize("n_features", [None, 8])
def test_threads_and_order_do_not_matter(selector, n_features):
    data = simulate(120, 150, n_markers=4, effect=0.5)
    frame = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    labels = pd.Series(data.labels, frame.index)
    shuffled = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    selector.set_params(n_features=n_features)
    first, second = clone(selector).fit(frame, labels), selector.set_params(n_jobs=2)
    second.fit(shuffled, labels)
    assert len(first.selected_)
    assert frame.columns[first.selected_].tolist() == shuffled.columns[second.selected_].tolist()
    assert first.selected_scores_.tolist() == second.selected_scores_.tolist()
    assert first.run_["curves"] == second.run_["curves"]


@pytest.mark.parametrize(("n", "p", "n_cases"), [(20, 200, 10), (100, 60, 5), (100, 6, 50)])
@pytest.mark.parametrize("n_features", [None, 4])
def test_separation_with_copies_and_constants(selector, n, p, n_cases, n_features):
    table, y = np.random.default_rng(0).normal(size=(n, p)), np.arange(n) < n_cases
    table[:, 0] += 20 * y
    table[:, 1], table[:, 2], table[:, 3] = table[:, 4], 7, 0
    selector.set_params(abundance="raw", n_features=n_features).fit(table, y)
    assert selector.selected_[0] == 0
    assert not {2, 3} & set(selector.selected_)
    assert np.isfinite(selector.selected_scores_).all()
    assert n_features in (None, len(selector.selected_))


def test_a_lasso_keeps_one_of_two_copies_and_an_elastic_net_both():
    y = np.arange(100) % 2
    table, copies = np.random.default_rng(0).normal(size=(100, 61)), [7, 60]
    table[:, copies] = (table[:, 7] + 2 * y)[:, None]
    for one in LassoSelector(abundance="raw"), ISISSelector(abundance="raw"):
        assert np.isin(copies, one.fit(table, y).selected_).sum() == 1
    net = LassoSelector(0.5, abundance="raw").fit(table, y)
    assert net.coef_[60] == pytest.approx(net.coef_[copies[0]], rel=1e-3) != 0
    ensemble = StabilitySelector(n_features=2, picks=1, n_bootstraps=40, abundance="raw")
    shares = ensemble.fit(table, y).feature_importances_[copies]
    assert shares.sum() == pytest.approx(1)
    assert shares.min() > 0.25


@pytest.mark.parametrize(("n_features", "expected"), [(1, 1), (12, 12), (45, 45), (80, 50)])
def test_n_features_is_exact_even_beyond_the_samples(selector, n_features, expected):
    data = simulate_dense(20, 50, n_markers=2)
    selector.set_params(n_features=n_features).fit(data.table, data.labels)
    assert len(set(selector.selected_)) == expected == np.count_nonzero(selector.get_support())
    assert not selector.run_["tested"]
    assert any("were asked for" in note for note in selector.run_["notes"]) == (n_features > 50)


def test_units_do_not_matter(selector):
    data = simulate_dense(80, 40, n_markers=2, numeric=True)
    table = np.log(data.table)
    selector.set_params(abundance="raw")
    plain = clone(selector).fit(table, data.labels).selected_
    units = 10.0 ** np.linspace(-40, 40, 40)
    selector.fit((table + 1e6) * units, data.labels * 1e-9 + 1e-6)
    assert len(plain)
    assert selector.selected_.tolist() == plain.tolist()


def test_a_covariate_explains_its_own_markers_away(selector):
    rng = np.random.default_rng(0)
    site = np.arange(300) % 2
    y = rng.random(300) < 0.2 + 0.6 * site
    table = rng.normal(size=(300, 50))
    table[:, 0] += 4 * site
    table[:, 1] += y
    selector.set_params(abundance="raw", n_features=1)
    assert selector.fit(table, y).selected_.tolist() == [0]
    assert selector.fit(table, y, covariates=site).selected_.tolist() == [1]
    selector.set_params(n_features=None)
    assert selector.fit(table, y, covariates=site).selected_[0] == 1
    assert not len(selector.fit(np.delete(table, 1, axis=1), y, covariates=site).selected_)


def test_a_fit_that_did_not_converge_says_so(selector, monkeypatch):
    monkeypatch.setattr(path, "MAX_STEPS", 1)
    data = simulate(100, 60, n_markers=3, effect=0.6)
    with pytest.warns(ConvergenceWarning):
        selector.fit(data.table, data.labels)
    assert any("did not converge" in note for note in selector.run_["notes"])


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (LassoSelector(0), "l1_ratio"),
        (LassoSelector(strength=0), "strength"),
        (LassoSelector(strength=0.1, n_features=2), "only one"),
        (LassoSelector(folds=1), "folds"),
        (LassoSelector(rule="best"), "rule"),
        (StabilitySelector(loss="hinge"), "loss"),
        (StabilitySelector(loss="logistic"), "needs classes"),
        (ISISSelector(penalty="ridge"), "penalty"),
        (ISISSelector(tune="gcv"), "tune"),
        (ISISSelector(screen_size=0), "screen_size"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(selector, message):
    data = simulate(30, 20, numeric=True)
    with pytest.raises(InputError, match=message):
        selector.fit(data.table, data.labels)


def test_the_cross_validation_curve_is_scikit_learns():
    data = simulate_dense(90, 120, n_markers=3, block_size=5)
    table, y = np.log(data.table), np.where(data.labels == "case", 1, -1)
    lasso = LassoSelector(loss="squared", folds=5, abundance="raw").fit(table, data.labels)
    curve = lasso.run_["curves"]["cv"]
    best = int(np.argmin(curve["loss"]))
    for index in 3, best, -1:
        peer = make_pipeline(StandardScaler(), Lasso(curve["strength"][index], tol=1e-7))
        predicted = cross_val_predict(peer, table, y, cv=PredefinedSplit(lasso.folds_))
        assert curve["loss"][index] == pytest.approx(np.mean((y - predicted) ** 2), rel=5e-3)
    assert curve["chosen"] == curve["strength"][best]
    peer = make_pipeline(StandardScaler(), Lasso(curve["chosen"], tol=1e-9)).fit(table, y)
    assert table @ lasso.coef_ + lasso.intercept_ == pytest.approx(peer.predict(table), abs=1e-3)

    cautious = lasso.set_params(rule="1se").fit(table, data.labels).run_["curves"]["cv"]["chosen"]
    within = np.array(curve["loss"]) <= curve["loss"][best] + curve["loss_se"][best]
    assert cautious == max(np.array(curve["strength"])[within]) > curve["chosen"]


def test_coefficients_are_on_the_clr_scale_with_a_row_for_each_class():
    data = simulate(150, 60, n_markers=3, n_classes=3, effect=0.6)
    age = np.random.default_rng(0).normal(50, 10, 150)
    lasso = LassoSelector(strength=0.03, abundance="clr", depth_correction="none")
    lasso.fit(data.table, data.labels, covariates=age)
    values, offset = lasso.abundance_.transform(data.table)
    clr = values.toarray() - offset[:, None]
    terms = take_in(data.table, data.labels, covariates=age).design.covariates
    linear = clr @ lasso.coef_.T + lasso.intercept_ + terms @ lasso.covariate_coef_.T
    residuals = (data.labels[:, None] == lasso.run_["outcome"]["classes"]) - special.expit(linear)
    assert residuals.mean(axis=0) == pytest.approx(0, abs=1e-5)
    gradients = residuals.T @ StandardScaler().fit_transform(clr) / 150
    inside = lasso.coef_ != 0
    assert gradients[inside] == pytest.approx(0.03 * np.sign(lasso.coef_[inside]), rel=1e-3)


def test_a_smaller_lasso_ranking_is_a_prefix():
    data = simulate(100, 300, n_markers=5)
    short, long = (LassoSelector(n_features=k).fit(data.table, data.labels) for k in (7, 40))
    assert short.selected_.tolist() == long.selected_[:7].tolist()


def test_rare_features_do_not_crowd_out_markers_of_a_rare_class():
    data = simulate(760, 1000, n_markers=10, seed=1)
    cases = np.flatnonzero(data.labels == "case")[:40]
    rows = np.concatenate([np.flatnonzero(data.labels == "control"), cases])
    selected = StabilitySelector().fit(data.table[rows], data.labels[rows]).selected_
    assert np.isin(selected, data.markers).sum() >= max(5, len(selected) - 1)


def test_iterating_finds_the_marker_that_screening_misses():
    found = np.zeros(2)
    for seed in range(20):
        data = simulate_hidden_marker(50, 1000, 0.5, seed)
        for index, iterative in enumerate([False, True]):
            isis = ISISSelector(iterative, n_features=20, abundance="raw")
            found[index] += {0, 1, 2, 3} <= set(isis.fit(data.table, data.labels).selected_)
    assert found[0] == 0
    assert found[1] >= 18


@pytest.mark.parametrize("penalty", ["scad", "mcp", "lasso"])
@pytest.mark.parametrize("tune", ["ebic", "bic", "aic", "cv"])
def test_a_stand_in_enters_and_leaves_again(penalty, tune):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 100))
    y = table[:, :3].sum(axis=1) + 0.05 * rng.normal(size=200)
    table[:, 3] = table[:, :3].sum(axis=1) + rng.normal(size=200)
    isis = ISISSelector(penalty=penalty, tune=tune, screen_size=4, abundance="raw").fit(table, y)
    rounds = isis.run_["curves"]["rounds"]
    assert rounds[0]["entered"][0] == 3
    assert {0, 1, 2} <= set(isis.selected_[:3])
    if penalty != "lasso" and tune == "ebic":
        assert 3 in rounds[-1]["left"]
        assert len(isis.selected_) == 3


@pytest.mark.parametrize("iterative", [True, False])
def test_one_search_serves_every_smaller_size(iterative):
    data = simulate(60, 300, n_markers=5)
    largest = ISISSelector(iterative, n_features=70).fit(data.table, data.labels)
    for size in 1, 10, 23, 58, 65:
        alone = ISISSelector(iterative, n_features=size).fit(data.table, data.labels)
        assert largest.signature(size).tolist() == alone.selected_.tolist()
    with pytest.raises(InputError, match="size"):
        largest.signature(71)


@pytest.mark.parametrize("logistic", [False, True])
def test_conditional_screening_matches_a_fit_for_each_candidate(logistic):
    data = simulate_dense(150, 40, n_markers=6, numeric=not logistic)
    table = StandardScaler().fit_transform(np.log(data.table))
    y = data.labels == "case" if logistic else data.labels
    given = data.markers[:2]

    def loss(feature):
        columns = table[:, [*given, feature]]
        if not logistic:
            return -LinearRegression().fit(columns, y).score(columns, y)
        unpenalised = LogisticRegression(tol=1e-9).fit(columns, y, np.full(len(y), 1e9))
        chances = unpenalised.predict_proba(columns)
        return -np.log(chances[np.arange(150), y.astype(int)]).sum()

    model = path.Model(Logistic() if logistic else Squared())
    screen = Screen(WeightedMatrix(Matrix(sparse.csc_array(table))), y[None], model)
    found = screen.best_additions(screen.unpenalised(given), 8)
    assert found.tolist() == sorted(set(range(40)) - set(given), key=loss)[:8]
