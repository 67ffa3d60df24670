"""Artifacts that a release wrote must open, whole, in every later one. Never rewrite them."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import qiime2
from qiime2.plugin import ValidationError
from qiime2.plugins import featsel

from q2_featsel.evaluation.scores import Scores
from q2_featsel.plugin_setup import plugin
from q2_featsel.records import to_plain
from q2_featsel.selectors.record import Details

RELEASES = sorted((Path(__file__).parent / "artifacts").iterdir())


def each_release_with(name):
    """A release need have files only of the formats that it changed."""
    releases = [release for release in RELEASES if (release / f"{name}.qza").exists()]
    return pytest.mark.parametrize("release", releases, ids=lambda folder: folder.name)


def opened(path):
    artifact = qiime2.Artifact.load(str(path))
    artifact.validate()
    return artifact


def stored(path, name):
    """A file of the artifact, read without the plugin."""
    with zipfile.ZipFile(path) as archive:
        (member,) = (each for each in archive.namelist() if each.endswith(f"/data/{name}"))
        with archive.open(member) as file:
            if name.endswith(".json"):
                return json.load(file)
            return pd.read_csv(file, sep="\t", dtype={"id": str}, float_precision="round_trip")


# What format 1 called things.
RENAMED = {"gate": "global_test", "real": "observed", "replicas": "permuted"}


def assert_holds(current, then):
    """Every value that the file stored is still there."""
    if not isinstance(then, dict):
        assert current == then
        return
    for key in then.keys() - {"format_version"}:
        assert_holds(current.get(RENAMED.get(key, key)), then[key])


def test_every_type_of_ours_has_a_file():
    paths = [path for release in RELEASES for path in release.iterdir()]
    kept = " ".join(str(qiime2.Artifact.peek(str(path)).type) for path in paths)
    assert [name for name in plugin.type_fragments if name not in kept + " Importance"] == []


@each_release_with("details")
def test_details(release):
    path = release / "details.qza"
    details = opened(path).view(Details)
    assert_holds(to_plain(details.run), stored(path, "run.json"))
    features = stored(path, "features.tsv").set_index("id")
    if stored(path, "run.json")["format_version"] == 1:
        features = features.rename(columns={f"{x}_value": f"frequency_{x}_value" for x in "pq"})
    pd.testing.assert_frame_equal(details.features[features.columns], features, check_dtype=False)
    assert {"0012", "1e5"} <= set(opened(path).view(qiime2.Metadata).ids)
    assert featsel.visualizers.summarize(opened(path)).visualization.get_index_paths()


@each_release_with("scores")
def test_scores(release):
    path = release / "scores.qza"
    scores = opened(path).view(Scores)
    assert_holds(scores.run, stored(path, "run.json"))
    assert scores.headline.score == stored(path, "estimates.tsv")["score"][0]
    assert opened(path).view(pd.DataFrame)["auc"].equals(stored(path, "folds.tsv")["auc"])
    assert featsel.visualizers.performance(opened(path)).visualization.get_index_paths()


def test_npfs_in_format_1_scores_means_the_former_default(tmp_path):
    opened(RELEASES[0] / "scores.qza").export_data(str(tmp_path))
    first = json.loads((tmp_path / "run.json").read_text())["plan"]["selectors"][0]
    for path in tmp_path.iterdir():
        path.write_text(path.read_text().replace(first, "npfs"))
    scores = qiime2.Artifact.import_data("SelectionScores", str(tmp_path)).view(Scores)
    assert scores.record.plan.selectors[0] == scores.grid["selector"][0] == "npfs-mim"


@each_release_with("fold-scores")
def test_fold_scores(release):
    path = release / "fold-scores.qza"
    assert opened(path).view(dict) == stored(path, "records.json")


@each_release_with("phenotypes")
def test_phenotypes(release):
    labels = opened(release / "phenotypes.qza").view(qiime2.Metadata).to_dataframe()["status"]
    assert labels.value_counts().to_dict() == {"case": 12, "control": 12}


@each_release_with("model")
def test_a_model_still_gives_its_predictions(release):
    path = release / "predictions.qza"
    then = stored(path, "predictions.tsv").set_index("id")
    pd.testing.assert_frame_equal(opened(path).view(pd.DataFrame), then)
    model, table = opened(release / "model.qza"), opened(release / "table.qza")
    ages = pd.DataFrame({"age": [20 + 7 * i % 24 * 1.5 for i in range(24)]}, then.index)
    now = featsel.pipelines.predict(model, table, covariates=qiime2.Metadata(ages)).predictions
    pd.testing.assert_frame_equal(now.view(pd.DataFrame), then, rtol=1e-9)
    assert featsel.visualizers.show_predictions(opened(path), model).visualization.get_index_paths()
    assert featsel.visualizers.show_model(model).visualization.get_index_paths()


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    opened(RELEASES[-1] / "details.qza").export_data(str(tmp_path))
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(ValidationError, match="Upgrade q2-featsel"):
        qiime2.Artifact.import_data("FeatureData[SelectionDetails]", str(tmp_path))
