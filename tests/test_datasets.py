import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from q2_featsel.datasets import (
    copy_mouse_diet,
    load_mouse_diet,
    simulate,
    simulate_dense,
    simulate_hidden_marker,
    simulation,
)
from q2_featsel.errors import InputError


def prevalence(data, label):
    return (data.table[data.labels == label].toarray() > 0).mean(axis=0)


def test_the_seed_decides_the_table():
    first, again, other = (simulate(30, 80, 3, seed) for seed in (1, 1, 2))
    assert np.array_equal(first.table.toarray(), again.table.toarray())
    assert np.array_equal(first.labels, again.labels)
    assert not np.array_equal(first.table.toarray(), other.table.toarray())


@pytest.mark.parametrize("density", [0.01, 0.1, 0.6])
def test_counts_have_the_asked_density_and_no_empty_sample(density, monkeypatch):
    monkeypatch.setattr(simulation, "ENTRIES_PER_BLOCK", 1000)
    table = simulate(100, 3000, density=density).table
    assert table.shape == (100, 3000)
    assert table.nnz / 300_000 == pytest.approx(density, rel=0.1)
    assert table.has_canonical_format
    assert np.array_equal(table.data, np.round(table.data))
    assert table.data.min() >= 1
    assert table.sum(axis=1).min() > 0


def test_depth_is_uneven_and_abundance_heavy_tailed():
    table = simulate(300, 2000).table
    depth = table.sum(axis=1)
    assert np.log(depth).std() == pytest.approx(0.5, abs=0.07)
    assert stats.spearmanr(depth, (table > 0).sum(axis=1)).statistic > 0.5
    assert np.sort(table.sum(axis=0))[-100:].sum() > 0.5 * depth.sum()  # 5% of the features


def test_only_markers_differ_between_classes():
    data = simulate(4000, 200, 20)
    control = prevalence(data, "control")
    gain = prevalence(data, "case") - control
    assert gain[data.markers] == pytest.approx(0.35, abs=0.06)
    assert np.abs(np.delete(gain, data.markers)).max() < 0.06
    assert control[data.markers] == pytest.approx(0.3, abs=0.24)
    depth = np.log(data.table.sum(axis=1))
    assert abs(np.corrcoef(depth, data.labels == "case")[0, 1]) < 0.06


def test_markers_take_turns_among_several_classes():
    data = simulate(3000, 50, 6, n_classes=3)
    raised = [prevalence(data, c) - prevalence(data, "control") > 0.2 for c in ("case1", "case2")]
    assert np.sum(raised, axis=1).tolist() == [3, 3]
    assert np.array_equal(np.flatnonzero(np.any(raised, axis=0)), data.markers)


def test_markers_follow_a_numeric_outcome():
    data = simulate(3000, 50, 4, numeric=True)
    slopes = data.labels @ (data.table.toarray() > 0)
    assert set(np.argsort(slopes)[-4:]) == set(data.markers)


def test_a_large_table_is_never_dense():
    tracemalloc.start()
    table = simulate(5000, 50_000, 10, density=0.001).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(table.shape) / 4


@pytest.mark.parametrize("bad", [{"n_markers": 10}, {"density": 0}, {"n_classes": 1}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        simulate(10, 10, **bad)


def test_ids_sort_in_the_order_of_the_table():
    data = simulate(11, 101)
    assert data.sample_ids == sorted(set(data.sample_ids))
    assert data.feature_ids[::100] == ["F000", "F100"]


def test_dense_features_are_correlated_in_blocks_and_markers_predict():
    data = simulate_dense(2000, 300, 4, numeric=True)
    assert data.table.sum(axis=1) == pytest.approx(1)
    logs = np.log(data.table)
    correlation = np.corrcoef(logs.T)
    assert correlation[0, 1:50].mean() > correlation[0, 50:].mean() + 0.4
    weights = np.linalg.lstsq(logs - logs.mean(axis=0), data.labels, rcond=None)[0]
    assert set(np.argsort(np.abs(weights))[-4:]) == set(data.markers)


def test_the_hidden_marker_is_uncorrelated_with_the_outcome():
    data = simulate_hidden_marker(20_000, 6, rho=0.5)
    correlation = np.corrcoef(data.table.T, data.labels)
    assert correlation[0, [1, 3, 5]] == pytest.approx([0.5, 0.5**0.5, 0.5], abs=0.02)
    assert correlation[3, -1] == pytest.approx(0, abs=0.02)
    weights = np.linalg.lstsq(data.table, data.labels, rcond=None)[0]
    assert weights == pytest.approx([5, 5, 5, -15 * 0.5**0.5, 0, 0], abs=0.06)


def test_the_mouse_study_is_complete():
    mice = load_mouse_diet()
    assert mice.table.shape == (10_172, 139)
    assert list(mice.table.ids()) == list(mice.metadata.index)
    assert list(mice.table.ids("observation")) == list(mice.taxonomy.index)
    assert mice.metadata["mouse"].nunique() == 12
    assert mice.metadata["diet"].value_counts().to_dict() == {"LF/PP": 85, "Western": 54}
    assert mice.metadata.query("diet == 'Western'")["day"].min() == 22


def test_the_example_files_are_copied_with_their_licence(tmp_path):
    command = [sys.executable, "-m", "q2_featsel.datasets", tmp_path / "new"]
    subprocess.run(command, check=True)
    names = {path.name for path in (tmp_path / "new").iterdir()}
    assert names == {"table.biom", "metadata.tsv", "taxonomy.tsv", "CREDIT.txt", "LICENSE.txt"}


def test_copying_never_overwrites_other_data(tmp_path):
    (tmp_path / "table.biom").write_text("my own")
    with pytest.raises(FileExistsError, match="another folder"):
        copy_mouse_diet(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my own"]
