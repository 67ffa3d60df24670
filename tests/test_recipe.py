"""The manual's toy selector, added as the manual says, runs through `discover` and every page."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("qiime2")

ROOT = Path(__file__).parents[1]

# The package itself stays untouched: the new files lie in a folder that extends it.
SCRIPT = """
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


def test_a_new_selector_needs_three_files(tmp_path):
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    files = re.findall(r"```py\n# (\S+)\n(.*?)```", manual, re.DOTALL)
    assert len(files) == 3
    for name, code in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(code)
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], check=True)

    pages = {
        path.parent.name: path.read_text("utf-8") for path in tmp_path.glob("pages/*/index.html")
    }
    assert "Features were ranked by their variance." in pages["report"]
    for name in ("report", "summarize", "differences", "annotate"):
        assert "plain variance" in pages[name]
    assert "3 features are in both" in pages["compare"]
    assert "with an AUC of" in pages["performance"]
