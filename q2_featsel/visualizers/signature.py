"""The selected features of an importance from any plugin, and their abundances in a study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from q2_featsel.errors import quote_some
from q2_featsel.study.record import StudyRecord
from q2_featsel.study.scale import Scale
from q2_featsel.study.study import Study
from q2_featsel.study.taxonomy import name_features
from q2_featsel.visualizers.parts import Table

if TYPE_CHECKING:  # It would load numba with the plugin.
    from q2_featsel.stats.marker_statistics import MarkerStatistics

FEATURE_HOVER = {"name": "Name", "id": "Feature ID", "lineage": "Lineage", "rank": "Selection rank"}
NAMES = ["label", *FEATURE_HOVER]
FEATURE_HEADINGS = {"rank": "Rank", "id": "Feature ID", "label": "Name", "lineage": "Lineage"}


def read_signature(importance: pd.DataFrame, n_features: int | None = None) -> pd.DataFrame:
    """The `rank` and `importance` of features whose importance is not zero, best first.

    Linear models give signed weights, a column for each class: their sizes are added up.
    """
    sizes = importance.abs().sum(axis=1)
    sizes = sizes[sizes > 0].sort_values(ascending=False, kind="stable").iloc[:n_features]
    return pd.DataFrame({"rank": np.arange(1, len(sizes) + 1), "importance": sizes})


def with_names(features: pd.DataFrame, taxonomy: pd.Series | None) -> pd.DataFrame:
    named = features.join(name_features(features.index, taxonomy))
    return named.assign(id=named.index)


def name_columns(features: pd.DataFrame) -> list[str]:
    """Of `label` and `lineage`, those that do not only repeat the ids."""
    names = features[["label", "lineage"]]
    return list(names.columns[(names.ne("") & names.ne(features["id"], axis=0)).any()])


def feature_table(
    name: str,
    title: str,
    features: pd.DataFrame,
    numbers: pd.DataFrame,
    caption: str = "",
    **options: Any,
) -> Table:
    """Named features beside their `numbers`. Ids come first, so the download is QIIME 2 metadata.

    A feature is called what the figures call it. On the page, its id and lineage then come last,
    where they take no room from the numbers.
    """
    names = name_columns(features)
    data = features[["id", "rank", *names]].rename(columns=FEATURE_HEADINGS).join(numbers)
    quiet = ["Lineage", "Feature ID"] if "label" in names else ["Lineage"]
    return Table(name, title, data, caption, quiet=quiet, **options)


def rank_ranges(ranks: pd.Series, at_once: int) -> pd.Series:
    """For a menu that shows so many features at once: "1 to 15", "16 to 30"."""
    pages = ranks.astype(int).astype(str).groupby(np.arange(len(ranks)) // at_once)
    first, last = pages.transform("first"), pages.transform("last")
    return first.where(first == last, first + " to " + last)


def taxonomy_cautions(features: pd.DataFrame, taxonomy: pd.Series | None) -> list[str]:
    if taxonomy is None or features.empty or features.index.isin(taxonomy.index).any():
        return []
    return [
        f"None of these features is in the taxonomy, whose ids look like "
        f"{quote_some(taxonomy.index[:2])}, so they keep their ids."
    ]


@dataclass(frozen=True)
class Markers:
    """The selected features that a study's table holds, best first."""

    study: Study
    # By id: rank, importance and names; then the columns of the details.
    features: pd.DataFrame
    statistics: "MarkerStatistics"
    cautions: list[str]
    # How many of them a figure draws.
    n_shown: int

    @property
    def scale(self) -> Scale:
        return self.study.scale

    def dense(self, positions: np.ndarray | slice) -> np.ndarray:
        return self.statistics.values[:, positions].toarray()


def sample_times(run: StudyRecord, study: Study) -> np.ndarray | None:
    if run.samples.times is None:
        return None
    return pd.Series(run.samples.times, run.samples.ids)[study.sample_ids].to_numpy()


def is_study_of(run: StudyRecord, study: Study) -> bool:
    return study.outcome.describe() == run.outcome and len(study.rows) == run.samples.used
