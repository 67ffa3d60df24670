"""Recognising rows that contain other rows, from their ids and their values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.study.scale import Scale
from q2_featsel.study.taxonomy import undotted

SEPARATORS = "|;"
Ids = Sequence[str] | np.ndarray

_IDS_TRIED = 2000
# Rounding, rarefying and HUMAnN's gap filling let parts exceed their whole a little.
_NEARLY_ALL = 0.95
# Where some levels have no rows, the children must hold this share of their parents' reads,
_SHARE_OF_PARENTS = 0.8
# and this share of the table's: a few reads can equal their parent's by chance.
_SHARE_OF_TABLE = 0.01


def some_ids(ids: Ids) -> Ids:
    """Enough of the ids to tell their style, however many there are."""
    return ids[:: 1 + len(ids) // _IDS_TRIED]


@dataclass(frozen=True)
class Tree:
    """The rows of a table, each under the longest other id that its own id extends."""

    # -1 for a row under no other.
    parents: np.ndarray
    # Whether the ids that have several levels mostly have a row for the level just above.
    complete: bool

    @classmethod
    def read(cls, ids: Ids) -> "Tree | None":
        """None if no id extends another, which a few ids are enough to show."""
        above = {name for each in some_ids(ids) for name in _ancestors(each, SEPARATORS)}
        if not above or above.isdisjoint(map(_bare, ids)):
            return None
        places = {_bare(name): place for place, name in enumerate(ids)}
        # One separator to a table: the names of functions hold the other.
        trees = [cls._split(ids, places, separator) for separator in SEPARATORS]
        return max(trees, key=lambda tree: np.count_nonzero(tree.parents >= 0))

    @classmethod
    def _split(cls, ids: Ids, places: dict[str, int], separator: str) -> "Tree":
        parents, direct = np.full(len(ids), -1), []
        for place, name in enumerate(ids):
            for steps, ancestor in enumerate(_ancestors(name, separator)):
                found = ancestor in places
                if not steps:
                    direct.append(found)
                if found:
                    parents[place] = places[ancestor]
                    break
        return cls(parents, sum(direct) >= _NEARLY_ALL * max(len(direct), 1))

    @property
    def depths(self) -> np.ndarray:
        """For each row, the number of rows above it."""
        depths, above = np.zeros(len(self.parents), np.int64), self.parents
        while (above >= 0).any():
            depths += above >= 0
            above = np.where(above >= 0, self.parents[above], -1)
        return depths

    def holds_sums(self, table: sparse.csc_array, scale: Scale) -> bool:
        """Whether parents count their children's reads, and not only those left unassigned."""
        children = np.flatnonzero(self.parents >= 0)
        wholes, owner = np.unique(self.parents[children], return_inverse=True)
        gather = sparse.csc_array(
            (np.ones(len(children)), (children, owner)), shape=(table.shape[1], len(wholes))
        )
        parts, whole = table @ gather, table[:, wholes]
        inside = parts.minimum(whole).sum()
        if inside <= 0 or inside < _NEARLY_ALL * parts.sum() or not scale.is_additive:
            return self.complete and self._keeps_order(table, children)
        return self.complete or inside >= max(
            _SHARE_OF_PARENTS * whole.sum(), _SHARE_OF_TABLE * table.sum()
        )

    def _keeps_order(self, table: sparse.csc_array, children: np.ndarray) -> bool:
        """Logarithms do not add up, but a part still never exceeds its whole."""
        parts = table[:, children]
        excess = (parts - table[:, self.parents[children]]).max()
        return bool(parts.nnz and excess <= 1e-6 * abs(parts).max())


def _ancestors(name: str, separators: str) -> Iterator[str]:
    """What is left of an id as its levels are cut off, longest first."""
    for separator in separators:
        rest = _bare(name)
        while rest := rest.rpartition(separator)[0].rstrip():
            yield rest


def _bare(name: str) -> str:
    return undotted(name).rstrip("; ")
