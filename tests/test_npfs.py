import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from q2_featsel import InputError, MutualInfoSelector, NPFSSelector, limits
from q2_featsel.datasets import simulate
from q2_featsel.runtime import random_stream
from tests import oracle
from tests.shared_data import load

both_kinds = pytest.mark.parametrize("criterion", ["two-part", "mim"])


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([MutualInfoSelector(), NPFSSelector(n_bootstraps=20)])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_fdr_1_is_the_published_rule():
    rng = np.random.default_rng(0)
    n, p, k, bootstraps = 150, 30, 4, 40
    y = np.arange(n) % 2
    table = rng.integers(0, 5, (n, p)) + y[:, None] * (rng.random((n, p)) < np.linspace(0, 0.5, p))
    counts = np.zeros(p)
    for index in range(bootstraps):
        rows = random_stream(0, "bootstrap", index).integers(n, size=n)
        scores = [oracle.score("mim", column[rows], y[rows], []) for column in table.T]
        counts[np.argsort(scores)[-k:]] += 1

    for alpha, bias in [(0.01, 0), (0.2, 0), (0.01, 0.2)]:
        selector = NPFSSelector(
            "mim", binning="none", picks=k, n_bootstraps=bootstraps, fdr=1, alpha=alpha, bias=bias
        ).fit(table, y)
        expected = counts > stats.binom.ppf(1 - alpha, bootstraps, k / p + bias)
        assert expected.any()
        assert selector.feature_importances_ == pytest.approx(expected * counts / bootstraps)


@pytest.mark.parametrize(
    ("n_samples", "criterion"),
    [(10, "two-part"), (80, "two-part"), (10, "mim"), (80, "mim"), (40, "jmi")],
)
def test_noise_is_rarely_a_discovery(n_samples, criterion):
    found = 0
    for seed in range(30):
        data = simulate(n_samples, 100, seed=seed, density=0.3)
        selector = NPFSSelector(criterion, n_bootstraps=20, random_state=seed)
        found += len(selector.fit(data.table, data.labels).selected_) > 0
    assert found <= 4


@pytest.mark.parametrize(
    ("n_markers", "criterion"),
    [(5, "two-part"), (100, "two-part"), (5, "mim"), (30, "mim"), (100, "mim"), (30, "jmi")],
)
def test_the_number_kept_follows_the_number_planted(n_markers, criterion):
    data = simulate(200, 1000, n_markers, seed=3)
    found = NPFSSelector(criterion, n_bootstraps=40).fit(data.table, data.labels).selected_
    hits = np.isin(found, data.markers)
    assert hits.sum() >= 0.75 * n_markers
    assert hits.mean() >= 0.8


@both_kinds
@pytest.mark.parametrize("kind", [{"n_classes": 3}, {"numeric": True}])
def test_several_classes_and_numbers(kind, criterion):
    data = simulate(300, 200, 4, effect=0.5, **kind)
    found = NPFSSelector(criterion, n_bootstraps=40).fit(data.table, data.labels).selected_
    assert set(found[:3]) <= set(data.markers)


@both_kinds
def test_a_table_of_a_few_phyla_can_have_markers(criterion):
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    table = rng.normal(size=(100, 6)) + 2 * y[:, None] * (np.arange(6) < 4)
    assert set(NPFSSelector(criterion, abundance="raw").fit(table, y).selected_) == {0, 1, 2, 3}


def test_reaching_the_limit_of_picks_is_reported(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ADAPTIVE_PICKS", 30)
    data = simulate(200, 1000, 100)
    selector = NPFSSelector("mim", n_bootstraps=30).fit(data.table, data.labels)
    assert "limit of 30 picks" in selector.run_["notes"][0]


@both_kinds
def test_n_features_gives_a_ranking_even_of_noise(criterion):
    data = simulate(50, 200)
    selector = NPFSSelector(criterion, n_features=25).fit(data.table, data.labels)
    assert len(selector.selected_) == 25
    assert not selector.run_["tested"]
    assert (np.diff(selector.selected_scores_) <= 0).all()


@pytest.mark.parametrize(
    "selector", [NPFSSelector(), NPFSSelector("jmi", n_bootstraps=20), MutualInfoSelector()]
)
def test_neither_threads_nor_order_change_the_result(selector):
    data = simulate(40, 150, 5, effect=0.6)
    frame = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    labels = pd.Series(data.labels, frame.index)
    frame[labels == "case"] *= 3
    shuffled = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)

    def importances(table, n_jobs):
        selector.set_params(n_jobs=n_jobs).fit(table, labels)
        assert selector.run_["adjusted"]["depth"]["corrected"]
        return pd.Series(selector.feature_importances_, table.columns).sort_index()

    assert importances(frame, 1).any()
    assert importances(frame, 1).equals(importances(shuffled, -1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "JMI2"}, "Choose one of: two-part, mim"),
        ({"bins": 1000}, "from 2 to 256"),
        ({"n_bootstraps": 10**6}, "from 1 to 10,000"),
        ({"n_features": 0}, "at least 1"),
        ({"fdr": 1, "picks": 500}, "Lower `picks`"),
        ({"min_abundance": 1e12}, "lower `min_abundance`"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    data = simulate(20, 30)
    with pytest.raises(InputError, match=message):
        NPFSSelector(**settings).fit(data.table, data.labels)


def test_finds_the_known_markers_of_real_studies():
    crc, t2d = load("crc-5cohorts"), load("t2d-qin2012")
    assert len(NPFSSelector().fit(t2d.table, t2d.metadata["t2d"]).selected_) >= 10
    for covariates in (None, crc.metadata[["study"]]):
        selector = NPFSSelector().fit(crc.table, crc.metadata["condition"], covariates=covariates)
        found = " ".join(crc.feature_ids[selector.selected_])
        for marker in ("nucleatum", "stomatis", "morbillorum", "Parvimonas"):
            assert marker in found


@both_kinds
@pytest.mark.parametrize(("n_markers", "n_features"), [(2, 2), (4, 4), (30, 40)])
def test_equally_strong_markers_do_not_cancel_out(n_markers, n_features, criterion):
    y = np.arange(60) % 2
    table = np.random.default_rng(0).random((60, n_features))
    table[:, :n_markers] += 2 * y[:, None]
    selected = NPFSSelector(criterion, abundance="raw").fit(table, y).selected_
    assert set(selected[:n_markers]) == set(range(n_markers))
    assert len(selected) <= n_markers / 0.9


def test_a_series_is_matched_by_its_ids_even_when_they_are_numbers():
    data = simulate(100, 50, 3, effect=0.5)
    frame = pd.DataFrame(data.table.toarray(), index=np.arange(1001, 1101))
    labels = pd.Series(data.labels, frame.index.astype(str)).sample(frac=1, random_state=0)
    assert set(MutualInfoSelector(n_features=3).fit(frame, labels).selected_) == set(data.markers)
    with pytest.raises(InputError, match=r"missing from the metadata .*'1001'"):
        MutualInfoSelector().fit(frame, labels.drop("1001"))
