"""Every action's arguments on one table, for the Artifact API and as a command line."""

import sys
import tempfile
from functools import cached_property
from pathlib import Path

import biom
import pandas as pd
import qiime2
from scipy import sparse

QIIME = str(Path(sys.executable).with_name("qiime"))
SELECTORS = {
    "mutual-info": "MutualInfoSelector",
    "npfs": "NPFSSelector",
    "lasso": "LassoSelector",
    "stability": "StabilitySelector",
    "isis": "ISISSelector",
    "random-forest": "ForestSelector",
    "lefse": "LefseSelector",
}
NUMBA_SELECTORS = list(SELECTORS)[:5]
PIPELINES = ["evaluate", "discover", "train"]
OTHER_ARGUMENTS = {
    "filter-table": ["table", "importance"],
    "abundance-differences": ["table", "importance", "metadata", "taxonomy"],
    "summarize": ["details"],
    "compare": ["first", "second"],
    "annotate": ["importance", "taxonomy"],
    "performance": ["scores"],
    "predict": ["model", "table"],
    "show-model": ["model"],
    "show-predictions": ["predictions", "model"],
    "report": ["table", "importance", "details", "metadata", "scores", "taxonomy"],
}
ACTIONS = [*SELECTORS, *OTHER_ARGUMENTS, *PIPELINES]


def find_action(name):
    return qiime2.sdk.PluginManager().plugins["featsel"].actions[name.replace("-", "_")]


class Inputs:
    """One table as artifacts and metadata, each made when an action first needs it."""

    def __init__(self, source, folder):
        self.source = source
        self.folder = Path(tempfile.mkdtemp(dir=folder))

    def arguments(self, action):
        names = OTHER_ARGUMENTS.get(action, ["table", "metadata"])
        return {name: getattr(self, name) for name in names}

    def command(self, action, plugin="featsel", **settings):
        """The command, and the folder that it will write."""
        output = Path(tempfile.mkdtemp(dir=self.folder)) / "output"
        words = [QIIME, plugin, action, "--output-dir", output]
        given = self.arguments(action) if plugin == "featsel" else {}
        for name, value in (given | settings).items():
            flag = name.replace("_", "-")
            if isinstance(value, qiime2.Artifact):
                words += [f"--i-{flag}", self.saved(value)]
            elif isinstance(value, qiime2.MetadataColumn):
                file = value.save(str(self.folder / f"{name}.tsv"))
                words += [f"--m-{flag}-file", file, f"--m-{flag}-column", value.name]
            elif value is True:
                words += [f"--p-{flag}"]
            else:
                words += [f"--p-{flag}", str(value)]
        return words, output

    def saved(self, artifact):
        path = self.folder / f"{artifact.uuid}.qza"
        return path if path.exists() else artifact.save(str(path))

    @cached_property
    def table(self):
        source = self.source
        table = biom.Table(
            sparse.csr_matrix(source.values.T), source.feature_ids, source.sample_ids
        )
        kind = "Frequency" if source.values.max() > 100 else "RelativeFrequency"
        return qiime2.Artifact.import_data(f"FeatureTable[{kind}]", table)

    @cached_property
    def metadata(self):
        ids = pd.Index(self.source.sample_ids, name="id")
        return qiime2.CategoricalMetadataColumn(pd.Series(self.source.labels, ids, name="outcome"))

    @cached_property
    def taxonomy(self):
        """Made up: only its size matters to the time."""
        ids = pd.Index(self.source.feature_ids, name="Feature ID")
        lineages = [f"k__K; p__P{n % 9}; f__F{n % 90}; g__G{n % 450}" for n in range(len(ids))]
        frame = pd.DataFrame({"Taxon": lineages}, ids)
        return qiime2.Artifact.import_data("FeatureData[Taxonomy]", frame)

    @cached_property
    def _selection(self):
        return find_action("mutual-info")(self.table, self.metadata)

    @property
    def importance(self):
        return self._selection.importance

    @property
    def details(self):
        return self._selection.details

    @cached_property
    def scores(self):
        plan = {"selector": "jmi", "n_features": 15, "folds": 3}
        return find_action("discover")(self.table, self.metadata, **plan).scores

    @cached_property
    def model(self):
        return find_action("train")(self.table, self.metadata, folds=3).model

    @cached_property
    def predictions(self):
        return find_action("predict")(self.model, self.table).predictions

    first = importance

    @cached_property
    def second(self):
        return find_action("mutual-info")(self.table, self.metadata, criterion="mim").importance


def inputs_of(run, table):
    return run.once((table, "inputs"), lambda: Inputs(table, run.folder))
