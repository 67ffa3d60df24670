"""Small studies and selections for the tests of the pages."""

import json
from dataclasses import dataclass, replace
from functools import cache

import biom
import numpy as np
import pandas as pd
import qiime2

from q2_featsel.datasets import simulate
from q2_featsel.types.details import read_details, write_details

KINDS = {"two classes": {}, "several classes": {"n_classes": 3}, "number": {"numeric": True}}


@dataclass
class Inputs:
    counts: pd.DataFrame  # samples by features
    labels: pd.Series
    taxonomy: pd.Series | None = None

    @property
    def table(self):
        return biom.Table(self.counts.to_numpy().T, self.counts.columns, self.counts.index)

    @property
    def relative(self):
        return self.counts.div(self.counts.sum(axis=1), axis=0)

    @property
    def metadata(self):
        return self.column(self.labels, self.labels.name)

    def column(self, values, name):
        frame = pd.DataFrame({name: list(values)}, pd.Index(self.counts.index, name="id"))
        return qiime2.Metadata(frame).get_column(name)

    def select(self, action, **settings):
        """A selector's outputs, the details as they come back from their files."""
        importance, details = action(self.table, self.metadata, **settings)
        return importance, read_details(write_details(details))


@cache
def study(kind="two classes", n_markers=6, n_features=60):
    data = simulate(90, n_features, n_markers, seed=1, density=0.3, effect=0.6, **KINDS[kind])
    counts = pd.DataFrame(data.table.toarray(), data.sample_ids, data.feature_ids)
    lineages = [
        f"k__Bacteria; f__Family{'ABCD'[i % 4]}; g__Genus{i % 20}x" for i in range(n_features)
    ]
    labels = pd.Series(data.labels, counts.index, name="status")
    return Inputs(counts, labels, pd.Series(lineages, counts.columns))


def in_format_2(details):
    """The details as they open from files of format 2, which had no overall effect size."""
    features = details.features.drop(columns=details.features.filter(regex="^effect_size"))
    features = features.rename(columns={"lda_score": "effect_size"})
    folder = write_details(replace(details, features=features))
    run = folder.path / "run.json"
    run.write_text(json.dumps(json.loads(run.read_text()) | {"format_version": 2}))
    return read_details(folder)


def importance_of(selected, among):
    """An importance that ranks `selected` in order."""
    weights = pd.Series(np.arange(len(selected), 0, -1.0), list(selected))
    rest = [id_ for id_ in among if id_ not in weights.index]
    return (
        weights.reindex([*selected, *rest], fill_value=0).rename_axis("id").to_frame("importance")
    )
