"""The manual's toy selector and toy outcome, added as the manual says, run through `discover`."""

import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("qiime2")

ROOT = Path(__file__).parents[1]

# The package itself stays untouched: the new files lie in a folder that extends it.
SELECTOR_SCRIPT = """
import sys
from pathlib import Path

import q2_featsel.selectors.specs

added = Path(sys.argv[1])
q2_featsel.selectors.__path__.append(str(added / "selectors"))
q2_featsel.selectors.specs.__path__.append(str(added / "selectors" / "specs"))
from q2_featsel.methods import selection

exec((added / "methods" / "selection.py").read_text(), vars(selection))

import qiime2
from qiime2.plugins.featsel import actions

from q2_featsel import VarianceSelector
from q2_featsel.datasets.example import MOUSE_DIET

table = qiime2.Artifact.import_data("FeatureTable[Frequency]", str(MOUSE_DIET / "table.biom"))
taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", str(MOUSE_DIET / "taxonomy.tsv"))
diet = qiime2.Metadata.load(str(MOUSE_DIET / "metadata.tsv")).get_column("diet")
found = actions.discover(table, diet, selector="variance", folds=2)
other = actions.variance(table, diet, n_features=3)
pages = {
    "report": found,
    "summarize": actions.summarize(found.details),
    "differences": actions.abundance_differences(
        table, found.importance, diet, details=found.details
    ),
    "annotate": actions.annotate(found.importance, taxonomy, found.details),
    "compare": actions.compare(found.importance, other.importance),
    "performance": actions.performance(found.scores),
}
for name, results in pages.items():
    results.visualization.export_data(str(added / "pages" / name))
assert VarianceSelector().get_params()["n_features"] == 5
"""

OUTCOME_SCRIPT = """
import sys
from pathlib import Path

import q2_featsel.study.outcomes
import q2_featsel.visualizers.outcomes

added = Path(sys.argv[1])
q2_featsel.study.outcomes.__path__.append(str(added / "study" / "outcomes"))
q2_featsel.visualizers.outcomes.__path__.append(str(added / "visualizers" / "outcomes"))

import pandas as pd
import qiime2
from qiime2.plugins.featsel import actions

counts = pd.read_csv(added / "counts.tsv", sep="\\t", index_col=0)
table = qiime2.Artifact.import_data("FeatureTable[Frequency]", counts)
metadata = qiime2.Metadata.load(str(added / "metadata.tsv"))
found = actions.discover(
    table, metadata.get_column("disease"), outcome="stages", classes=sys.argv[2:],
    covariates=metadata, covariate_columns=["age"], folds=2,
)
found.visualization.export_data(str(added / "report"))
found.details.export_data(str(added / "details"))
"""
# In neither alphabetical order nor its reverse.
STAGES = ["mild", "advanced", "severe"]


def follow_recipe(heading, folder):
    """Write the files under that heading of the manual, and count them."""
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    section = manual.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    files = re.findall(r"```py\n# (\S+)\n(.*?)```", section, re.DOTALL)
    for name, code in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code)
    return len(files)


def test_a_new_selector_needs_three_files(tmp_path):
    assert follow_recipe("Add a selector", tmp_path) == 3
    subprocess.run([sys.executable, "-c", SELECTOR_SCRIPT, tmp_path], check=True)

    pages = {
        path.parent.name: path.read_text("utf-8") for path in tmp_path.glob("pages/*/index.html")
    }
    assert "Features were ranked by their variance." in pages["report"]
    for name in ("report", "summarize", "differences", "annotate"):
        assert "plain variance" in pages[name]
    assert "3 features are in both" in pages["compare"]
    assert "with an AUC of" in pages["performance"]


def test_a_new_kind_of_outcome_needs_two_files(tmp_path):
    assert follow_recipe("Add a kind of outcome", tmp_path) == 2
    rng, stage = np.random.default_rng(0), np.arange(90) % 3
    ids = pd.Index([f"s{i:02}" for i in range(90)], name="id")
    means = pd.DataFrame(rng.lognormal(5, 0.3, (90, 40)), ids).add_prefix("f")
    means["f0"] *= 2.0**stage
    means["f1"] /= 2.0**stage
    # It differs between the classes as much as those do, but has no trend.
    means["f2"] *= np.where(stage == 1, 4, 1)
    means.round().to_csv(tmp_path / "counts.tsv", sep="\t")
    metadata = pd.DataFrame({"disease": np.take(STAGES, stage), "age": rng.normal(50, 9, 90)}, ids)
    metadata.to_csv(tmp_path / "metadata.tsv", sep="\t")
    subprocess.run([sys.executable, "-c", OUTCOME_SCRIPT, tmp_path, *STAGES], check=True)

    features = pd.read_csv(
        tmp_path / "details" / "features.tsv", sep="\t", index_col=0, comment="#"
    )
    assert list(features.loc[["f0", "f1", "f2"], "selected"]) == ["yes", "yes", "no"]
    assert list(features.loc[["f0", "f1"], "direction"]) == ["positive", "negative"]
    # A doubling for each stage, and not for each standard deviation, which is 0.82 stages.
    assert list(features.loc[["f0", "f1"], "log2_fold_change"]) == pytest.approx([1, -1], abs=0.1)

    page = html.unescape((tmp_path / "report" / "index.html").read_text("utf-8"))
    assert "“disease”, in the stages mild < advanced < severe" in page
    assert "rising with “disease”" in page
    assert "Effects are per stage of “disease”" in page
    assert "Distribution and prevalence in each stage" in page
    assert "with an AUC of" in page
    assert "versus" not in page
