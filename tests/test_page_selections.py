"""`compare` and `annotate`, against set arithmetic and scipy."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import qiime2
from scipy import stats

from q2_featsel.errors import InputError
from q2_featsel.methods.selection import mutual_info
from q2_featsel.methods.views import annotate, compare
from q2_featsel.stats.enrichment import enrichment, split_terms, taxon_terms
from tests.browser import in_both_browsers
from tests.page_inputs import importance_of, study
from tests.shared_data import load

LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def test_three_selections(view):
    lists = {"one": "abcdef", "two": "cabdxy", "=three": "az"}
    first, second, third = (importance_of(ids, LETTERS) for ids in lists.values())
    page = view(compare, first, -second, [third], names=["one, two, =three"])
    assert "1 feature is in all 3 selections: a. Together they hold 9 features." in page.text

    scale = "concat_1_x"
    bars = page.marks("overlap", "rect")
    sizes = {
        bar["selected_by"]: page.value_at("overlap", scale, bar["drawn"]["width"]) for bar in bars
    }
    assert sizes == pytest.approx(
        {"one, two and =three": 1, "one and two only": 3}
        | {"one only": 2, "two only": 2, "=three only": 1}
    )
    pair, *others = page.tsv("pairs")
    assert float(pair["Jaccard"]) == 4 / 8
    assert float(pair["Spearman"]) == pytest.approx(stats.spearmanr([1, 2, 3, 4], [2, 3, 1, 4])[0])
    assert [other["Spearman"] for other in others] == ["", ""]

    dots = {
        dot["id"]: (dot["first_rank"], dot["second_rank"]) for dot in page.marks("ranks", "symbol")
    }
    assert dots == {"a": (1, 2), "b": (2, 3), "c": (3, 1), "d": (4, 4)}
    page.pick("ranks", "two and =three")
    assert {"Rank in two", "Rank in =three"} <= set(page.labels("ranks"))

    consensus = page.tsv("consensus")
    assert "".join(row["Feature ID"] for row in consensus) == "acbdzexfy"
    assert float(consensus[0]["Score"]) == pytest.approx((1 + 5 / 6 + 1) / 3)
    drawn = {
        (t["selection"], t["id"]): t["drawn"]["text"] for t in page.marks("consensus-ranks", "text")
    }
    assert drawn == {
        (name, id_): rank for name, ids in lists.items() for rank, id_ in enumerate(ids, 1)
    }


def test_selections_with_nothing_in_common(view, tmp_path):
    first, second = importance_of("abc", "abcd"), importance_of("xyz", "xyz")
    page = view(compare, first, second, n_features=2)
    assert "no feature in common. Together they hold 4 features" in page.text
    assert "no feature id in common, selected or not" in page.text
    with pytest.raises(InputError, match="2 selections, but `names` holds 1"):
        compare(tmp_path, first, second, names=["same", "same"])


def test_the_overlap_that_is_announced_is_drawn(view):
    # Each pair has two features of its own, and one feature is in all six.
    pairs = list(combinations(range(6), 2))
    lists = [["all", *(f"{p}{x}" for p in pairs if i in p for x in "ab")] for i in range(6)]
    first, second, *others = (importance_of(ids, [*ids, "none"]) for ids in lists)
    page = view(compare, first, second, others)
    assert page.answer.startswith("1 feature is in all 6 selections")
    top = min(page.marks("overlap", "rect"), key=lambda bar: bar["drawn"]["y"])
    assert (top["features"], top["selected_by"].count(",")) == (1, 4)


@pytest.mark.parametrize("names", [["id", "name"], ["rank", "score"], ["first", "label"]])
def test_the_agreed_features_download_as_metadata_under_any_names(view, tmp_path, names):
    first, second = (importance_of(ids, LETTERS) for ids in ("abcd", "dcxy"))
    page = view(compare, first, second, taxonomy=pd.Series("g__Dorea", LETTERS), names=names)
    page.browser.hover("#ranks .mark-symbol.role-mark path")
    assert page.each("#hover span")[-2:] == [f"Rank in {name}" for name in names]
    page.pick("consensus", "2")
    (tmp_path / "agreed.tsv").write_bytes(page.download("consensus", "TSV"))
    agreed = qiime2.Metadata.load(str(tmp_path / "agreed.tsv")).to_dataframe()
    assert agreed[f"Rank in {names[0]}"].to_dict() == {"c": 3, "d": 4}


def assert_fishers_test(rows, carriers, selected, eligible):
    """`carriers` maps every term to the features that have it."""
    p_values = {}
    for term, ids in carriers.items():
        crossed = pd.crosstab(eligible.isin(ids), eligible.isin(selected))
        p_values[term] = stats.fisher_exact(crossed, alternative="greater").pvalue
    p = pd.Series(p_values).sort_values()
    q = (p * len(p) / np.arange(1, len(p) + 1))[::-1].cummin()
    assert {row["Term"] for row in rows} == {
        t for t in carriers if set(carriers[t]) & set(selected)
    }
    for row in rows:
        term = row["Term"]
        assert int(row["Selected"]) == len(set(carriers[term]) & set(selected))
        assert (float(row["p"]), float(row["q"])) == pytest.approx((p[term], q[term]))


def test_taxa_are_tested_against_the_eligible_features(view):
    inputs = study()
    importance, details = inputs.select(mutual_info, n_features=8, min_prevalence=0.25)
    eligible = inputs.counts.columns[(inputs.counts > 0).mean() >= 0.25]
    assert 8 < len(eligible) < 60
    page = view(annotate, importance, inputs.taxonomy, details, rank="genus")
    genera = inputs.taxonomy[eligible].str.split("g__").str[1]
    assert_fishers_test(
        page.tsv("terms"), genera.groupby(genera).groups, importance.index[:8], eligible
    )


def test_several_terms_for_each_feature(view):
    cells = ["ko:K1,ko:K2"] * 5 + ["ko:K2;ko:K2", "-", None] + ["ko:K3|ko:K2", "ko:K4", "ko:K5"] * 6
    frame = pd.DataFrame({"KEGG": cells}, pd.Index(LETTERS, name="feature-id"))
    column = qiime2.Metadata(frame).get_column("KEGG")
    page = view(annotate, importance_of("abcdegi", LETTERS), annotations=column)
    carriers = {
        f"ko:K{k}": frame.index[frame["KEGG"].str.contains(f"K{k}", na=False)] for k in range(1, 6)
    }
    assert_fishers_test(page.tsv("terms"), carriers, list("abcdegi"), frame.index)
    assert "enriched in ko:K1" in page.text
    assert "known for 6 of 7 selected" in page.text
    bars = page.marks("counts", "rect")
    drawn = {bar["term"]: page.value_at("counts", "x", bar["drawn"]["width"]) for bar in bars}
    assert drawn == pytest.approx({"ko:K2": 6, "ko:K1": 5, "ko:K3": 1})


@pytest.mark.parametrize(
    ("cell", "terms"),
    [
        ("GO:0001, GO:0002", ["GO:0001", "GO:0002"]),
        ("Glycine, serine metabolism; Glycolysis", ["Glycine, serine metabolism", "Glycolysis"]),
        ("Glycolysis,TCA cycle", ["Glycolysis", "TCA cycle"]),
        ("1,4-alpha-glucan synthesis", ["1,4-alpha-glucan synthesis"]),
        ("1.1.1.1,2.7.1.-", ["1.1.1.1", "2.7.1.-"]),
        ("COG1@1|root,COG1@2|Bacteria", ["COG1@1|root", "COG1@2|Bacteria"]),
        ("NA", []),
    ],
)
def test_cells_are_split_into_terms(cell, terms):
    assert split_terms(cell) == terms


def test_a_separator_can_be_named():
    assert split_terms("a,b / c", "/") == ["a,b", "c"]


def test_random_selections_are_rarely_enriched_at_any_rank():
    taxonomy = load("crc-5cohorts").taxonomy["Taxon"]
    terms, rng = taxon_terms(taxonomy.index, taxonomy, "all"), np.random.default_rng(0)
    draws = (pd.Index(rng.choice(taxonomy.index, 30, replace=False)) for _ in range(100))
    tests = [enrichment(terms, drawn, taxonomy.index).tests for drawn in draws]
    assert np.mean([each["q_value"].min() <= 0.05 for each in tests]) <= 0.08


def test_annotate_says_what_it_lacks(view, tmp_path):
    importance = importance_of("ab", LETTERS)
    taxonomy = pd.Series("k__Bacteria; p__Firmicutes", LETTERS)
    for message, arguments in [
        ("nothing to count by", {}),
        ("No feature is in the taxonomy", {"taxonomy": taxonomy.rename(str.upper)}),
        ("No lineage names a genus", {"taxonomy": taxonomy, "rank": "genus"}),
    ]:
        with pytest.raises(InputError, match=message):
            annotate(tmp_path, importance, **arguments)
    assert "nothing to compare with" in view(annotate, importance + 1, taxonomy).text


def test_a_family_of_uncertain_place_is_a_term_and_homonyms_are_two(view):
    lineages = (
        ["c__Clostridia; o__Clostridiales; f__Clostridiales_Family_XI_Incertae_Sedis"] * 4
        + ["c__Clostridia; o__Tissierellales; f__Family_XI"] * 2
        + ["c__Bacilli; o__Bacillales; f__Family_XI"] * 10
        + ["c__Bacilli; o__Bacillales; f__Incertae_Sedis"] * 10
    )
    taxonomy = pd.Series(lineages, LETTERS)
    page = view(annotate, importance_of("abcdegz", LETTERS), taxonomy, rank="family")
    assert {row["Term"]: row["Eligible"] for row in page.rows("terms")} == {
        "Clostridiales Family XI Incertae Sedis": "4",
        "Family XI (Tissierellales)": "2",
        "Family XI (Bacillales)": "10",
    }
    assert "enriched in Clostridiales Family XI Incertae Sedis" in page.answer


@in_both_browsers
def test_menu_figure_and_table_agree_after_going_back(view, tmp_path):
    taxonomy = study().taxonomy
    page = view(annotate, importance_of(taxonomy.index[:9], taxonomy.index), taxonomy)
    (first,) = page.each("#counts select", "node.value")
    assert first != "genus"
    page.pick("counts", "genus")
    (tmp_path / "elsewhere.html").write_text("<!DOCTYPE html>")
    page.browser.goto((tmp_path / "elsewhere.html").as_uri(), 1100)
    page.browser.back()
    page.assert_drawn()
    assert page.each("#counts select", "node.value") == ["genus"]
    assert {bar["level"] for bar in page.marks("counts", "rect")} == {"genus"}
    assert {row["Level"] for row in page.rows("terms")} == {"genus"}
