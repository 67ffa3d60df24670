"""ISIS against the T2D paper's Table 7; the linear selectors on shuffled and on real labels."""

import numpy as np
import pytest

from q2_featsel import ISISSelector, LassoSelector, StabilitySelector
from q2_featsel.datasets import simulate_hidden_marker
from q2_featsel.study.intake import take_in
from tests.implanted_effects import feature_summary
from tests.shared_data import load
from validation.page import publish
from validation.test_npfs_calibration import planted_markers, quiet_runs

TABLE_7 = {100: {0.1: 1, 0.5: 1, 0.9: 0.97}, 1000: {0.1: 0.98, 0.5: 0.97, 0.9: 0.81}}
SELECTORS = {"`lasso`": LassoSelector, "`stability`": StabilitySelector, "`isis`": ISISSelector}


@pytest.mark.parametrize("rho", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("p", [100, 1000])
def test_isis_matches_table_7_and_sis_misses_the_hidden_marker(p, rho):
    isis, sis = (ISISSelector(i, n_features=20, abundance="raw") for i in (True, False))
    all_four, hidden = [], []
    for seed in range(500):
        data = simulate_hidden_marker(50, p, rho, seed)
        all_four.append({0, 1, 2, 3} <= set(isis.fit(data.table, data.labels).selected_))
        hidden.append(3 in sis.fit(data.table, data.labels).selected_)
    print(
        f"\np={p}, rho={rho}: ISIS finds all four in {np.mean(all_four):.3f} "
        f"(paper {TABLE_7[p][rho]}); SIS finds X4 in {np.mean(hidden):.3f}"
    )
    assert np.mean(all_four) >= TABLE_7[p][rho] - 0.08
    # Uncorrelated with the outcome, X4 has no better chance than any 20 features drawn blindly.
    assert np.mean(hidden) <= 20 / p + 0.02


def test_shuffled_labels_select_nothing():
    rows = []
    for name, n_samples, n_cases in [
        ("t2d-qin2012", 344, 170),
        ("t2d-qin2012", 20, 10),
        ("crc-5cohorts", 551, 291),
        ("ravel-bv", 394, 20),
    ]:
        quiet = [quiet_runs(each(), name, n_samples, n_cases, 200) for each in SELECTORS.values()]
        rows.append([name, f"{n_cases} of {n_samples}", *quiet])
    publish("penalised-models", "shuffled", ["Table", "Cases", *SELECTORS], rows)
    assert min(min(row[2:]) for row in rows) >= 180


@pytest.mark.parametrize("selector", SELECTORS.values())
def test_fusobacterium_is_found_higher_in_cancer(selector):
    crc = load("crc-5cohorts")
    study = take_in(crc.table, crc.metadata["condition"], feature_ids=crc.feature_ids)
    fitted = selector().fit_study(study)
    [column] = [i for i, name in enumerate(crc.feature_ids) if "Fusobacterium_nucleatum" in name]
    assert column in fitted.selected_
    rank = fitted.selected_.tolist().index(column) + 1
    print(f"\n{selector.__name__}: F. nucleatum is {rank} of {len(fitted.selected_)}")
    assert study.outcome.classes == ("control", "CRC")
    assert feature_summary(study).loc[crc.feature_ids[column], "direction"] == "positive"
    if "coefficient" in fitted.selection_.columns:
        assert fitted.selection_.columns["coefficient"][fitted.selection_.picked[rank - 1]] > 0


def test_stability_keeps_false_discoveries_under_its_fdr():
    found, false = planted_markers("penalised-models", StabilitySelector())
    assert (found >= [0.8, 0.6, 0.3]).all()
    assert false.max() <= 0.1
