"""Studies with too few arrangements of their labels for any permutation test to pass."""

import numpy as np
import pandas as pd
import pytest

from q2_featsel import ISISSelector, LassoSelector, NPFSSelector, StabilitySelector
from tests import designs


def study(design, size):
    """Seven of 20 features change 150-fold."""
    rng, extra = np.random.default_rng(0), {}
    labels = np.arange(2 * size) % 2
    if design == "pairs":
        extra = {"groups": np.arange(2 * size) // 2}
    elif design == "cages":
        extra = {"groups": np.repeat(np.arange(2 * size), 3)}
        labels = extra["groups"] % 2
    elif design == "a number":
        extra = {"groups": np.repeat(np.arange(size), 3)}
        labels = extra["groups"] / (size - 0.5)
    logs = 0.2 * designs.community(len(labels), rng, 20)
    logs[:, :7] += 5 * labels[:, None]
    return {"X": designs.counts(logs, rng, 1e6), "y": labels, **extra}


@pytest.mark.parametrize(
    ("design", "size", "arrangements", "advice"),
    [
        ("samples", 3, 10, "four samples in each class"),
        ("cages", 3, 10, "four groups in each class"),
        ("pairs", 5, 16, "six groups"),
        ("a number", 4, 12, "five groups"),
    ],
)
def test_the_note_names_a_size_that_could_pass(design, size, arrangements, advice):
    run = NPFSSelector(n_permutations=9999).fit(**study(design, size)).record_
    assert run.n_selected == 0
    assert run.curves.global_test.lowest_p_value == pytest.approx(1 / arrangements, abs=0.01)
    assert "too small" in run.notes[-1]
    assert advice in run.notes[-1]
    assert NPFSSelector().fit(**study(design, size + 1)).record_.curves.global_test.could_pass


@pytest.mark.parametrize("selector", [StabilitySelector, LassoSelector, ISISSelector])
def test_every_calibrated_selector_says_so(selector):
    assert "too small" in selector().fit(**study("samples", 3)).record_.notes[-1]


def test_four_against_four_pass_on_signal_and_not_on_noise():
    assert NPFSSelector().fit(**study("samples", 4)).record_.curves.global_test.passed
    fit = study("samples", 4) | {"y": np.arange(8) // 4}
    assert "no association" in NPFSSelector().fit(**fit).record_.notes[-1]


def test_the_page_advises_more_samples_and_nothing_futile(tmp_path):
    pytest.importorskip("qiime2")
    from q2_featsel.visualizers.pages.summary import write_summary

    fit = study("samples", 3)
    table = pd.DataFrame(fit["X"]).add_prefix("f")
    write_summary(str(tmp_path), NPFSSelector().fit(table, fit["y"]).get_details(), None)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "too small to test" in page
    assert "four samples in each class" in page
    assert "Test fewer" not in page
