"""`python -m tests.importance_owner OWNER`: use the plugin where OWNER has FeatureData[Importance].

OWNER is "types", as in QIIME 2 since mid-2026, or "featsel", where no other plugin has the type.
Plugins are loaded once in a process, so each case needs its own.
"""

import sys
from importlib import import_module

import biom
import pandas as pd
import qiime2
from q2_types import feature_data
from q2_types.plugin_setup import plugin as types
from qiime2.plugin import SemanticType, model
from qiime2.sdk import PluginManager

from q2_featsel.datasets import simulate

TYPE = "FeatureData[Importance]"


class ImportanceFormat(model.TextFileFormat):
    def _validate_(self, level):
        pd.read_csv(self.path, sep="\t", index_col=0).astype(float)


class ImportanceDirectoryFormat(model.SingleFileDirectoryFormatBase):
    file = model.File("importance.tsv", format=ImportanceFormat)


def write(frame: pd.DataFrame) -> ImportanceFormat:
    file = ImportanceFormat()
    frame.to_csv(file.path, sep="\t")
    return file


def read(file: ImportanceFormat) -> pd.DataFrame:
    """Like the real one, this takes the id NA for a missing value."""
    return pd.read_csv(file.path, sep="\t", index_col=0)


def give_q2_types_the_type():
    """What an older q2-types lacks, under the names that a newer one exports."""
    importance = SemanticType("Importance", variant_of=feature_data.FeatureData.field["type"])
    feature_data.Importance, feature_data.ImportanceFormat = importance, ImportanceFormat
    types.register_semantic_types(importance)
    types.register_formats(ImportanceFormat, ImportanceDirectoryFormat)
    types.register_semantic_type_to_format(
        feature_data.FeatureData[importance], ImportanceDirectoryFormat
    )
    types.register_transformer(write)
    types.register_transformer(read)


def main(owner):
    if owner == "featsel":
        sys.modules["q2_sample_classifier"] = None
    elif not hasattr(feature_data, "Importance"):
        give_q2_types_the_type()
    manager = PluginManager(add_plugins=False)
    manager.add_plugin(types, "q2_types", "q2-types")
    manager.add_plugin(import_module("q2_featsel.plugin_setup").plugin, "q2_featsel", "q2-featsel")
    assert not sys.modules.get("q2_sample_classifier"), "it would bring scikit-learn"
    assert manager.type_fragments["Importance"].plugin.name == owner
    assert manager.formats["ImportanceFormat"].plugin.name == owner

    data = simulate(60, 40, 3, effect=0.5, density=0.3)
    odd = dict(zip(data.markers, ["NA", "0012", "1e5"], strict=True))
    ids = [odd.get(index, name) for index, name in enumerate(data.feature_ids)]
    counts = biom.Table(data.table.T.toarray(), ids, data.sample_ids)
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", counts)
    labels = pd.Series(data.labels, pd.Index(data.sample_ids, name="id"), name="status")

    actions = manager.plugins["featsel"].actions
    column = qiime2.CategoricalMetadataColumn(labels)
    importance = actions["mutual_info"](table, column, n_features=3).importance
    importance = qiime2.Artifact.load(importance.save("importance.qza"))
    importance.validate()
    assert str(importance.type) == TYPE
    assert (importance.view(pd.DataFrame)["importance"] > 0).sum() == 3
    (cut,) = actions["filter_table"](table, importance)
    assert set(cut.view(biom.Table).ids("observation")) == set(odd.values())


if __name__ == "__main__":
    main(sys.argv[1])
