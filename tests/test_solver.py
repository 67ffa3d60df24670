"""The path solver against scikit-learn, glmnet and the conditions for an optimum."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, special
from sklearn.linear_model import ElasticNet, lars_path

from benchmarks.peers import RSCRIPT
from q2_featsel import LassoSelector
from q2_featsel.selectors.linear.advance import advance, start
from q2_featsel.selectors.linear.loss_functions import Logistic, Squared
from q2_featsel.selectors.linear.matrix import Matrix, WeightedMatrix
from q2_featsel.selectors.linear.path import TIGHT, Model, segments_of
from q2_featsel.selectors.linear.scores import basis, precisions, score_tests
from tests.programs import absent


def make(n, p, density, seed=0):
    """Correlated, skewed columns; a number and two classes that follow the first four."""
    rng = np.random.default_rng(seed)
    table = np.exp(0.6 * rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1)))
    table *= rng.random((n, p)) < density
    table[:3] += rng.random((3, p))
    number = standardised(table)[:, :4] @ [2, -2, 1, -1] + rng.normal(size=n)
    return table, number, (number > np.median(number)).astype(int)


def standardised(table, weights=None):
    centred = table - np.average(table, axis=0, weights=weights)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return centred / np.where(deviations > 1e-9, deviations, np.inf)


def objective(table, y, coefficients, intercept, strength, l1_ratio, logistic):
    prediction, beta = table @ coefficients + intercept, coefficients * table.std(axis=0)
    loss = np.logaddexp(0, prediction) - y * prediction if logistic else (y - prediction) ** 2 / 2
    return loss.mean() + strength * (l1_ratio * abs(beta).sum() + (1 - l1_ratio) * beta @ beta / 2)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize(("n", "p", "density"), [(60, 600, 1), (80, 500, 0.1), (200, 30, 0.2)])
def test_squared_objective_is_scikit_learns(n, p, density, l1_ratio):
    table, y, _ = make(n, p, density)
    for strength in 0.5, 0.05:
        ours = LassoSelector(l1_ratio, strength=strength, abundance="raw").fit(table, y)
        peer = ElasticNet(alpha=strength, l1_ratio=l1_ratio, tol=1e-8, max_iter=100_000)
        peer.fit(standardised(table), y)
        slopes = peer.coef_ / table.std(axis=0)
        fits = (ours.coef_, ours.intercept_), (slopes, y.mean() - table.mean(axis=0) @ slopes)
        found, best = (objective(table, y, *fit, strength, l1_ratio, False) for fit in fits)
        assert found == pytest.approx(best, rel=1e-6)
        assert set(ours.selected_) == set(np.flatnonzero(ours.coef_))


GLMNET = """
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 3)
data <- as.matrix(read.table(file("stdin")))
for (alpha in c(1, 0.5)) {
  fit <- glmnet::glmnet(data[, -1], data[, 1], "binomial", alpha = alpha,
                        lambda = c(0.1, 0.03, 0.01), thresh = 1e-13)
  cat(sprintf("%.17g", as.matrix(coef(fit))), "")
}
"""


@pytest.mark.parametrize("density", [1, 0.1])
def test_logistic_objective_is_glmnets(density, tmp_path):
    rscript = shutil.which(RSCRIPT) or shutil.which("Rscript")
    if not rscript:
        absent("R is not installed; `make peers` brings it")
    table, _, y = make(100, 400, density)
    (tmp_path / "fit.R").write_text(GLMNET)
    text = "\n".join(" ".join(map(str, row)) for row in np.column_stack([y, table]).tolist())
    done = subprocess.run(
        [rscript, "--vanilla", tmp_path / "fit.R"],
        input=text,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 3:
        absent("glmnet is not installed; `make peers` brings it")
    peers = np.array(done.stdout.split(), float).reshape(2, 3, -1)
    for l1_ratio, row in zip([1, 0.5], peers, strict=True):
        for strength, peer in zip([0.1, 0.03, 0.01], row, strict=True):
            ours = LassoSelector(l1_ratio, strength=strength, abundance="raw")
            ours.fit(sparse.csr_array(table), y)
            fits = (ours.coef_, ours.intercept_), (peer[1:], peer[0])
            found, best = (objective(table, y, *fit, strength, l1_ratio, True) for fit in fits)
            assert found == pytest.approx(best, rel=1e-6)


SLOPES = {
    "lasso": np.full_like,
    "scad": lambda size, level: np.minimum(level, np.maximum(3.7 * level - size, 0) / 2.7),
    "mcp": lambda size, level: np.maximum(level - size / 3, 0),
}


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(20, 400), (50, 12), (70, 90)]),
    density=st.sampled_from([0.08, 0.2, 1]),
    model=st.builds(
        Model,
        loss=st.sampled_from([Squared(), Logistic()]),
        l1_ratio=st.sampled_from([1, 0.4]),
        penalty=st.sampled_from(list(SLOPES)),
        ridge=st.just(1e-3),
    ),
    n_covariates=st.integers(0, 2),
    shifted=st.booleans(),
)
def test_solutions_are_stationary(seed, shape, density, model, n_covariates, shifted):
    """For every loss and penalty, with weights, free columns, and an offset as clr has."""
    rng = np.random.default_rng(seed)
    table, number, classes = make(*shape, density, seed)
    table[:, -1] = table[:, 0]
    logistic = isinstance(model.loss, Logistic)
    y, n = classes if logistic else number, len(table)
    offset = rng.normal(size=n) / 4 + 1 if shifted else np.zeros(n)
    covariates, weights = rng.normal(size=(n, n_covariates)), rng.poisson(2, n)
    matrix = Matrix(sparse.csc_array(table), offset, covariates)
    path = start(WeightedMatrix(matrix, weights), y[None], model)
    for lambdas in segments_of(path.lambdas[0] * np.geomspace(1, 0.05, 15)):
        advance(path, lambdas, TIGHT)
    assert path.converged

    columns = np.hstack([covariates, table - offset[:, None]])
    beta = np.zeros(columns.shape[1])
    beta[path.working.columns[:-1]] = path.beta[:-1]
    scaled = standardised(columns, weights)
    prediction = scaled @ beta + np.average(path.predictions[0, :n], weights=weights)
    residual = (y - (special.expit(prediction) if logistic else prediction)) * weights
    gradient = scaled.T @ residual / weights.sum()
    level = path.lambdas[0] * model.l1_ratio
    slack = 1e-3 * level + 1e-6
    assert abs(residual.sum() / weights.sum()) < slack
    assert (abs(gradient[:n_covariates]) < slack).all()
    beta, gradient = beta[n_covariates:], gradient[n_covariates:]
    gradient -= (path.lambdas[0] - level + model.ridge) * beta
    slopes = SLOPES[model.penalty](abs(beta), level)
    assert (abs(gradient - np.sign(beta) * slopes)[beta != 0] < slack).all()
    assert (abs(gradient[beta == 0]) < level + slack).all()


@pytest.mark.parametrize("density", [1, 0.1])
def test_features_enter_in_the_order_of_least_angle_regression(density):
    table, y, _ = make(100, 700, density)
    lambdas, _, coefficients = lars_path(standardised(table), y - y.mean(), method="lasso")
    first_step = np.where(coefficients.any(axis=1), (coefficients != 0).argmax(axis=1), 10**6)
    exact = np.argsort(first_step)[:25]
    ours = LassoSelector(n_features=25, abundance="raw").fit(table, y)
    assert ours.selected_[:10].tolist() == exact[:10].tolist()
    assert ours.selected_scores_ == pytest.approx(lambdas[first_step[exact] - 1], rel=0.01)
    assert len(set(ours.selected_) & set(exact)) >= 24


def test_a_feature_outside_the_working_set_is_not_overlooked():
    """The second column is uncorrelated with y, and one long stride needs it at once."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 2000))
    y = rng.normal(size=200)
    table[:, 1] -= np.polyval(np.polyfit(y, table[:, 1], 1), y)
    table[:, 0] = y + table[:, 1]
    path = start(WeightedMatrix(Matrix(sparse.csc_array(table))), y[None], Model(Squared()))
    assert 1 not in path.working.columns
    advance(path, np.array([0.02]), TIGHT)
    assert path.features.tolist() == [0, 1]


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("work_per_call", [2e8, 3e4])
def test_paths_in_a_batch_are_those_solved_alone(logistic, work_per_call, monkeypatch):
    """Forty need two blocks of products; some rest, and in a long stride some overlook columns."""
    monkeypatch.setattr("q2_featsel.selectors.linear.path.WORK_PER_CALL", work_per_call)
    rng = np.random.default_rng(0)
    table, number, classes = make(60, 900, 0.3)
    y = classes if logistic else number
    targets = np.array([y, np.ones(60), *(rng.permutation(y) for _ in range(38))])
    weighted = WeightedMatrix(Matrix(sparse.csc_array(table), None, rng.normal(size=(60, 1))))
    model, features = Model(Logistic() if logistic else Squared()), np.arange(900)
    batch, moving = start(weighted, targets, model), np.arange(40) % 3 != 1
    lambdas = batch.lambdas[moving].min() * np.array([0.9, 0.1])
    before = batch.working.pairs
    assert len(np.setdiff1d(advance(batch, lambdas, TIGHT, moving).working.pairs, before))
    assert not batch.coefficients(features)[~moving].any()
    for index in np.flatnonzero(moving):
        alone = start(weighted, targets[[index]], model)
        advance(alone, lambdas, TIGHT)
        assert batch.losses[index] == pytest.approx(alone.losses[0], rel=1e-4)
        found, expected = batch.coefficients(features)[index], alone.coefficients(features)[0]
        assert found == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("l1_ratio", "n_entered"), [(1, 1), (0.5, 3000)])
def test_thousands_of_copies_join_the_working_set_only_to_enter(l1_ratio, n_entered):
    y = (np.arange(40) < 4).astype(float)
    table = np.hstack([np.random.default_rng(0).random((40, 20)), np.tile(y[:, None], 3000)])
    paths = start(
        WeightedMatrix(Matrix(sparse.csc_array(table))), y[None], Model(Squared(), l1_ratio)
    )
    assert len(paths.working.pairs) < 1000
    advance(paths, paths.lambdas * 0.8, TIGHT)
    assert len(paths.features) == n_entered
    assert paths.features.min() >= 20


def test_the_logistic_loss_is_exact_up_to_separation():
    table = np.linspace(-1, 1, 200)[:, None] ** 3
    y = (table[:, 0] > 0).astype(float)
    paths = start(WeightedMatrix(Matrix(sparse.csc_array(table))), y[None], Model(Logistic()))
    segment = advance(paths, paths.lambdas[0] * np.geomspace(0.9, 1e-3, 5), TIGHT)
    predictions = segment.predictions[:, 0, :200]
    assert abs(predictions).max() > 50
    exact = (np.logaddexp(0, predictions) - y * predictions).mean(axis=1)
    assert segment.losses[:, 0] == pytest.approx(exact, rel=1e-12)


def test_pausing_for_ctrl_c_loses_nothing(monkeypatch):
    table, _, y = make(60, 100, 1)
    whole = LassoSelector(strength=0.02, abundance="raw").fit(table, y)
    monkeypatch.setattr("q2_featsel.selectors.linear.path.WORK_PER_CALL", 3e3)
    paused = LassoSelector(strength=0.02, abundance="raw").fit(table, y)
    assert not paused.run_["notes"]
    assert paused.coef_ == pytest.approx(whole.coef_, abs=1e-3)


@pytest.mark.parametrize("n_vectors", [1, 5, 40])
@pytest.mark.parametrize("density", [0.1, 0.17, 1])
def test_products_match_the_dense_matrix(density, n_vectors):
    rng = np.random.default_rng(0)
    table, offset = make(90, 70, density)[0], rng.normal(size=90)
    matrix = Matrix(sparse.csc_array(table), offset)
    stored = (table - offset[:, None] - matrix.centres) / (table - offset[:, None]).std(axis=0)
    vectors = rng.normal(size=(n_vectors, 90))
    found = np.array(list(matrix.products(matrix.pad(vectors))))
    assert found == pytest.approx(vectors @ stored, abs=1e-4)
    assert matrix.dense(matrix.columns)[:, :90] == pytest.approx(stored.T, abs=1e-5)
    assert matrix.skewness == pytest.approx((standardised(stored) ** 3).mean(axis=0))


def marginal_scores(matrix, y):
    weights = matrix.pad(np.full(y.size, 1 / y.size))
    covariates = basis(matrix, matrix.columns[: matrix.n_free], weights)
    centred = matrix.pad(y - y.mean(axis=1, keepdims=True))
    residuals = centred - (centred * weights) @ covariates.T @ covariates
    precision = precisions(matrix, covariates, weights)
    return [score_tests(matrix, row, weights, precision, skewed=True) for row in residuals]


def test_marginal_scores_are_partial_correlations_for_a_symmetric_outcome():
    rng = np.random.default_rng(0)
    table, covariate = make(100, 30, 0.2)[0], np.repeat([[0.0], [1.0]], 50, axis=0)
    table[:, 0] += 3 * covariate[:, 0]
    y = np.concatenate([rng.permutation(50) % 2 + 4 * half for half in (0, 1)])
    [scores] = marginal_scores(Matrix(sparse.csc_array(table), None, covariate), y[None])
    both = np.column_stack([y, table]).reshape(2, 50, -1)
    partial = np.corrcoef((both - both.mean(axis=1, keepdims=True)).reshape(100, -1).T)[0, 1:]
    assert scores == pytest.approx(100 * partial**2, rel=1e-3, abs=1e-4)


def test_the_score_of_a_rare_feature_is_near_its_likelihood_ratio():
    y, feature = np.zeros(400), np.zeros((400, 1))
    y[:20] = feature[18:21] = 1
    cells = np.array([[2, 1], [18, 379]])
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / 400
    [[score]] = marginal_scores(Matrix(sparse.csc_array(feature)), y[None])
    assert ((cells - expected) ** 2 / expected).sum() > 20
    assert score == pytest.approx(2 * (cells * np.log(cells / expected)).sum(), rel=0.15)
