"""The page that counts selected features by taxon or function."""

import pandas as pd

from q2_featsel.selectors.record import SelectionRun
from q2_featsel.stats.enrichment import Enrichment
from q2_featsel.visualizers.figures.charts import category, colours, layer, quantity
from q2_featsel.visualizers.figures.theme import GREY, INK, ORANGE
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Figure, Section, Table
from q2_featsel.visualizers.signature import feature_table
from q2_featsel.visualizers.text.answer import opening_section, subject
from q2_featsel.visualizers.text.conditions import conditions_section, unknown_conditions
from q2_featsel.wording import count, first_of, listed

SIGNIFICANT = 0.05
TERMS_DRAWN = 20
_HEADINGS = {"level": "Level", "term": "Term", "selected": "Selected", "eligible": "Eligible"}
_HEADINGS |= {"expected": "Expected", "fold": "Fold enrichment", "p_value": "p", "q_value": "q"}
_VERDICTS = [f"Enriched (q ≤ {SIGNIFICANT})", "Not enriched"]


def write_annotation(
    output_dir: str, features: pd.DataFrame, found: Enrichment, run: SelectionRun | None
) -> None:
    """`features` are the selected ones, with their names."""
    remedy = (
        "Give the details to see that, and to test against only the features that were eligible."
    )
    conditions = (
        conditions_section(run, run.features) if run else Section("", [unknown_conditions(remedy)])
    )
    subtitle = f"{len(features):,} of {count(found.n_eligible, 'eligible feature')}"
    if run:
        subtitle = f"{subject(run)} · {subtitle}"
        if not run.tested:
            subtitle += ", ranked, not tested"
    sections = [*_findings(features, found), conditions]
    write_page(output_dir, "What the selection holds", sections, subtitle)


def _findings(features: pd.DataFrame, found: Enrichment) -> list[Section]:
    tests, carried = found.tests, found.carried
    if features.empty:
        return [opening_section("No feature was selected, so there is nothing to count.")]
    if carried.empty:
        return [opening_section(f"No term is known for {first_of(len(features), len(features))}.")]

    held = tests[tests["selected"] > 0].sort_values(
        ["p_value", "selected"], ascending=[True, False]
    )
    method = (
        f"Each of the {count(len(tests), 'term')} that the {found.n_eligible:,} eligible features "
        "carry was tested with Fisher’s exact test (one-sided), and q is Benjamini and Hochberg’s "
        "correction over all terms of one level. The test takes features as independent and "
        "equally easy to detect. Relatives rise and fall together, and common features are "
        "selected more readily, so read an enrichment as a description of the signature."
    )
    figure = _counts_figure(tests, len(features))
    table = Table(
        "terms",
        "Terms of the selected features",
        held.rename(columns=_HEADINGS),
        method,
        formats={"Expected": ".2r", "Fold enrichment": ".1f"},
        pick="Level" if figure.pick else None,
        follows=figure.name if figure.pick else None,
    )
    answer = _conclusion(held, carried["id"].nunique(), len(features), found.n_eligible)
    return [
        opening_section(answer),
        Section("Counts and enrichment", [figure, table]),
        Section("Features", [_features_table(features, carried)]),
    ]


def _conclusion(held: pd.DataFrame, n_annotated: int, n_selected: int, n_eligible: int) -> str:
    coverage = f"Terms are known for {n_annotated:,} of {count(n_selected, 'selected feature')}."
    if n_selected == n_eligible:
        return (
            f"{coverage} Every feature in this importance counts as selected, which leaves nothing "
            "to compare with: set n_features to take only the best."
        )
    enriched = held[held["q_value"] <= SIGNIFICANT]
    if enriched.empty:
        return (
            "No term is enriched: none is more common in the selection than chance allows, "
            f"given the {n_eligible:,} eligible features. {coverage}"
        )
    best, names = enriched.loc[enriched["q_value"].idxmin()], enriched["term"].unique()
    clearest = f"The clearest, {best['term']}," if len(names) > 1 else "It"
    return (
        f"The selection is enriched in {listed(names, 3)} (q ≤ {SIGNIFICANT}). {clearest} has "
        f"{count(best['selected'], 'selected feature')} where chance would give "
        f"{best['expected']:,.2f}. {coverage}"
    )


def _counts_figure(tests: pd.DataFrame, n_selected: int) -> Figure:
    held = tests[tests["selected"] > 0]
    levels = list(held["level"].unique())
    # Open at the clearest enrichment, or else at the finest level whose terms are still shared.
    shared = held.groupby("level")["selected"].agg(lambda counts: counts[counts > 1].sum())
    preferred = [level for level in levels if shared[level] >= n_selected / 2]
    if held["q_value"].min() <= SIGNIFICANT:
        preferred = [held.loc[held["q_value"].idxmin(), "level"]]
    held = held.assign(verdict=[_VERDICTS[q > SIGNIFICANT] for q in held["q_value"]])
    drawn = pd.concat(
        terms.sort_values(["verdict", "selected", "p_value"], ascending=[True, False, True])
        .iloc[:TERMS_DRAWN]
        .sort_values("selected", ascending=False, kind="stable")
        for _, terms in held.groupby("level", sort=False)
    )

    y = category("term")
    x = quantity("selected", "Selected features", axis={"tickMinStep": 1, "format": "d"})
    colour = colours("verdict", [*_VERDICTS, "Expected by chance"], [ORANGE, GREY, INK])
    mark = {"type": "point", "size": 30, "color": INK}
    return Figure(
        "counts",
        "Selected features by term",
        {
            "layer": [
                layer({"type": "bar", "height": {"band": 0.7}}, y=y, x=x, color=colour),
                layer(mark, y=y, x=x | {"field": "expected"}),
            ]
        },
        drawn,
        "Bars count the selected features that carry each term; dots mark what a random draw of as "
        f"many eligible features would give. At most {TERMS_DRAWN} terms are drawn: the "
        "enriched, then the commonest. A feature counts once for each term it has, if any.",
        hover=_HEADINGS,
        pick="level" if len(levels) > 1 else None,
        first_pick=(preferred or levels)[-1],
    )


def _features_table(features: pd.DataFrame, carried: pd.DataFrame) -> Table:
    terms = carried.groupby("id")["term"].agg("; ".join).reindex(features.index).to_frame("Terms")
    # All the ranks together would only repeat the lineage.
    terms = terms if carried["level"].nunique() == 1 else terms[[]]
    return feature_table("features", "Selected features and their terms", features, terms)
