"""The Fizzy paper's Tables 1 to 5 and Figs. 2 and 3."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from papers import published
from papers.run import Run, described, ids_of, select
from q2_featsel.methods.views import find_markers
from q2_featsel.runtime import random_stream
from q2_featsel.selectors.base import Selector, importance_by_rank
from q2_featsel.selectors.forest import ForestSelector
from q2_featsel.selectors.lasso import LassoSelector
from q2_featsel.selectors.lefse import LefseSelector
from q2_featsel.selectors.mutual_info import MutualInfoSelector
from q2_featsel.selectors.npfs import NPFSSelector
from q2_featsel.stats.summary import describe
from q2_featsel.study.study import Study
from q2_featsel.study.taxonomy import lineages, name_features, named_taxa
from q2_featsel.visualizers.pages.performance import run_time_figure
from q2_featsel.visualizers.pages.report import write_differences
from q2_featsel.visualizers.parts import Links, Paragraph, Part, Table
from q2_featsel.wording import count

DIET, METAHIT, CAPORASO = "agp-diet", "metahit-kegg", "caporaso-oral"
OMNIVORE, VEGETARIAN = "Omnivore", "Veggie"
N_RANKED, N_SHOWN = 500, 15

# The nearest that our selectors come to Fizzy's own settings.
FIZZY_BINS: dict[str, Any] = {"binning": "uniform", "bins": 24, "depth_correction": "none"}
FIZZY_LASSO: dict[str, Any] = {"loss": "squared", "folds": 5, "abundance": "raw"}
AS_FIZZY, DEFAULTS = "Fizzy’s settings", "Our defaults"


def diet(run: Run) -> list[Part]:
    """Tables 1 to 4, the lasso, and Fig. 2."""
    study = run.study(DIET, run.column(DIET, "diet"), [VEGETARIAN, OMNIVORE])
    taxonomy, effort = run.taxonomy(DIET), run.effort
    shuffle = random_stream(0, "papers").permutation(len(study.rows))
    shuffled = replace(study, outcome=study.outcome.subset(shuffle))

    def both(as_fizzy: Selector, default: Selector, of: Study = study) -> dict[str, list[str]]:
        return {AS_FIZZY: select(as_fizzy, of), DEFAULTS: select(default, of)}

    ranker = MutualInfoSelector("jmi", N_RANKED, **FIZZY_BINS)
    jmi = both(ranker, MutualInfoSelector("jmi", N_RANKED))
    n_bootstraps, picks = effort.npfs_bootstraps, effort.npfs_picks
    resamplers = (
        NPFSSelector("jmi", picks=picks, n_bootstraps=n_bootstraps, fdr=1, **FIZZY_BINS),
        NPFSSelector("jmi", n_bootstraps=effort.bootstraps),
    )
    npfs, npfs_of_noise = both(*resamplers), both(*resamplers, shuffled)
    forest = {DEFAULTS: select(ForestSelector(N_RANKED, n_estimators=effort.trees), study)}
    lefse = LefseSelector()
    lasso = both(LassoSelector(**FIZZY_LASSO), LassoSelector())

    def ranked(number: int, method: str, otus: Sequence[int], ours: dict[str, list[str]]) -> Table:
        return _ranking_table(number, method, list(map(str, otus)), ours, study, taxonomy)

    two_part = [select(NPFSSelector(), each) for each in (study, shuffled)]
    selections = {
        "JMI (Table 1)": (published.JMI_OTUS, jmi),
        "NPFS-JMI (Table 2)": (published.NPFS_OTUS, npfs),
        "NPFS-JMI, labels shuffled once": (published.NPFS_OTUS, npfs_of_noise),
        "NPFS, two-part test": (published.NPFS_OTUS, {DEFAULTS: two_part[0]}),
        "The same, labels shuffled once": (published.NPFS_OTUS, {DEFAULTS: two_part[1]}),
        "Random forest (Table 3)": (published.FOREST_OTUS, forest),
        "LEfSe": ((), {DEFAULTS: select(lefse, study)}),
        "Lasso (1 OTU in the paper)": ((), lasso),
    }
    return [
        Paragraph(
            f"The paper has over 2,900 samples and 25,000 OTUs. Here: {described(DIET, study)}. "
            "Fizzy’s settings are 24 bins of equal width; NPFS’s published rule, here with "
            f"{picks:,} picks in each of {n_bootstraps} bootstraps; and a squared-loss lasso on "
            "the table’s own values."
        ),
        ranked(1, "JMI", published.JMI_OTUS, jmi),
        ranked(2, "NPFS-JMI", published.NPFS_OTUS, npfs),
        ranked(3, "random forest", published.FOREST_OTUS, forest),
        *_lefse_tables(study, lefse, taxonomy),
        _sizes_table(selections),
        _differences_table(study, jmi[AS_FIZZY], taxonomy),
        _differences_page(run, study, ranker, jmi[AS_FIZZY]),
    ]


def _sizes_table(selections: Mapping[str, tuple[Sequence[int], dict[str, list[str]]]]) -> Table:
    rows = []
    for method, (otus, ours) in selections.items():
        theirs = set(map(str, otus))
        for settings, ids in ours.items():
            found = [len(theirs & {*part}) if theirs else None for part in (ids, ids[:N_SHOWN])]
            rows.append((method, settings, len(ids), *found))
    columns = ["Method", "With", "Kept", "Of the published 15", f"Among our first {N_SHOWN}"]
    return Table(
        "fizzy-sizes",
        "How many features each method keeps",
        pd.DataFrame(rows, columns=columns),
        "Shuffled labels have no markers, so all that is kept there is false.",
    )


def _ranks(ids: Sequence[str], ranking: Sequence[str]) -> list[int | None]:
    return [ranking.index(id_) + 1 if id_ in ranking else None for id_ in ids]


def _labels(ids: Sequence[str], taxonomy: pd.Series | None) -> pd.Series:
    names = name_features(ids, taxonomy)["name"]
    return pd.Series([id_ if name == id_ else f"{name} ({id_})" for id_, name in names.items()])


def _ranking_table(
    number: int,
    method: str,
    otus: list[str],
    ours: Mapping[str, list[str]],
    study: Study,
    taxonomy: pd.Series | None,
) -> Table:
    columns = {"Rank": range(1, N_SHOWN + 1), "Published": _labels(otus, taxonomy)}
    first = next(iter(ours))
    columns["Its rank here"] = _ranks(otus, ours[first])
    columns |= {name: _labels(ids[:N_SHOWN], taxonomy) for name, ids in ours.items()}
    found = [
        f"{name} give {count(len(ids), 'OTU')}, with {len({*otus} & {*ids})} of these; "
        f"{len({*otus} & {*ids[:N_SHOWN]})} in the first {N_SHOWN}."
        for name, ids in ours.items()
    ]
    caption = (
        f"This table holds {len({*otus} & {*study.feature_ids})} of the published OTUs. "
        f"{' '.join(found)} The third column is under “{first}”."
    )
    title = f"Fizzy’s Table {number}: {method}"
    return Table(f"fizzy-table-{number}", title, pd.DataFrame(columns), caption)


def _lefse_tables(study: Study, lefse: Selector, taxonomy: pd.Series | None) -> list[Part]:
    """The paper lists taxa of any rank, and we select OTUs."""
    selected = ids_of(lefse.selected_, study)
    present = study.feature_ids[np.diff(study.table.indptr) > 0]
    lineage = lineages(present, taxonomy)
    names = {text: {taxon.name for taxon in named_taxa(text)} for text in lineage.unique()}
    rows = []
    for taxon in published.LEFSE_TAXA:
        members = [id_ for id_, text in lineage.items() if taxon in names[text]]
        rows.append((taxon, len(members), len({*members} & {*selected})))
    taxa = pd.DataFrame(rows, columns=["Published taxon", "Its OTUs here", "Selected here"])
    ours = pd.DataFrame({"Rank": range(1, len(selected) + 1), "OTU": _labels(selected, taxonomy)})
    ours["Higher in"] = lefse.details_.loc[selected, "higher_in"].to_numpy()
    return [
        Table("fizzy-table-4", "Fizzy’s Table 4: LEfSe’s published taxa", taxa),
        Table("fizzy-table-4-ours", "Fizzy’s Table 4: the OTUs that LEfSe selects here", ours),
    ]


def _differences_table(study: Study, ranking: list[str], taxonomy: pd.Series | None) -> Table:
    otus = list(map(str, published.DIFFERENCES))
    summary = pd.DataFrame(describe(study), study.feature_ids).reindex(otus)
    vegetarians, omnivores = (summary[f"mean:{name}"] for name in study.outcome.classes)
    rows = pd.DataFrame({"OTU": _labels(otus, taxonomy), "JMI rank here": _ranks(otus, ranking)})
    rows["Published"] = list(published.DIFFERENCES.values())
    rows["Here"] = 1000 * (omnivores - vegetarians).to_numpy()
    return Table(
        "fizzy-figure-2",
        "Fizzy’s Fig. 2: the published OTUs",
        rows,
        "Mean relative abundance in omnivores less that in vegetarians, in thousandths. Of the "
        f"{rows['Here'].count()} in this table, {(rows['Published'] * rows['Here'] > 0).sum()} "
        "have the published sign.",
        dict.fromkeys(["Published", "Here"], ".2f"),
    )


def _differences_page(run: Run, study: Study, ranker: Selector, ranking: list[str]) -> Links:
    importance = pd.DataFrame({"importance": importance_by_rank(len(ranking))}, ranking)
    markers = find_markers(study, importance, run.taxonomy(DIET), N_SHOWN)
    folder, address = run.page("fizzy-figure-2")
    write_differences(folder, markers, ranker.record_)
    return Links({f"Fizzy’s Fig. 2: the largest differences in JMI’s first {N_RANKED}": address})


def metahit(run: Run) -> list[Part]:
    """Table 5."""
    taxonomy, tables = run.taxonomy(METAHIT), []
    for column, pfams in published.PFAMS.items():
        study = run.study(METAHIT, run.column(METAHIT, column))
        columns = {"Outcome": column, "Rank": range(1, len(pfams) + 1), "Published": pfams}
        for name, settings in [(AS_FIZZY, FIZZY_BINS), (DEFAULTS, {})]:
            selector = MutualInfoSelector("mim", len(pfams), **settings)
            columns[name] = _labels(select(selector, study), taxonomy)
        tables.append(pd.DataFrame(columns))
    return [
        Paragraph(
            f"The paper ranks Pfam families. Here: {described(METAHIT, study)}. Unless these are "
            "Pfams too, no id can match."
        ),
        Table("fizzy-table-5", "Fizzy’s Table 5: MIM", pd.concat(tables)),
    ]


def run_times(run: Run) -> list[Part]:
    """Fig. 3."""
    study, effort = run.study(CAPORASO, run.column(CAPORASO, "sex")), run.effort
    selectors: dict[str, list[Selector]] = {
        name: [MutualInfoSelector(name, size, **FIZZY_BINS) for size in effort.timed_sizes]
        for name in ("mim", "mrmr", "jmi")
    }
    selectors["random-forest"] = [
        ForestSelector(size, n_estimators=effort.trees) for size in effort.timed_sizes
    ]
    selectors["npfs-mim"] = [
        NPFSSelector("mim", n_bootstraps=effort.npfs_bootstraps, fdr=1, **FIZZY_BINS)
    ]
    selectors["lasso"] = [LassoSelector(**FIZZY_LASSO)]
    rows = []
    for name, sized in selectors.items():
        sized[0].fit_study(study)  # The first call in a process also loads the compiled code.
        for selector in sized:
            started = time.thread_time()
            n_selected = len(selector.fit_study(study).selected_)
            rows.append((name, n_selected, time.thread_time() - started))
    return [
        Paragraph(
            f"Fizzy’s Fig. 3, with its settings, on {described(CAPORASO, study)}. Only the cost "
            "is measured: samples from so few people support no claim about sex."
        ),
        run_time_figure(
            pd.DataFrame(rows, columns=["selector", "n_selected", "seconds"]),
            "Processor time on one thread. NPFS and the lasso decide their own size.",
        ),
    ]
