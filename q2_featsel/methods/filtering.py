"""Cutting a table to a signature."""

import biom
import pandas as pd

from q2_featsel.errors import InputError, quote_some
from q2_featsel.types.importance import ImportanceTable
from q2_featsel.visualizers.signature import read_signature


def filter_table(
    table: biom.Table,
    importance: ImportanceTable,
    n_features: int | None = None,
    missing_features: str = "error",
) -> biom.Table:
    wanted = read_signature(importance, n_features).index
    feature_ids = pd.Index(table.ids("observation"))
    positions = feature_ids.get_indexer(wanted)
    if not importance.index.isin(feature_ids).any():
        raise InputError(
            f"The importance and the table have no feature in common: one has "
            f"{quote_some(importance.index, 3)}, the other {quote_some(feature_ids, 3)}. "
            "Give a table whose features are named in the same way."
        )
    if (positions < 0).any() and missing_features == "error":
        raise InputError(
            f"The table lacks {(positions < 0).sum():,} of the {len(wanted):,} selected features: "
            f"{quote_some(wanted[positions < 0])}. Give the table that they were selected from, "
            "or set `missing_features` to 'ignore'."
        )
    positions = positions[positions >= 0]
    return biom.Table(
        table.matrix_data.tocsr()[positions], list(feature_ids[positions]), table.ids("sample")
    )
