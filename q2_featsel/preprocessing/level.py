"""Choosing one level of a table whose rows contain each other, so that no read counts twice."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.preprocessing.nesting import Ids, Tree, some_ids
from q2_featsel.preprocessing.pseudocount import without_pseudocount
from q2_featsel.preprocessing.settings import LEVELS
from q2_featsel.study.record import LEVEL_HINT, LevelRecord
from q2_featsel.study.scale import Scale
from q2_featsel.study.tables import take
from q2_featsel.study.taxonomy import RANKS, rank_of
from q2_featsel.wording import listed

TOTALS, STRATA = "totals", "strata"
# The last rows of a hierarchy whose levels have no ranks, such as KEGG's.
LEAVES = "leaves"
# HUMAnN's rows for the reads that it could not place.
UNPLACED = frozenset({"UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED"})
_HUMANN_STRATUM = re.compile(r"[^|]+[|;]g__[^|;]*\.s__[^|;]*|[^|]+\|unclassified")
_PLAIN_NAMES = {TOTALS: "totals", STRATA: "strata", LEAVES: "most specific rows"}
_SYNONYMS = {"kingdom": RANKS[0]}


@dataclass(frozen=True)
class Level:
    """The rows of a table that are analysed. It is learnt without the outcome.

    Examples
    --------
    >>> from q2_featsel.study.scale import Composition
    >>> ids = ["g__Blautia", "g__Blautia|s__obeum", "g__Blautia|s__producta"]
    >>> table = sparse.csc_array([[5.0, 2.0, 3.0], [4.0, 4.0, 0.0]])
    >>> level = Level.fit(table, Composition(), ids)
    >>> level.name, level.columns(ids).tolist()
    ('species', [1, 2])
    """

    # A taxonomic rank, "totals", "strata" or "leaves". None for lineages that end at several ranks
    # without containing each other.
    name: str | None = None
    # Whether rows of the training table contained other rows.
    nested: bool = False
    # Whether a constant had been added to its values, which `transform` then takes off.
    pseudocount: bool = False

    @classmethod
    def fit(
        cls, table: sparse.csc_array, scale: Scale, feature_ids: Ids, level: str = "auto"
    ) -> "Level":
        """Find out whether the rows contain each other, and which of them to use.

        "auto" takes the species, or the deepest rank that there is, or a stratified table's totals.
        """
        check_choice("level", level, ("auto", *LEVELS))
        wanted = _SYNONYMS.get(level, level)
        tree = Tree.read(feature_ids) if _are_text(feature_ids) else None
        if tree is not None:
            levels = _levels(feature_ids, tree)
            # HUMAnN's total need not be the sum of its strata, but it always counts them.
            if (STRATA in levels and _has_humann_strata(feature_ids)) or tree.holds_sums(
                table, scale
            ):
                return cls(_choose(wanted, levels), nested=True)
        name = _only_level(feature_ids) if tree is None else None
        if wanted not in ("auto", name):
            raise InputError(
                f"`level` is {level!r}, but no row of this table contains another, and its ids "
                f"({quote_some(feature_ids[:2])}) are not all at that level. Leave `level` at "
                "'auto'. To sum features to a rank, use `qiime taxa collapse`."
            )
        return cls(name)

    def columns(self, feature_ids: Ids) -> np.ndarray:
        """The positions of the features to use in any table, whether training saw them or not."""
        used = np.ones(len(feature_ids), bool)
        if not _are_text(feature_ids):
            return np.flatnonzero(used)
        if self.name and (tree := Tree.read(feature_ids)) is not None:
            levels = _levels(feature_ids, tree)
            used = levels == _choose(self.name, levels)
        elif self.nested and self.name in RANKS and _only_level(feature_ids) == self.name:
            used = np.array([rank_of(name) == self.name for name in feature_ids])
        if _has_humann_strata(feature_ids) or not UNPLACED.isdisjoint(feature_ids):
            used &= np.array([_function(name) not in UNPLACED for name in feature_ids])
        return np.flatnonzero(used)

    def transform(
        self, table: sparse.csc_array, feature_ids: Ids
    ) -> tuple[sparse.csc_array, np.ndarray]:
        """Cut a table to this level. Samples may become empty."""
        columns = self.columns(feature_ids)
        ids = np.asarray(feature_ids, dtype=object if _are_text(feature_ids) else None)
        table = take(without_pseudocount(table) if self.pseudocount else table, columns=columns)
        return table, ids if len(columns) == len(ids) else ids[columns]

    def describe(self, feature_ids: Ids, columns: np.ndarray) -> LevelRecord:
        """Say which rows were used: the `columns` among the whole table's ids."""
        name, n_aside = self.name or TOTALS, len(feature_ids) - len(columns)
        unplaced = listed(sorted(UNPLACED & {_function(each) for each in feature_ids}))
        if self.nested:
            rows = _PLAIN_NAMES.get(name, f"{name} rows")
            summary = (
                f"The table's rows contain each other, so only its {rows} were used "
                f"({len(columns):,} of {len(feature_ids):,} rows)"
                f"{f', without {unplaced}' if unplaced else ''}. {LEVEL_HINT}"
            )
        else:
            summary = f"The reads that HUMAnN could not place were set aside: {unplaced}."
        return LevelRecord(name, len(columns), n_aside, summary)


def _are_text(ids: Ids) -> bool:
    return len(ids) > 0 and isinstance(ids[0], str)


def _has_humann_strata(ids: Ids) -> bool:
    return any(_HUMANN_STRATUM.fullmatch(name) and not rank_of(name) for name in some_ids(ids))


def _function(name: str) -> str:
    return name.partition("|")[0].partition(";")[0]


def _levels(ids: Ids, tree: Tree) -> np.ndarray:
    """Each row's level, such that no row of a level contains another of it; None for the rest."""
    ranks = np.array([rank_of(name) for name in ids], dtype=object)
    children, depths = np.flatnonzero(tree.parents >= 0), tree.depths
    if any(ranks[children]):
        # Kraken has kingdoms inside its domains.
        ranks[children[ranks[children] == ranks[tree.parents[children]]]] = None
        return ranks
    if depths.max() <= 1:
        return np.array([TOTALS, STRATA], dtype=object)[depths]
    levels = np.full(len(ids), LEAVES, dtype=object)
    levels[tree.parents[children]] = None
    return levels


def _choose(wanted: str, levels: np.ndarray) -> str:
    found = set(levels)
    offered = [name for name in (*RANKS, TOTALS, STRATA, LEAVES) if name in found]
    if wanted == "auto":
        return next(name for name in ("species", TOTALS, offered[-1]) if name in found)
    if wanted not in found:
        choices = ", ".join(name for name in offered if name != LEAVES) or "auto"
        raise InputError(
            f"The table's rows contain each other, but none is at the level {wanted!r}. Give a "
            f"table that has such rows, or set `level` to one of: {choices}."
        )
    return wanted


def _only_level(ids: Ids) -> str | None:
    """The level of a table that is not nested, if all its rows are at one."""
    if not _are_text(ids):
        return None
    some = some_ids(ids)
    if ranks := {rank_of(name) for name in some} - {None}:
        return ranks.pop() if len(ranks) == 1 else None
    has_bars = all("|" in name or name in UNPLACED for name in some)
    return STRATA if has_bars or _has_humann_strata(ids) else TOTALS
