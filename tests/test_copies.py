"""Samples that are in a table twice."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier

from q2_featsel import InputError, SignatureClassifier, take_in
from q2_featsel.study.copies import original_rows
from q2_featsel.study.tables import as_columns
from tests.designs import community, counts

RNG = np.random.default_rng(0)
TABLE, LABELS = counts(community(20, RNG), RNG), np.arange(22) % 2


@pytest.mark.parametrize("factor", [1, 100 / TABLE[3].sum(), 7])
def test_copies_are_refused_unless_they_share_a_group(factor):
    table, ids = np.vstack([TABLE, TABLE[[3, 8]] * factor]), [f"s{row:02}" for row in range(22)]
    for groups in (None, np.arange(22) // 2):
        with pytest.raises(InputError, match=r"2 sample.*'s20', 's21' repeat 's03', 's08'.*groups"):
            take_in(table, LABELS, sample_ids=ids, groups=groups)
    assert len(take_in(table, LABELS, groups=[*range(20), 3, 8]).rows) == 22


def test_copies_are_found_among_negative_values_and_empty_samples():
    logs = RNG.normal(size=(5, 30))
    table = np.vstack([logs - logs.mean(axis=1, keepdims=True), np.zeros((2, 30))])
    found = original_rows(as_columns(table[[0, 5, 1, 0, 6, 2, 1, 0]]))
    assert found.tolist() == [0, 1, 2, 0, 4, 5, 2, 0]


def test_a_sample_that_differs_by_one_read_is_no_copy():
    table = np.vstack([TABLE, TABLE[0] + (np.arange(200) == TABLE[0].argmax())])
    assert original_rows(as_columns(table)).tolist() == list(range(21))


@pytest.mark.parametrize(
    "table",
    [TABLE[:, :9] + 1, TABLE[:, :30] > 20, RNG.multinomial(5, np.ones(10) / 10, 20)],
    ids=["few", "presence", "tiny"],
)
def test_simple_samples_may_be_alike(table):
    assert len(take_in(table[np.arange(22) // 2], LABELS).rows) == 22


def test_chance_matches_among_many_samples_with_correlated_features_are_no_copies():
    table = np.repeat(np.random.default_rng(0).random((2000, 12)) < 0.3, 3, axis=1)
    assert len(np.unique(table, axis=0)) < 1500
    assert original_rows(as_columns(table)).tolist() == list(range(2000))


@pytest.mark.parametrize("kind", ["shallow", "presence", "dense"])
def test_copies_with_few_distinct_values_in_many_features_are_found(kind):
    rng = np.random.default_rng(0)
    table = {
        "shallow": rng.poisson(0.5, (40, 1000)),
        "presence": rng.random((40, 500)) < rng.beta(0.6, 1.9, 500),
        "dense": rng.integers(1, 5, (40, 200)),
    }[kind]
    assert original_rows(as_columns(np.vstack([table] * 3))).tolist() == [*range(40)] * 3


@pytest.mark.parametrize("huge", [0, 1e12])
def test_rescaled_copies_are_found_in_single_precision(huge):
    table = TABLE + huge * (np.arange(200) == 0)
    both = np.vstack([table, table / table.sum(axis=1, keepdims=True)]).astype(np.float32)
    assert original_rows(as_columns(both)).tolist() == [*range(20)] * 2


def test_bagging_works_without_replacement():
    bagging = BaggingClassifier(
        SignatureClassifier(n_features=3), 2, max_samples=0.8, bootstrap=False, random_state=0
    )
    labels = LABELS[:20]
    table = TABLE + 5000 * np.outer(labels, np.arange(200) < 3)
    assert bagging.fit(table, labels).score(table, labels) == 1
