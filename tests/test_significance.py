"""The F test and the rank test, against SciPy and by enumeration."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.numbers import Number
from q2_featsel.study.significance import f_test, rank_test

RNG = np.random.default_rng(0)
CODES, VALUES = np.arange(30) % 3, RNG.integers(8, size=(30, 2))


def test_the_f_test_of_indicators_is_an_analysis_of_variance():
    terms, targets = (x - x.mean(axis=0) for x in (CODES[:, None] == [1, 2], VALUES[:, :1]))
    expected = stats.f_oneway(*(VALUES[code == CODES, 0] for code in range(3))).pvalue
    assert f_test(terms, targets, 29) == pytest.approx(expected)


def test_the_rank_test_of_a_number_is_spearmans():
    expected = 29 * stats.spearmanr(VALUES).statistic ** 2
    assert rank_test(VALUES[:, :1], Number(VALUES[:, 1])).chi_squared == pytest.approx(expected)


def test_over_all_arrangements_within_strata_the_statistic_averages_its_freedom():
    strata, halves = np.arange(7) // 4, (permutations([0, 1, 2, 2]), permutations([0, 1, 2]))
    found = [
        rank_test(
            VALUES[:7], Classes(np.array(first + second), classes=tuple("abc")), strata
        ).chi_squared
        for first, second in product(*halves)
    ]
    assert np.mean(found, axis=0) == pytest.approx([2, 2])
