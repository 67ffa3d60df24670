import numpy as np
import pytest
from scipy import sparse, stats

from q2_featsel.preprocessing.size_factors import SizeFactors

IDS = np.array([f"f{index:02}" for index in range(60)], dtype=object)


def community(seed):
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 1.5, len(IDS)) + rng.normal(0, 0.5, (80, len(IDS)))
    return np.exp(logs) * (rng.random(logs.shape) < 0.7), rng


@pytest.mark.parametrize("seed", range(3))
def test_a_bloom_moves_the_total_but_not_the_factor(seed):
    values, rng = community(seed)
    scales = rng.lognormal(0, 1, 80)
    values[:40, 0] += 3 * values[:40].sum(axis=1)
    table = sparse.csc_array(values * scales[:, None])
    errors = np.log(SizeFactors.fit(table, IDS).factors(table, IDS) / scales)
    assert abs(errors[:40].mean() - errors[40:].mean()) < 0.1
    assert errors.std() < 0.15


def test_a_new_sample_is_scaled_alone_and_by_id():
    values, rng = community(0)
    fitted = SizeFactors.fit(sparse.csc_array(values), IDS)
    columns = rng.permutation(len(IDS))[:47]
    sample = values[3, columns]
    ratios = np.sort((np.log(sample + 1e-300) - np.array(fitted.typical)[columns])[sample > 0])
    expected = stats.trim_mean(ratios, ((len(ratios) + 1) // 4 + 0.01) / len(ratios))
    scaled = fitted.transform(sparse.csc_array(7 * sample[None]), IDS[columns])
    assert scaled.toarray()[0] == pytest.approx(sample / np.exp(expected))


def test_the_total_stands_in_where_few_features_are_common():
    values, _ = community(1)
    table = sparse.csc_array(values[:, :5])
    assert SizeFactors.fit(table, IDS[:5]).factors(table, IDS[:5]) == pytest.approx(table.sum(1))

    values[0] = 0
    values[0, 7] = 2
    table, positions = sparse.csc_array(values), np.arange(len(IDS))
    factors = SizeFactors.fit(table, positions).factors(table, positions)
    assert factors[0] == pytest.approx(2)
    assert factors == pytest.approx(SizeFactors.fit(table, IDS).factors(table, IDS))
