"""The one form of a table, against plain dense indexing."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.study.tables import as_columns, constant_features, take

quick = settings(max_examples=40, deadline=None, derandomize=True)
heights = st.sampled_from([1, 2, 65, 4000])


def assert_is(table, dense):
    expected = sparse.csc_array(dense)
    assert table.shape == expected.shape
    for part in ("indptr", "indices", "data"):
        assert getattr(table, part).tolist() == getattr(expected, part).tolist()


@quick
@given(seed=st.integers(0, 10_000), height=heights, index_type=st.sampled_from(["i4", "i8"]))
def test_unsorted_repeated_and_zero_entries_are_put_right(seed, height, index_type):
    rng = np.random.default_rng(seed)
    indptr = np.cumsum([0, *rng.choice([0, 1, 2, 300], 6)]).astype(index_type)
    rows = rng.integers(height, size=indptr[-1]).astype(index_type)
    messy = sparse.csc_array((rng.integers(-2, 3, len(rows)), rows, indptr), (height, 6))
    before = messy.copy()
    assert_is(as_columns(messy), before.toarray())
    assert messy.indices.tolist() == before.indices.tolist()


@quick
@given(seed=st.integers(0, 10_000), height=heights, in_order=st.booleans(), repeats=st.booleans())
def test_any_rows_and_columns_can_be_taken(seed, height, in_order, repeats):
    rng = np.random.default_rng(seed)
    dense = rng.poisson([0, 0.001, 0.1, 9], (height, 4))
    rows, columns = rng.choice(height, rng.integers(height + 1), repeats), rng.integers(-4, 4, 5)
    rows = np.sort(rows) if in_order else rows
    assert_is(take(as_columns(dense), rows, columns), dense[rows][:, columns])


def test_a_table_of_many_blocks_is_taken_whole():
    rng = np.random.default_rng(0)
    dense, rows, columns = rng.poisson(2, (500, 3000)), rng.permutation(500), rng.permutation(3000)
    taken = take(as_columns(dense), rows, columns)
    assert np.array_equal(taken.toarray(), dense[rows][:, columns])


def test_constant_features_are_empty_or_the_same_in_every_sample():
    dense = np.array([[0, 0.3, 2, 0, 5, 0], [0, 0.1 + 0.2, 2.001, 1, 5, 0]])
    assert np.flatnonzero(constant_features(as_columns(dense))).tolist() == [0, 1, 4, 5]


def test_logarithms_are_the_same_in_blocks():
    counts = np.random.default_rng(0).poisson(2, (500, 800))
    table = as_columns(counts)
    abundance = Abundance.fit(table, "log")
    expected = np.log1p(counts / counts.sum(axis=1, keepdims=True) / abundance.pseudocount)
    assert np.allclose(abundance.transform(table)[0].toarray(), expected, rtol=1e-13, atol=0)
