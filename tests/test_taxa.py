import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from q2_featsel.study.taxonomy import name_features, named_taxa, rank_of, short_name

GREENGENES = "k__Bacteria; p__Bacteroidetes; c__Bacteroidia; o__Bacteroidales; "
SILVA = "d__Bacteria; p__Firmicutes; c__Clostridia; o__Oscillospirales; f__Oscillospiraceae; "
METAPHLAN = "k__Bacteria|p__Firmicutes|c__Clostridia|o__Clostridiales|f__Lachnospiraceae|"


@pytest.mark.parametrize(
    ("lineage", "expected"),
    [
        (GREENGENES + "f__Rikenellaceae; g__Alistipes; s__putredinis", "Alistipes putredinis"),
        (GREENGENES + "f__Rikenellaceae; g__; s__", "Rikenellaceae"),
        (GREENGENES + "f__[Paraprevotellaceae]; g__[Prevotella]; s__", "[Prevotella]"),
        (GREENGENES + "f__S24-7; g__; s__", "Bacteroidales S24-7"),
        (GREENGENES + "__;__", "Bacteroidales"),
        (SILVA + "g__UCG-002; s__uncultured_bacterium", "Oscillospiraceae UCG-002"),
        (SILVA + "g__uncultured; s__gut_metagenome", "Oscillospiraceae"),
        (SILVA + "g__Oscillibacter; s__Oscillibacter_sp.", "Oscillibacter"),
        ("D_0__Bacteria;D_1__Firmicutes;D_2__Bacilli;Ambiguous_taxa", "Bacilli"),
        ("d__Bacteria;p__Bacillota_A;g__Blautia_A;s__Blautia_A wexlerae", "Blautia A wexlerae"),
        (METAPHLAN + "g__Roseburia|s__Roseburia_hominis", "Roseburia hominis"),
        (METAPHLAN + "g__Dorea|s__Dorea_unclassified", "Dorea"),
        (METAPHLAN + "g__Dorea|s__Dorea_longicatena|t__SGB4581", "Dorea longicatena SGB4581"),
        ("Root;Bacteria;Firmicutes;Bacilli;Other", "Bacilli"),
        ("Bacteria(100);Firmicutes(98);Firmicutes_unclassified(98);", "Firmicutes"),
        ("Bacteria;Firmicutes;Bacilli;Bacillales;Bacillaceae;Bacillus;cereus", "Bacillus cereus"),
        ("Metabolism; Lipid_Metabolism; Fatty_acid_biosynthesis", "Fatty acid biosynthesis"),
        ("o__Clostridiales; f__Family_XI; g__", "Clostridiales Family XI"),
        ("o__Helotiales; f__Helotiales_fam_Incertae_sedis", "Helotiales"),
        ("f__Lachnospiraceae; g__Lachnospiracea_incertae_sedis", "Lachnospiraceae"),
        ("Bacteria;Firmicutes;LachnospiraceaeIncertaeSedis", "Firmicutes"),
        ("Unassigned", ""),
        ("Root", ""),
    ],
)
def test_short_names(lineage, expected):
    assert short_name(lineage) == expected


def test_ranks_come_from_prefixes_or_from_places_under_a_domain():
    assert named_taxa("k__Fungi; g__Candida")[1].rank == "genus"
    assert named_taxa("Root;Bacteria;Firmicutes")[1].rank == "phylum"
    assert named_taxa("Metabolism;Lipids")[1].rank == "level 2"


def test_features_keep_their_ids_and_stay_apart():
    taxonomy = pd.Series({"0012": "g__Dorea", "1e5": "g__Dorea", "x_1": "Unassigned"})
    names = name_features(["0012", "1e5", "x_1", "y_2", METAPHLAN + "g__Blautia"], taxonomy)
    assert list(names["label"]) == ["Dorea (0012)", "Dorea (1e5)", "x_1", "y_2", "Blautia"]
    ids = ["Bacteria;Firmicutes", "K00001;K00002", "ab__12"]
    assert list(name_features(ids)["name"]) == ["Firmicutes", *ids[1:]]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text("ab;_g ", min_size=1, max_size=16), st.text("ab;_g1 ", max_size=6)))
def test_labels_are_unique(taxonomy):
    assert name_features(taxonomy, pd.Series(taxonomy, dtype=object))["label"].is_unique


@pytest.mark.parametrize(
    ("feature_id", "rank"),
    [
        ("k__Bacteria|p__Firmicutes", "phylum"),
        ("k__Bacteria;p__Firmicutes;__", "class"),
        ("D_0__Bacteria;D_1__Firmicutes;", "phylum"),
        ("root|cellular organisms|Bacteria|Firmicutes|Bacilli", "class"),
        ("Bacteria.Firmicutes", "phylum"),
        ("g__Blautia|s__obeum", "species"),
        ("PWY-5100|g__Blautia.s__obeum", None),
        ("Metabolism;Lipids", None),
    ],
)
def test_the_rank_at_which_a_lineage_ends(feature_id, rank):
    assert rank_of(feature_id) == rank
