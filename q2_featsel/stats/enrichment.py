"""Which terms the features carry, and whether a selection holds more of one than chance gives."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import means_missing, spell
from q2_featsel.study.taxonomy import RANKS, distinct_names, lineages, named_taxa, paths_to

_CODE = re.compile(r"\S*\d\S*")


@dataclass(frozen=True)
class Enrichment:
    # A row for each `level` and `term`: how many features with it are `selected`, `eligible` and
    # `expected` by chance; the `fold` enrichment; `p_value` and `q_value`.
    tests: pd.DataFrame
    # A row for each selected feature (`id`) and each `level` and `term` that it has.
    carried: pd.DataFrame
    n_eligible: int


def taxon_terms(eligible: pd.Index, taxonomy: pd.Series | None, rank: str) -> pd.DataFrame:
    """A row for each feature (`id`) and named taxon (`term`) of its lineage, broad ranks first."""
    known = lineages(eligible, taxonomy)
    if taxonomy is not None:
        _check_ids(eligible, taxonomy.index, "taxonomy")
    elif not known.any():
        raise InputError(
            "There is nothing to count by. Give a `taxonomy`, or a column of feature metadata as "
            "`annotations`."
        )
    paths = {lineage: paths_to(named_taxa(lineage)) for lineage in known.unique()}
    names = distinct_names(path for own in paths.values() for path in own)
    rows = [
        (id_, path[-1].rank, names[path])
        for id_, lineage in known.items()
        for path in paths[lineage]
    ]
    rows.sort(key=lambda row: (RANKS.index(row[1]) if row[1] in RANKS else len(RANKS), row[1]))
    terms = pd.DataFrame(rows, columns=["id", "level", "term"])
    if rank == "all":
        return terms
    if not terms["level"].eq(rank).any():
        raise InputError(
            f"No lineage names a {rank}; they have {quote_some(terms['level'].unique(), 8)}. "
            "Choose another `rank`, or 'all'."
        )
    return terms[terms["level"] == rank]


def column_terms(eligible: pd.Index, column: pd.Series, separator: str | None) -> pd.DataFrame:
    """A row for each feature and each of the terms in its cell."""
    _check_ids(eligible, column.index, "annotations")
    rows = [
        (id_, column.name, term)
        for id_, cell in column.reindex(eligible).dropna().items()
        for term in split_terms(spell(cell), separator)
    ]
    return pd.DataFrame(rows, columns=["id", "level", "term"])


def _check_ids(eligible: pd.Index, described: pd.Index, source: str) -> None:
    if not eligible.isin(described).any():
        raise InputError(
            f"No feature is in the {source}: the features are {quote_some(eligible[:3])} and so "
            f"on, its ids {quote_some(described[:3])}. Give a file whose ids are the features'."
        )


def split_terms(cell: str, separator: str | None = None) -> list[str]:
    if separator:
        pieces = cell.split(separator)
    else:
        # eggNOG's bar is inside its terms (COG0001@2|Bacteria); other tools put it between them.
        runs = re.split(r";" if "@" in cell else r"[;|]", cell)
        pieces = [piece for run in runs for piece in _split_commas(run.strip())]
    terms = (piece.strip() for piece in pieces)
    return list(dict.fromkeys(term for term in terms if term != "-" and not means_missing(term)))


def _split_commas(text: str) -> list[str]:
    """A comma separates codes, but is part of names such as "1,4-glucan"."""
    pieces = [piece.strip() for piece in text.split(",")]
    if all(_CODE.fullmatch(piece) for piece in pieces) and not re.search(r"\d,\d+-", text):
        return pieces
    return re.split(r",(?! |\d+['’]?[-,])", text)


def enrichment(terms: pd.DataFrame, selected: pd.Index, eligible: pd.Index) -> Enrichment:
    """Fisher's one-sided exact test of every term that an eligible feature carries.

    Terms that no selected feature carries are tests too, so they count in the correction,
    which is made within each level.
    """
    carried = terms[terms["id"].isin(selected)]
    if carried.empty:
        return Enrichment(pd.DataFrame(), carried, len(eligible))
    terms = terms.drop_duplicates()
    carriers = terms["id"].isin(selected).groupby([terms["level"], terms["term"]], sort=False)
    tests = carriers.agg(selected="sum", eligible="size").reset_index()
    tests["expected"] = tests["eligible"] * len(selected) / len(eligible)
    tests["fold"] = tests["selected"] / tests["expected"]
    tests["p_value"] = 1.0
    held = tests[tests["selected"] > 0]
    tests.loc[held.index, "p_value"] = np.minimum(
        stats.hypergeom.sf(held["selected"] - 1, len(eligible), held["eligible"], len(selected)), 1
    )
    tests["q_value"] = tests.groupby("level")["p_value"].transform(stats.false_discovery_control)
    return Enrichment(tests, carried, len(eligible))
