import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from q2_featsel import ForestSelector, InputError, LefseSelector
from q2_featsel.datasets import simulate
from q2_featsel.plugin_setup import plugin
from q2_featsel.selectors import lefse
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.significance import rank_test

QUICK = [ForestSelector(n_estimators=3), LefseSelector(n_bootstraps=2)]


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(QUICK)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", QUICK, ids=str)
@pytest.mark.parametrize("design", ["groups", "covariates"])
def test_a_design_is_refused(selector, design):
    data = simulate(40, 20)
    with pytest.raises(InputError, match="takes no groups, covariates or cohorts"):
        selector.fit(data.table, data.labels, **{design: np.arange(40) // 4})
    for action in ("random_forest", "lefse"):
        assert design not in plugin.actions[action].signature.parameters


@pytest.mark.parametrize("selector", [ForestSelector, LefseSelector])
def test_threads_and_order_change_nothing(selector):
    data = simulate(60, 50, 4)
    table = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    labels, few = pd.Series(data.labels, table.index), {"n_features": 8}
    few |= {"n_estimators": 20} if selector is ForestSelector else {}
    first = selector(**few).fit(table, labels).feature_importances_
    second = selector(**few, n_jobs=2).fit(table.iloc[::-1, ::-1], labels).feature_importances_
    assert np.count_nonzero(first) == 8
    np.testing.assert_array_equal(first, second[::-1])


@pytest.mark.parametrize("density", [0.15, 0.6])
def test_the_forest_agrees_with_scikit_learns(density):
    data = simulate(150, 40, 4, effect=0.5, density=density)
    shares = data.table.toarray() / data.table.sum(axis=1)[:, None]
    theirs = RandomForestClassifier(300, random_state=0).fit(shares, data.labels)
    ours = ForestSelector(40, n_estimators=300).fit(data.table, data.labels)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, 0.25, 0.01)
    assert set(ours.selected_[:4]) == set(data.markers)


def test_a_number_suits_the_forest_but_not_lefse():
    data = simulate(300, 30, 3, effect=0.6, numeric=True)
    forest = ForestSelector(3, n_estimators=100, min_samples_leaf=10).fit(data.table, data.labels)
    assert set(forest.selected_) == set(data.markers)
    with pytest.raises(InputError, match="LEfSe compares classes"):
        LefseSelector().fit(data.table, data.labels)


def test_kruskal_wallis_is_scipys():
    rng = np.random.default_rng(0)
    values, codes = rng.poisson(0.7, (50, 20)), rng.integers(3, size=50)
    expected = [stats.kruskal(*(v[codes == c] for c in range(3))).pvalue for v in values.T]
    outcome = Classes(codes, classes=tuple("abc"))
    assert rank_test(values, outcome).p_values == pytest.approx(expected)


@pytest.mark.parametrize("n_features", [5, 60])
def test_the_effect_size_uses_the_first_discriminant(n_features):
    rng = np.random.default_rng(0)
    codes, weights = np.arange(36) % 3, rng.integers(3, size=36)
    values = (rng.normal(size=(36, n_features)) + codes[:, None]) * rng.uniform(1, 9, n_features)
    x, y = np.repeat(values, weights, axis=0), np.repeat(codes, weights)
    model = LinearDiscriminantAnalysis().fit(x, y)
    axis = model.scalings_[:, 0] / np.linalg.norm(model.scalings_[:, 0])
    gap = model.means_[0] - model.means_[1]
    effects = lefse._pair_effects(values, codes, weights.astype(float))
    assert effects[0] == pytest.approx((abs(gap) + abs(gap @ axis * axis)) / 2, rel=1e-3)


def published_lefse(table, labels, folder):
    """The effect sizes that the authors' program reports, by column."""
    if not shutil.which("lefse_run.py"):
        pytest.skip("the lefse program is not installed")
    frame = pd.DataFrame(table.toarray().T, columns=labels).rename(index="f{}".format)
    frame = pd.concat([pd.DataFrame([range(len(labels))], ["subject"], frame.columns), frame])
    frame.to_csv(folder / "table.tsv", sep="\t", index_label="class")
    for command in [
        "lefse_format_input.py table.tsv input -c 1 -u 2 -o 1000000",
        "lefse_run.py input result.tsv",
    ]:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    result = pd.read_csv(folder / "result.tsv", sep="\t", header=None, index_col=0)
    return result[3].dropna().rename(lambda name: int(name[1:]))


def test_lefse_agrees_with_the_published_program(tmp_path):
    data = simulate(90, 60, 9, effect=0.5, n_classes=3, density=0.3)
    theirs = published_lefse(data.table, data.labels, tmp_path)
    ours = LefseSelector(depth_correction="none").fit(data.table, data.labels)
    assert len(theirs) >= 8
    assert set(ours.selected_) == set(theirs.index)
    assert ours.selected_scores_ == pytest.approx(theirs[ours.selected_].to_numpy(), abs=0.25)
