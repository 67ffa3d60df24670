"""The selected features of an importance from any plugin, and their abundances in a study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.preprocessing.preparation import prepare
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.intervals import rank_correlations
from q2_featsel.stats.summary import StudyEffects, describe
from q2_featsel.study.record import StudyRecord
from q2_featsel.study.study import Study
from q2_featsel.study.tables import relative_abundance
from q2_featsel.study.taxonomy import name_features
from q2_featsel.visualizers.parts import Table
from q2_featsel.wording import count

FEATURE_HOVER = {"name": "Name", "id": "Feature ID", "lineage": "Lineage", "rank": "Selection rank"}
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
    telling = name_columns(features)
    data = features[["id", "rank", *telling]].rename(columns=FEATURE_HEADINGS).join(numbers)
    quiet = ["Lineage", "Feature ID"] if "label" in telling else ["Lineage"]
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
    # Samples by markers: relative abundances, unless the run took raw values.
    values: sparse.csc_array
    relative: bool
    cautions: list[str]

    @classmethod
    def find(
        cls,
        study: Study,
        importance: pd.DataFrame,
        taxonomy: pd.Series | None,
        recorded: pd.DataFrame | None = None,
        raw: bool = False,
    ) -> "Markers":
        """`recorded` are the details of a run on this study, which spare estimating effects."""
        signature, in_table = read_signature(importance), pd.Index(study.feature_ids)
        _check_table(importance.index, signature.index, in_table)
        present = signature.index.isin(in_table)
        features = with_names(signature[present], taxonomy)
        columns = in_table.get_indexer(features.index)
        if recorded is not None:
            found = dict(recorded.loc[features.index].drop(columns="rank").items())
        else:
            settings = PreparationSettings(
                abundance="raw" if raw else "auto", depth_correction="none"
            )
            found = StudyEffects(prepare(study, settings, 0).normalised).adjusted(columns)
        found |= {name: values[columns] for name, values in describe(study, raw).items()}
        features = features.join(pd.DataFrame(found, features.index))
        cautions = taxonomy_cautions(features, taxonomy)
        if not present.all():
            cautions.append(
                f"The table lacks {count((~present).sum(), 'selected feature')}, not shown here: "
                f"{quote_some(signature.index[~present])}."
            )
        described = study.table if raw else relative_abundance(study.table)
        return cls(study, features, described[:, columns], not raw, cautions)

    @cached_property
    def correlations(self) -> np.ndarray:
        return rank_correlations(self.values, self.study.outcome.values)

    @cached_property
    def within_groups(self) -> bool:
        """Whether the effects compare each group's samples with each other."""
        design = self.study.design
        return EffectDesign.build(self.study.outcome, design.covariates[:, :0], design.units).within

    @property
    def measure(self) -> str:
        return "relative abundance" if self.relative else "value"

    @property
    def format(self) -> str:
        return ".3p" if self.relative else ".3r"

    def dense(self, positions: np.ndarray | slice) -> np.ndarray:
        return self.values[:, positions].toarray()


def is_study_of(run: StudyRecord, study: Study) -> bool:
    return study.outcome.describe() == run.outcome and len(study.rows) == run.samples.used


def _check_table(scored: pd.Index, selected: pd.Index, in_table: pd.Index) -> None:
    if not scored.isin(in_table).any():
        raise InputError(
            f"The importance and the table have no feature in common: one has "
            f"{quote_some(scored[:3])}, the other {quote_some(in_table[:3])}. Give the table that "
            "the features were selected from, or one with the same kind of ids."
        )
    if in_table.isin(selected).all() and len(selected) < len(scored):
        raise InputError(
            "The table holds only the selected features, so relative abundances cannot be taken "
            "from it. Give the whole table, as it was before `filter-table`."
        )
