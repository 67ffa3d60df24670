"""The pages as the framework makes them: from `discover`, and from a neighbour's importance."""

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
    with pytest.raises(InputError, match="selection was made by JMI"):
        action("report")(table, *other, inputs.metadata, scores=found.scores)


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
