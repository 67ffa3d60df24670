"""Our artifacts in other plugins, theirs in ours, and provenance replay."""

import os
import subprocess
import sys
from pathlib import Path

import biom
import pandas as pd
import pytest
import qiime2
from q2_types import feature_data
from qiime2.plugins import featsel, feature_table
from qiime2.plugins import metadata as metadata_plugin
from qiime2.sdk import PluginManager

from q2_featsel.datasets import simulate
from q2_featsel.types.details import Details

needs_classifier = pytest.mark.skipif(
    "sample-classifier" not in PluginManager().plugins, reason="q2-sample-classifier is absent"
)
DATA = simulate(60, 40, 3, effect=0.5, density=0.3)
MARKERS = {DATA.feature_ids[index] for index in DATA.markers}


@pytest.fixture(scope="module")
def table():
    counts = biom.Table(DATA.table.T.toarray(), DATA.feature_ids, DATA.sample_ids)
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", counts)


@pytest.fixture(scope="module")
def status():
    frame = pd.DataFrame({"status": DATA.labels}, pd.Index(DATA.sample_ids, name="id"))
    return qiime2.Metadata(frame).get_column("status")


@pytest.fixture(scope="module")
def selection(table, status):
    return featsel.methods.mutual_info(table, status, n_features=3)


def page_text(visualization, folder):
    visualization.export_data(str(folder))
    return (folder / "index.html").read_text(encoding="utf-8")


def test_filter_features_takes_both_outputs(table, selection):
    for artifact, where in zip(selection, ["importance>0", "selected='yes'"], strict=True):
        metadata = artifact.view(qiime2.Metadata)
        (cut,) = feature_table.methods.filter_features(table, metadata=metadata, where=where)
        assert set(cut.view(biom.Table).ids("observation")) == MARKERS


def test_metadata_tabulate_takes_both_outputs(selection, tmp_path):
    for index, artifact in enumerate(selection):
        (page,) = metadata_plugin.visualizers.tabulate(artifact.view(qiime2.Metadata))
        text = page_text(page, tmp_path / str(index))
        assert all(name in text for name in DATA.feature_ids)


def test_ids_that_look_like_missing_values_survive(status, open_page):
    odd = dict(zip(DATA.markers, ["None", "NA", "null"], strict=True))
    ids = [odd.get(index, name) for index, name in enumerate(DATA.feature_ids)]
    counts = biom.Table(DATA.table.T.toarray(), ids, DATA.sample_ids)
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", counts)
    importance, details = featsel.methods.mutual_info(table, status, n_features=3)
    (cut,) = featsel.methods.filter_table(table, importance)
    assert set(cut.view(biom.Table).ids("observation")) == set(odd.values())
    (report,) = featsel.visualizers.report(table, importance, details, status)
    assert {row["Feature ID"] for row in open_page(report).tsv("features")} == set(odd.values())


@pytest.mark.parametrize("owner", ["types", "featsel"])
def test_importances_work_whichever_plugin_owns_their_type(owner, tmp_path):
    if owner == "featsel" and hasattr(feature_data, "Importance"):
        pytest.skip("this q2-types owns it")
    command = [sys.executable, "-m", "tests.importance_owner", owner]
    checkout = {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    subprocess.run(command, cwd=tmp_path, env=os.environ | checkout, check=True)


@needs_classifier
def test_the_heatmap_draws_our_best_features(table, status, selection):
    from qiime2.plugins import sample_classifier

    _, drawn = sample_classifier.pipelines.heatmap(
        table, selection.importance, status, feature_count=3, group_samples=True
    )
    assert set(drawn.view(biom.Table).ids("observation")) == MARKERS


@needs_classifier
@pytest.mark.parametrize("estimator", ["RandomForestRegressor", "Ridge"])
def test_our_pages_take_their_importances(estimator, table, status, selection, tmp_path):
    from qiime2.plugins import sample_classifier

    is_case = qiime2.NumericMetadataColumn((status.to_series() == "case").astype(float))
    theirs = sample_classifier.methods.fit_regressor(
        table, is_case, estimator=estimator, random_state=0, n_estimators=20
    ).feature_importance
    best = theirs.view(pd.DataFrame).abs().sum(axis=1).idxmax()
    pages = [
        featsel.visualizers.abundance_differences(table, theirs, status),
        featsel.visualizers.compare(selection.importance, theirs),
    ]
    for index, (page,) in enumerate(pages):
        assert best in page_text(page, tmp_path / str(index))
    (cut,) = featsel.methods.filter_table(table, theirs, n_features=1)
    assert list(cut.view(biom.Table).ids("observation")) == [best]


def test_replayed_provenance_reproduces_a_discovery(table, status, tmp_path, monkeypatch):
    replay = pytest.importorskip("qiime2.core.archive.provenance_lib", reason="no replay here")
    monkeypatch.chdir(tmp_path)
    first = featsel.pipelines.discover(table, status, folds=3, random_state=7, min_prevalence=0.1)
    for name in ("details", "scores"):
        getattr(first, name).save(name)
    replay.replay_provenance(replay.ReplayPythonUsage, ".", "replay.py", use_recorded_metadata=True)

    # Provenance holds neither the imported data nor the column's name: the user fills them in.
    script = Path("replay.py").read_text().replace("<column name>", "status")
    exec(script.replace("<your data here>", "counts"), {"counts": table.view(biom.Table)})

    def again(pattern):
        return qiime2.Artifact.load(next(tmp_path.glob(pattern)))

    details, scores = again("details_*.qza"), again("scores_*.qza")
    assert details.uuid != first.details.uuid
    assert details.view(Details).run == first.details.view(Details).run
    assert details.view(pd.DataFrame).equals(first.details.view(pd.DataFrame))
    assert scores.view(pd.DataFrame).equals(first.scores.view(pd.DataFrame))
