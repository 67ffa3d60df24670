"""Matching columns of metadata to a table's samples, and one table's features to another's."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.tables import as_columns, take

_IDS_TRIED = 100
_BY_POSITION_OR_ID = (
    "To go by position, pass its values alone (`.to_numpy()`); to go by id, give it the table's "
    "index and order (`.loc[table.index]`)."
)


@dataclass(frozen=True)
class Aligned:
    """A column in the order of the table's rows."""

    values: Any
    # The rows that it has no entry for.
    absent: np.ndarray


@dataclass(frozen=True)
class SampleIndex:
    """The rows of a table as it was given."""

    size: int
    ids: pd.Index | None = None
    # Only to recognise a transposed table.
    feature_ids: Any = None
    missing_samples: str = "error"

    def align(self, column: Any, name: str) -> Aligned:
        """Match by id where both sides have ids, and otherwise by position."""
        if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
            column = column.iloc[:, 0]
        if not isinstance(column, pd.Series):
            return self._by_position(column, name)
        name = column.name if isinstance(column.name, str) else name
        ids, given = self.ids, column.index
        if ids is None or given.equals(ids):
            return self._by_position(column, name)

        numbered = [pd.api.types.is_integer_dtype(side) for side in (ids, given)]
        if len(given) != len(ids) or not any(numbered):
            return self._by_id(column, name)
        shared = _texts(ids).isin(_texts(given))
        if _is_default(ids) or _is_default(given):
            if all(numbered) and shared.all():
                raise InputError(
                    f"The table and {name!r} have the same row numbers in different orders, so it "
                    f"is unclear which value belongs to which sample. {_BY_POSITION_OR_ID}"
                )
            return self._by_position(column, name)
        # Numbers beside text are row numbers, unless the text spells those very numbers.
        if all(numbered) or shared.any():
            return self._by_id(column, name)
        return self._by_position(column, name)

    def _by_position(self, column: Any, name: str) -> Aligned:
        if np.ndim(column) == 0:
            raise InputError(
                f"{name!r} is a {type(column).__name__}. Give the column's values, as a Series, "
                "array or list; a column of QIIME 2's Metadata has `.to_series()`."
            )
        if np.ndim(column) != 1 or len(column) != self.size:
            shape = " by ".join(f"{size:,}" for size in np.shape(column))
            raise InputError(
                f"The table has {self.size:,} samples, but {name!r} has {shape} values. Give one "
                "for each sample; samples are the rows."
            )
        return Aligned(column, np.zeros(self.size, bool))

    def _by_id(self, column: pd.Series, name: str) -> Aligned:
        wanted, given = _texts(self.ids), _texts(column.index)
        if given.has_duplicates:
            raise InputError(
                f"{name!r} repeats the sample ids {quote_some(given[given.duplicated()])}. "
                f"{_BY_POSITION_OR_ID}"
            )
        absent = ~wanted.isin(given)
        if absent.any():
            self._check_absent(wanted, given, absent, name)
        return Aligned(column.set_axis(given).reindex(wanted), absent)

    def _check_absent(
        self, wanted: pd.Index, given: pd.Index, absent: np.ndarray, name: str
    ) -> None:
        found = 1 - absent.mean()
        features = _texts([] if self.feature_ids is None or found >= 0.5 else self.feature_ids)
        if len(features) and features.isin(given).mean() > found:
            raise InputError(
                f"The table looks transposed: the ids of column {name!r} match its features, not "
                "its samples. Turn it round with `qiime feature-table transpose`, or with `.T`."
            )
        hint = _respelling_hint(wanted[absent], given.difference(wanted))
        if absent.all():
            raise InputError(
                f"The table and the metadata (column {name!r}) have no sample ids in common. The "
                f"table has {quote_some(wanted, 3)}; the metadata has {quote_some(given, 3)}."
                f"{hint} Give the metadata that belongs to this table."
            )
        if self.missing_samples == "error":
            raise InputError(
                f"{absent.sum():,} of the table's {len(wanted):,} samples are missing from the "
                f"metadata (column {name!r}): {quote_some(wanted[absent])}.{hint} Add them, or set "
                "`missing_samples` to 'ignore' to leave them out. In Python, an array in place of "
                "a Series goes by position."
            )


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _texts(ids: Any) -> pd.Index:
    return pd.Index([str(each) for each in ids], dtype=object)


def _respelling_hint(absent: pd.Index, unused: pd.Index) -> str:
    def rough(ids: pd.Index) -> pd.Index:
        return ids.str.casefold().str.replace(r"^0+|\.0+$|[\W_]", "", regex=True)

    spellings = dict(zip(rough(unused), unused, strict=True))
    for name, key in zip(absent, rough(absent), strict=True):
        if key in spellings:
            return (
                f" {name!r} may be the metadata's {spellings[key]!r}: ids must match exactly, and "
                "spreadsheets drop leading zeros unless the column is formatted as text."
            )
    return _suffix_hint(absent, unused)


def _suffix_hint(absent: pd.Index, unused: pd.Index) -> str:
    """Tools name a sample after its file, or add the unit."""
    for longer, shorter, side in (absent, unused, "table"), (unused, absent, "metadata"):
        for name in longer[:_IDS_TRIED]:
            cuts = [cut.start() for cut in re.finditer(r"[_.]\D", name)]
            if stems := [name[:cut] for cut in cuts if name[:cut] in shorter]:
                suffix = name[len(stems[-1]) :]
                remedy = "Make them the same, as with `qiime feature-table rename-ids`"
                if "_Abundance" in suffix and side == "table":
                    remedy = "HUMAnN adds that; `--input-format HUMAnNTSVFormat` takes it off"
                return (
                    f" The {side}'s ids end in {suffix!r}: {name!r} may be {stems[-1]!r}. {remedy}."
                )
    return ""


def match_features(
    table: sparse.csc_array, feature_ids: np.ndarray, wanted: np.ndarray
) -> sparse.csc_array:
    """The table's columns for the `wanted` ids, in that order; zeros where it lacks one."""
    if feature_ids is wanted:
        return table
    places = pd.Index(feature_ids).get_indexer(pd.Index(wanted))
    found = take(table, columns=places[places >= 0])
    indptr = np.append(0, found.indptr[np.cumsum(places >= 0)])
    shape = table.shape[0], len(places)
    return as_columns(sparse.csc_array((found.data, found.indices, indptr), shape=shape))
