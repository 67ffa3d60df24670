"""The markers on the tree of their lineages."""

from collections import defaultdict
from itertools import islice

import numpy as np
import pandas as pd

from q2_featsel.study.record import StudyRecord
from q2_featsel.study.taxonomy import RANKS, Path, named_taxa, paths_to
from q2_featsel.visualizers.figures.charts import layer
from q2_featsel.visualizers.figures.theme import GREY, MUTED
from q2_featsel.visualizers.outcomes.base import presentation_of
from q2_featsel.visualizers.parts import Figure, Spec
from q2_featsel.visualizers.text.columns import side_heading
from q2_featsel.wording import first_of

MOST_LEAVES = 40
# A marker's own name tells the others.
_BROAD_RANKS = RANKS[: RANKS.index("genus")]
_ROW, _LETTER = 19, 5.6  # pixels


def tree_figures(features: pd.DataFrame, record: StudyRecord) -> list[Figure]:
    presentation = presentation_of(record.outcome)
    known = (id_ for id_, lineage in features["lineage"].items() if named_taxa(lineage))
    placed = features.loc[list(islice(known, MOST_LEAVES))]
    clades = _clades(placed["lineage"]) if len(placed) > 1 else {}
    if not any(clades.values()):
        return []
    placed = placed.loc[sorted(clades, key=clades.__getitem__)]
    rows = _branches(placed.assign(side=presentation.sides(placed)), clades)
    # Both scales are the pixels themselves.
    x, y = ({"field": name, "type": "quantitative", "scale": None} for name in "xy")
    colour = presentation.side_colours(side_heading(record))
    twigs: list[Spec] = [
        {"x": x | {"field": "start"}, "x2": {"field": "x"}, "y": y},
        {"x": x, "y": y | {"field": "top"}, "y2": {"field": "bottom"}},
    ]
    line, words = {"type": "rule", "strokeWidth": 1.5}, {"field": "name"}
    above = {"type": "text", "align": "right", "baseline": "bottom", "dx": -4, "dy": -2}
    layers = [
        *(layer(line | {"color": GREY}, "!datum.side", **twig) for twig in twigs),
        *(layer(line, "datum.side", **twig, color=colour) for twig in twigs),
        layer({"type": "point", "size": 70}, "datum.id && datum.side", x=x, y=y, color=colour),
        layer(above | {"fontSize": 10.5, "color": MUTED}, "!datum.id", x=x, y=y, text=words),
        layer({"type": "text", "align": "left", "dx": 10}, "datum.id", x=x, y=y, text=words),
    ]
    which = first_of(len(placed), len(features))
    if not placed.index.isin(features.index[: len(placed)]).all():
        which += ", of those that have a lineage"
    figure = Figure(
        "tree",
        "The markers in the taxonomy",
        {"width": rows["x"].max(), "height": _ROW * len(placed), "layer": layers},
        rows,
        f"For {which}. A branch is in colour when all the markers drawn on it agree, and grey when "
        "they do not. The clades themselves were not tested, and branch lengths mean nothing.",
        hover={"name": "Name", "level": "Level", "id": "Feature ID", "markers": "Markers"},
    )
    return [figure]


def _clades(lineages: pd.Series) -> dict[str, Path]:
    """The taxa that hold each feature, without a domain that holds them all."""
    taxa = {id_: named_taxa(lineage) for id_, lineage in lineages.items()}
    # A feature known only as a family lies within it; in other hierarchies it is the last level.
    above = {
        id_: tuple(
            t for t in own if t.rank in _BROAD_RANKS or (t.rank not in RANKS and t != own[-1])
        )
        for id_, own in taxa.items()
    }
    root, *others = {own[0] for own in taxa.values()}
    shared = not others and root.rank == RANKS[0]
    return {id_: path[shared:] for id_, path in above.items()}


def _branches(leaves: pd.DataFrame, clades: dict[str, Path]) -> pd.DataFrame:
    """A row for each clade and marker: its branch from `start` to `x`, and its fork."""
    held: dict[Path, list[str]] = defaultdict(list)
    for id_ in leaves.index:
        for path in [(), *paths_to(clades[id_])]:
            held[path].append(id_)

    # A column for each rank, as wide as its longest name.
    columns: dict[Path, int] = {(): 0}
    longest = {0: 0}
    ranks = sorted({path[-1].rank for path in held if path}, key=_depth)
    for path in filter(None, held):
        columns[path] = max(1 + ranks.index(path[-1].rank), 1 + columns[path[:-1]])
        longest[columns[path]] = max(longest.get(columns[path], 0), len(path[-1].name))
    widths = [0, *(14 + _LETTER * longest.get(at, 0) for at in range(1, max(longest) + 1)), 16]
    ends = np.cumsum(widths).round()

    rows, forks = [], defaultdict(list)
    for place, (id_, leaf) in enumerate(leaves.iterrows()):
        y = _ROW * (place + 0.7)
        forks[clades[id_]].append(y)
        rows.append(
            {"name": leaf["label"], "id": id_, "side": leaf["side"], "x": ends[-1], "y": y}
            | {"start": ends[columns[clades[id_]]], "top": y, "bottom": y}
        )
    for path in sorted(held, key=len, reverse=True):
        top, bottom, own = min(forks[path]), max(forks[path]), leaves["side"][held[path]].unique()
        if path:
            forks[path[:-1]].append((top + bottom) / 2)
        rows.append(
            {"name": path[-1].name if path else "", "level": path[-1].rank if path else ""}
            | {"markers": len(held[path]), "side": own[0] if len(own) == 1 else None}
            | {"start": ends[columns[path[:-1]]], "x": ends[columns[path]]}
            | {"y": (top + bottom) / 2, "top": top, "bottom": bottom}
        )
    return pd.DataFrame(rows)


def _depth(rank: str) -> int:
    return RANKS.index(rank) if rank in RANKS else int(rank.split()[-1]) - 1
