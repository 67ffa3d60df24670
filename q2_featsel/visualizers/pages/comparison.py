"""The page that sets several selections side by side."""

from collections.abc import Mapping
from itertools import combinations, compress

import pandas as pd

from q2_featsel.stats.agreement import FEWEST_FOR_CORRELATION, Agreement
from q2_featsel.visualizers.figures.charts import (
    NUMBER_ROWS,
    WHOLE_NUMBERS,
    category,
    layer,
    quantity,
)
from q2_featsel.visualizers.figures.theme import FAINT, INK
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Figure, Part, Section, Spec, Table
from q2_featsel.visualizers.signature import feature_table, taxonomy_cautions, with_names
from q2_featsel.visualizers.text.answer import opening_section
from q2_featsel.visualizers.text.conditions import unknown_conditions
from q2_featsel.wording import count, first_of, listed

MOST_COMBINATIONS = 15
CONSENSUS_ROWS = 25
SCATTER_POINTS = 500


def write_comparison(
    output_dir: str,
    importances: Mapping[str, pd.DataFrame],
    agreement: Agreement,
    taxonomy: pd.Series | None,
    n_features: int | None,
) -> None:
    ranks, consensus = agreement.ranks, with_names(agreement.consensus, taxonomy)
    sizes = ranks.count()
    cautions = [*_id_cautions(importances), *taxonomy_cautions(consensus, taxonomy)]
    if whole := listed(name for name, frame in importances.items() if len(frame) == sizes[name]):
        cautions.append(
            f"Every feature that is listed in {whole} has a weight, and so counts as selected. "
            "Set n_features to compare only the best."
        )
    tiles = {f"selected by {name}": f"{size:,}" for name, size in sizes.items()}
    sections = [opening_section(_conclusion(consensus, sizes), cautions, tiles)]
    if not ranks.empty:
        sections += [
            Section("Overlap", [_overlap_figure(agreement)]),
            Section("Rank agreement", [_pairs_table(agreement), *_rank_figure(ranks, consensus)]),
            Section("Consensus", [_grid(ranks, consensus), _consensus_table(ranks, consensus)]),
        ]
    remark = unknown_conditions("The action summarize shows that, from each selection’s details.")
    subtitle = listed(importances)
    if n_features:
        subtitle += f" · the best {n_features} of each"
    write_page(output_dir, "Selections compared", [*sections, Section("", [remark])], subtitle)


def _id_cautions(importances: Mapping[str, pd.DataFrame]) -> list[str]:
    return [
        f"{first} and {second} have no feature id in common, selected or not. If they come from "
        "tables with different kinds of ids, collapse both tables to one taxonomic rank first."
        for first, second in combinations(importances, 2)
        if not importances[first].index.isin(importances[second].index).any()
    ]


def _conclusion(consensus: pd.DataFrame, sizes: pd.Series) -> str:
    if consensus.empty:
        return "None of these selections holds any feature, so there is nothing to compare."
    most = consensus["votes"].max()
    total = f"Together they hold {count(len(consensus), 'feature')}."
    if empty := listed(sizes.index[sizes == 0]):
        total += f" Nothing was selected by {empty}."
    if most == 1:
        return f"These selections have no feature in common. {total}"
    agreed = consensus[consensus["votes"] == most]
    who = f"{most} of the {len(sizes)}"
    if most == len(sizes):
        who = "both" if most == 2 else f"all {most}"
    return (
        f"{count(len(agreed), 'feature is', 'features are')} in {who} selections: "
        f"{listed(agreed['label'], 3)}. {total}"
    )


def _overlap_figure(agreement: Agreement) -> Figure:
    """An UpSet plot on its side."""
    names, patterns, counts = list(agreement.ranks), agreement.combinations, agreement.counts
    # The page's first sentence is about the combinations of most selections, so always draw them.
    widest = patterns.sum(axis=1) == patterns.sum(axis=1).max()
    kept = sorted(range(len(counts)), key=lambda i: (not widest[i], -counts[i]))
    kept = kept[: max(MOST_COMBINATIONS, min(widest.sum(), 4 * MOST_COMBINATIONS))]
    order = sorted(kept, key=lambda i: (-patterns[i].sum(), -counts[i]))
    rows = pd.DataFrame(
        {
            "row": row,
            "selected_by": listed(compress(names, patterns[i]))
            + ("" if patterns[i].all() else " only"),
            "features": counts[i],
            "selection": name,
            "member": "yes" if member else "no",
        }
        for row, i in enumerate(order)
        for name, member in zip(names, patterns[i], strict=True)
    )
    y, x = category("row", axis=None), _selections_axis(names)
    dot, marked = {"type": "point", "size": 110}, "datum.member == 'yes'"
    dots = [
        layer(dot | {"color": FAINT}, y=y, x=x),
        layer({"type": "line", "color": INK}, marked, y=y, x=x, detail={"field": "row"}),
        layer(dot | {"color": INK}, marked, y=y, x=x),
    ]
    size = quantity("features", "Features", axis=WHOLE_NUMBERS)
    label = {"type": "text", "align": "left", "dx": 5}
    bars = {
        "transform": [NUMBER_ROWS | {"groupby": ["row"]}, {"filter": "datum.place == 1"}],
        "layer": [
            layer({"type": "bar", "height": {"band": 0.7}}, y=y, x=size),
            layer(label, y=y, x=size, text=quantity("features", format=",d")),
        ],
    }
    caption = "Each bar counts the features that the marked selections hold and the others do not."
    if len(order) < len(counts):
        caption += f" These are {len(order)} of {len(counts)}: the widest, then the largest."
    return Figure(
        "overlap",
        "Features in each combination of selections",
        {"hconcat": [{"width": min(52 * len(names), 260), "layer": dots}, {"width": 300, **bars}]},
        rows,
        caption,
        hover={"selected_by": "Selected by", "features": "Features"},
    )


def _selections_axis(names: list[str]) -> dict[str, object]:
    axis = {"orient": "top", "domain": False, "ticks": False, "labelPadding": 6, "labelLimit": 130}
    if len(names) > 4 or max(map(len, names)) > 6:
        axis |= {"labelAngle": -40}
    return category("selection", scale={"domain": names}, axis=axis)


def _pairs_table(agreement: Agreement) -> Table:
    headings = ["First", "Second", "Shared", "In either", "Jaccard", "Spearman"]
    return Table(
        "pairs",
        "Agreement of each pair",
        pd.DataFrame(agreement.pairs, columns=headings),
        "Jaccard’s index is the share of either’s features that both hold. Spearman’s correlation "
        "compares the order of the shared features, and needs at least "
        f"{FEWEST_FOR_CORRELATION}.",
        formats={"Jaccard": ".2f", "Spearman": ".2f"},
    )


def _rank_figure(ranks: pd.DataFrame, consensus: pd.DataFrame) -> list[Part]:
    pairs = []
    for first, second in combinations(ranks.columns, 2):
        shared = ranks[[first, second]].dropna().sort_values(first).astype(int)
        # Take every k-th feature: the best ones alone would understate the agreement.
        shared = shared.iloc[:: len(shared) // (SCATTER_POINTS + 1) + 1]
        pairs.append(
            consensus.loc[shared.index, ["id", "name"]].assign(
                pair=f"{first} and {second}",
                first=first,
                second=second,
                first_rank=shared[first],
                second_rank=shared[second],
            )
        )
    rows = pd.concat(pairs)
    if rows.empty:
        return []

    def rank(side: str) -> Spec:
        axis = {"title": {"expr": f"'Rank in ' + data('rows')[0].{side}"}, **WHOLE_NUMBERS}
        return {"field": f"{side}_rank", "type": "quantitative", "axis": axis, "scale": {}}

    spec = layer({"type": "point", "opacity": 0.75}, x=rank("first"), y=rank("second"))
    figure = Figure(
        "ranks",
        "Ranks of the shared features",
        {**spec, "width": 360, "height": 300},
        rows,
        f"Rank 1 is the best. Past {SCATTER_POINTS} features, an even sample is drawn.",
        hover={"name": "Name", "id": "Feature ID"}
        | {f"{side}_rank": ("Rank in", side) for side in ("first", "second")},
        pick="pair" if ranks.shape[1] > 2 else None,
    )
    return [figure]


def _grid(ranks: pd.DataFrame, consensus: pd.DataFrame) -> Figure:
    top = consensus.iloc[:CONSENSUS_ROWS][["id", "label", "lineage"]]
    rows = pd.concat(
        top.assign(selection=name, rank=ranks[name].astype("Int64")) for name in ranks.columns
    )
    y, x = category("label"), _selections_axis(list(ranks.columns))
    cell = {"type": "rect", "stroke": "white", "strokeWidth": 2}
    held = "isValid(datum.rank)"
    spec = {
        "width": {"step": 64 if ranks.shape[1] <= 8 else 40},
        "layer": [
            layer(cell | {"color": "#f5f7fa"}, y=y, x=x),
            layer(cell | {"color": "#bcdcf0"}, held, y=y, x=x),
            layer("text", held, y=y, x=x, text={"field": "rank"}),
        ],
    }
    return Figure(
        "consensus-ranks",
        "Each feature’s rank in each selection",
        spec,
        rows,
        f"For {first_of(len(top), len(consensus), 'feature')}, in the order of the table below. "
        "An empty cell is a feature that was not selected.",
        hover={"id": "Feature ID", "lineage": "Lineage", "selection": "Selection", "rank": "Rank"},
    )


def _consensus_table(ranks: pd.DataFrame, consensus: pd.DataFrame) -> Table:
    numbers = consensus[["votes", "score"]].set_axis(["Selections", "Score"], axis=1)
    numbers = numbers.join(ranks.astype("Int64").add_prefix("Rank in "))
    return feature_table(
        "consensus",
        "Consensus",
        consensus,
        numbers,
        "Features are ordered by how many selections hold them, then by score. In a selection of k "
        "features, rank r earns (k − r + 1) / k; the score is the mean over the selections, and 1 "
        "for a feature that is first in all. The TSV is QIIME 2 metadata, for feature-table "
        "filter-features.",
        formats={"Score": ".2f"},
        pick="Selections",
    )
