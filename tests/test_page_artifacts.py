"""The pages as the framework makes them: from `discover`, a neighbour, and a past release."""

from pathlib import Path

import pandas as pd
import pytest
from qiime2 import Artifact
from qiime2.sdk import PluginManager

from q2_featsel.errors import InputError
from tests.page_inputs import study


def action(name, plugin="featsel"):
    return PluginManager().plugins[plugin].actions[name]


def test_discovers_report_holds_its_own_scores(open_page):
    inputs = study()
    table = Artifact.import_data("FeatureTable[Frequency]", inputs.table)
    found = action("discover")(table, inputs.metadata, selector="mim", n_features=4, folds=3)
    page = open_page(found.visualization)
    folds = found.scores.view(pd.DataFrame).query("protocol == 'nested' and selector == 'mim'")
    assert f"AUC of {folds['auc'].mean():.2f}" in page.tab.inner_text(".answer")
    assert {"differences", "distributions", "heatmap", "performance-roc"} <= set(page.figures)
    assert "3-fold cross-validation" in page.text

    other = action("mutual_info")(table, inputs.metadata, criterion="jmi", n_features=4)
    with pytest.raises(InputError, match="'mim' in the scores and 'jmi' in the selection"):
        action("report")(table, *other, inputs.metadata, scores=found.scores)


@pytest.mark.parametrize(
    ("name", "visualizer"), [("details", "summarize"), ("scores", "performance")]
)
def test_what_the_first_release_wrote_is_drawn(open_page, name, visualizer):
    show = action(visualizer)
    artifact = Artifact.load(str(Path(__file__).parent / "artifacts" / "0.1.0" / f"{name}.qza"))
    assert open_page(show(artifact).visualization).figures


def test_a_sample_classifiers_importance(open_page):
    pytest.importorskip("q2_sample_classifier")
    inputs = study("several classes")
    table = Artifact.import_data("FeatureTable[Frequency]", inputs.table)
    fit = action("fit_classifier", "sample-classifier")
    _, importance = fit(table, inputs.metadata, n_estimators=10, random_state=0)
    weights = importance.view(pd.DataFrame)["importance"]

    (visualization,) = action("abundance_differences")(table, importance, inputs.metadata)
    rows = sorted(open_page(visualization).tsv("features"), key=lambda row: int(row["Rank"]))
    assert [row["Feature ID"] for row in rows] == list(weights.index[weights > 0])
