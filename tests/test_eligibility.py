"""A table without an eligible feature is refused with the advice that would help."""

import re

import numpy as np
import pytest

from q2_featsel import InputError, LassoSelector, NPFSSelector, SignatureClassifier

LABELS = np.arange(12) % 2
VALUES = np.random.default_rng(0).integers(500, 5000, (12, 18))
IN_TWO_SAMPLES = np.kron(np.eye(6), np.ones((2, 3))) * VALUES
IN_FOUR_SAMPLES = np.kron(np.eye(3), np.ones((4, 6))) * VALUES


def refusal(estimator, table):
    with pytest.raises(InputError, match="is eligible") as caught:
        estimator.fit(table, LABELS)
    return str(caught.value)


def settings_named(message):
    return re.findall(r"lower `(\w+)`", message)


@pytest.mark.parametrize("selector", [NPFSSelector, LassoSelector])
@pytest.mark.parametrize("min_prevalence", [0, 0.5])
def test_no_setting_is_blamed_for_features_that_are_too_rare_to_test(selector, min_prevalence):
    message = refusal(selector(min_prevalence=min_prevalence), IN_TWO_SAMPLES)
    assert "fewer than 3 samples, which this method needs: 18;" in message
    assert settings_named(message) == []


@pytest.mark.parametrize("estimator", [NPFSSelector, SignatureClassifier])
@pytest.mark.parametrize(
    ("settings", "at_fault"),
    [
        ({"min_prevalence": 0.5, "min_abundance": 1}, "min_prevalence"),
        ({"min_prevalence": 0.1, "min_abundance": 1e6}, "min_abundance"),
    ],
)
def test_lowering_the_setting_that_is_named_helps(estimator, settings, at_fault):
    assert settings_named(refusal(estimator(**settings), IN_FOUR_SAMPLES)) == [at_fault]
    estimator(**settings | {at_fault: 0}).fit(IN_FOUR_SAMPLES, LABELS)


@pytest.mark.parametrize("estimator", [NPFSSelector, SignatureClassifier])
def test_constant_features_are_counted_apart_from_absent_ones(estimator):
    message = refusal(estimator(abundance="presence"), VALUES * (np.arange(18) < 5))
    assert re.findall(r": (\d+);", message) == ["13", "5"]
    assert "The same in all samples" in message
    assert settings_named(message) == []
