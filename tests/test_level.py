import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from q2_featsel import InputError, NPFSSelector
from q2_featsel.preprocessing.level import Level
from q2_featsel.study.scale import AsGiven
from q2_featsel.study.tables import as_columns
from q2_featsel.study.taxonomy import name_features
from tests.nested import abundances, humann, lineages, with_sums


def fitted(frame, level="auto"):
    table = as_columns(frame.to_numpy())
    return Level.fit(table, AsGiven().narrowed(table), frame.columns.to_numpy(object), level)


def used(frame, level="auto", on=None):
    on = frame if on is None else on
    table, ids = fitted(frame, level).transform(as_columns(on.to_numpy()), list(on.columns))
    np.testing.assert_array_equal(table.toarray(), on[ids])
    return set(ids)


@pytest.mark.parametrize("separator", ["|", ";", "; ", "."])
@pytest.mark.parametrize("prefixed", [True, False])
def test_species_are_used_of_every_rank_and_strains(separator, prefixed):
    strains = lineages(24, "kpcofgst", separator, prefixed)
    table = with_sums(abundances(0, 10, strains), separator).round(5).assign(UNCLASSIFIED=30.0)
    for level, cut in [("auto", 1), ("strain", 0), ("genus", 2), ("kingdom", 7)]:
        assert used(table, level) == {name.rsplit(separator, cut)[0] for name in strains}


@pytest.mark.parametrize("separator", ["|", "."])
@pytest.mark.parametrize("prefixed", [True, False])
def test_lineages_are_named_by_their_last_level(separator, prefixed):
    names = name_features(lineages(2, "kpcofgs", separator, prefixed))["name"]
    assert [name.split()[-1] for name in names] == ["S0", "S1"]


def test_numbered_copies_of_a_name_are_not_nested():
    table = abundances(0, 10, ["Bacteria", "Bacteria.1", "Bacteria.2"]) * [100, 1, 1]
    assert used(table) == set(table)


@pytest.mark.parametrize("centred", [False, True])
def test_a_nested_table_is_known_after_taking_logarithms(centred):
    species = lineages(24)
    logs = np.log1p(with_sums(abundances(0, 10, species)))
    assert used(logs.sub(centred * logs.mean(axis=1), axis=0)) == set(species)
    left_above = np.log1p(abundances(0, 10, list(logs)))
    assert used(left_above.sub(centred * left_above.mean(axis=1), axis=0)) == set(logs)


def test_the_deepest_rank_stands_in_for_species():
    genera = lineages(16, "kpcofg")
    table = with_sums(abundances(1, 10, genera))
    assert used(table) == set(genera)
    with pytest.raises(InputError, match=r"none is at the level 'species'.*family, genus"):
        fitted(table, "species")


def test_species_with_their_strains_alone_are_nested():
    table = with_sums(abundances(2, 10, lineages(24, "kpcofgst"))).filter(like="s__")
    assert used(table) == {name for name in table if "t__" not in name}


def test_kraken_skips_ranks_and_leaves_reads_above():
    species = [*lineages(8, "dpcofgs"), "d__Bacteria|p__X|s__Y", "d__Eukaryota|k__Fungi|s__Z"]
    table = with_sums(abundances(3, 10, [*species, "d__Bacteria|p__X", "d__Bacteria"]).round())
    assert used(table) == set(species)
    assert used(table, "domain") == {"d__Bacteria", "d__Eukaryota"}


def test_a_nested_table_is_known_after_rarefying():
    species = lineages(24)
    table = with_sums(abundances(4, 10, species) * 100).round()
    table[:] = np.random.default_rng(0).binomial(table.to_numpy(int), 0.3).astype(float)
    assert used(table) == set(species)


def test_a_hierarchy_without_ranks_gives_its_last_rows():
    leaves = [f"Metabolism|M{j // 2}|ko{j}" for j in range(8)] + ["Other|ko9"]
    assert used(with_sums(abundances(5, 10, leaves))) == set(leaves)


@pytest.mark.parametrize("separator", ["|", ";"])
def test_humann_gives_totals_or_strata_without_unplaced_reads(separator):
    table, totals = humann(separator=separator)
    table[totals] *= 0.5  # gap filling can put a total under its strata
    strata = {name for name in table if name.startswith("PWY")} - set(totals)
    assert used(table) == used(table, "totals") == set(totals)
    assert used(table, "strata") == strata
    assert used(table[[*totals, "UNMAPPED", "UNINTEGRATED"]]) == set(totals)
    assert used(table.drop(columns=[*totals, "UNMAPPED", "UNINTEGRATED"]), "strata") == strata
    with pytest.raises(InputError, match="one of: totals, strata"):
        fitted(table, "genus")


def test_picrust_strata_are_known_by_their_sums():
    table = with_sums(abundances(6, 10, [f"EC:1.1.1.{j // 3}|asv{j % 3}" for j in range(30)]))
    assert used(table) == {f"EC:1.1.1.{j}" for j in range(10)}


@pytest.mark.parametrize("seed", range(20))
def test_reads_left_at_higher_ranks_lose_nothing(seed):
    leaves = lineages(12, "kpcofgs"[: 2 + seed % 6], ";", prefixed=seed % 2)
    names = list(with_sums(abundances(0, 2, leaves), ";"))
    if seed % 4 == 0:
        names = [name.replace("Bacteria", "Anything") for name in names]
    table = abundances(seed, 10, names[::-1]).round()
    assert used(table) == set(names)
    with pytest.raises(InputError, match="qiime taxa collapse"):
        fitted(table, "phylum")


def test_a_collapsed_table_loses_nothing():
    names = [*lineages(6, "kpcofg", ";"), "k__Bacteria;p__P0;__;__;__;__", "Unassigned;__;__;__"]
    table = abundances(7, 10, names)
    assert used(table) == used(table, "genus") == set(names)
    assert not fitted(table).nested


@pytest.mark.parametrize("names", [list(range(9)), [f"gi|{j}|ref" for j in range(9)]])
def test_an_ordinary_table_is_not_copied(names):
    table = as_columns(abundances(8, 5, names).to_numpy())
    assert Level.fit(table, AsGiven(), names).transform(table, names)[0] is table
    with pytest.raises(InputError, match="`level` is 'genus'"):
        Level.fit(table, AsGiven(), names, "genus")


def test_a_level_carries_over_to_new_tables_through_json():
    whole = with_sums(abundances(9, 10, lineages(32)))
    genera = [name for name in whole if name.count("|") == 5]
    assert used(whole[genera[:5]], on=whole.iloc[:1]) == set(genera)
    assert used(whole, "genus", on=whole[genera].assign(UNCLASSIFIED=1.0)) == set(genera)
    level = fitted(whole, "genus")
    assert Level(**json.loads(json.dumps(dataclasses.asdict(level)))) == level
    with pytest.raises(InputError, match="none is at the level 'genus'"):
        level.columns(pd.Index([name for name in whole if "g__" not in name]))


def assert_same_result(whole, alone, **settings):
    labels = pd.Series(np.arange(len(whole)) % 2, whole.index)
    ours, clean = (NPFSSelector(**settings).fit(table, labels) for table in (whole, alone))
    assert len(clean.selected_)
    assert list(whole.columns[ours.selected_]) == list(alone.columns[clean.selected_])
    pd.testing.assert_frame_equal(ours.details_, clean.details_)
    assert ours.record_.samples == clean.record_.samples
    assert clean.record_.adjusted.level is None
    return ours.record_.adjusted.level


@pytest.mark.parametrize("level", ["auto", "genus"])
def test_the_result_is_that_of_one_rank_alone(level):
    whole = with_sums(abundances(0, 40, lineages(32))).assign(UNCLASSIFIED=50.0)
    whole.iloc[3, :-1] = 0
    alone = whole.filter(regex=r"s__\w+$" if level == "auto" else r"g__\w+$")
    record = assert_same_result(whole, alone, level=level)
    assert (record.n_rows, record.n_set_aside) == (alone.shape[1], whole.shape[1] - alone.shape[1])
    assert f"only its {record.used} rows were used" in record.summary


def test_the_result_is_that_of_humanns_totals_alone():
    whole, totals = humann()
    assert "without UNINTEGRATED and UNMAPPED" in assert_same_result(whole, whole[totals]).summary
    unstratified = whole[[*totals, "UNMAPPED"]]
    assert "set aside: UNMAPPED" in assert_same_result(unstratified, whole[totals]).summary
