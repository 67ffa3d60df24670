"""Other tools' files, through the framework's own import."""

import gzip

import biom
import pandas as pd
import pytest
import qiime2
from qiime2.plugin import ValidationError

from q2_featsel import InputError, NPFSSelector, take_in
from q2_featsel.datasets.tool_files import write_tool_files
from tests.shared_data import DATA, require

METAPHLAN, KRAKEN, HUMANN = "MetaPhlAnTSVFormat", "KrakenMpaTSVFormat", "HUMAnNTSVFormat"
PICRUST, LEFSE = "PICRUSt2TSVFormat", "LEfSeTSVFormat"


def table_of(path, form):
    """Features by samples."""
    artifact = qiime2.Artifact.import_data("FeatureTable[Frequency]", str(path), form)
    return artifact.view(biom.Table).to_dataframe(dense=True)


def labels_of(path):
    artifact = qiime2.Artifact.import_data("SampleData[Phenotypes]", str(path), LEFSE)
    return artifact.view(qiime2.Metadata).to_dataframe()


@pytest.fixture
def saved(tmp_path):
    def save(text, pack=bytes):
        """Commas stand for tabs, and slashes for the ends of lines."""
        path = tmp_path / "table.tsv"
        path.write_bytes(pack(text.replace(",", "\t").replace("/", "\n").encode()))
        return path

    return save


@pytest.mark.parametrize(
    ("form", "text"),
    [
        (METAPHLAN, "#mpa_v30/clade_name,NCBI_tax_id,01,1e5/k__A,2,3,0.5/k__A|p__B,2|9,0,0.5/"),
        (METAPHLAN, "ID,01,1e5/#SampleID,Metaphlan2,Metaphlan2/k__A,3,0.5/k__A|p__B,0,0.5"),
        (METAPHLAN, '\ufeff"01","1e5"\r/"k__A",3,0.5\r/"k__A|p__B",0,.5\r/\r/'),
        (KRAKEN, "#Classification,01,1e5,/k__A, 3 ,5e-1,//k__A|p__B,0.0,0.5,/,,,/Total,3,1"),
        (HUMANN, "# Pathway,01_Abundance,1e5_Abundance-RPKs/k__A,3,0.5/k__A|p__B,0,0.5/"),
        (PICRUST, "function,description,01,1e5/k__A,an enzyme,3,0.5/k__A|p__B,,0,0.5/"),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_ids_and_values_arrive_unchanged(saved, form, text, pack):
    table = table_of(saved(text, pack), form)
    assert table.to_dict() == {
        "01": {"k__A": 3, "k__A|p__B": 0},
        "1e5": {"k__A": 0.5, "k__A|p__B": 0.5},
    }


@pytest.mark.parametrize(
    "text",
    [
        "function,sequence,a,b/K1,007,1,0/K1,x,2,4/K2,x,0,8/",
        "sample,function,taxon,taxon_abun,taxon_function_abun/"
        "a,K1,007,9,1/a,K1,x,9,2/b,K1,x,9,4/b,K2,x,9,8/",
    ],
)
def test_picrusts_strata_gain_their_totals(saved, text):
    assert table_of(saved(text), PICRUST).T.to_dict("list") == {
        "K1": [3, 4],
        "K2": [0, 8],
        "K1|007": [1, 0],
        "K1|x": [2, 4],
        "K2|x": [0, 8],
    }


@pytest.mark.parametrize(
    ("rows", "ids", "columns"),
    [
        ("oxygen,hi,lo,lo/subject_id,15,15,16", None, ["oxygen", "subject_id"]),
        (",x,y,z/VISNO,1,1,2/site,gut,,ear", "xyz", ["VISNO", "site"]),
        ("class,0,1,1/SampleID,7,8,9/lane,1,2,NA/age,3.5,4,5", "789", ["class", "lane", "age"]),
    ],
)
def test_lefses_rows_of_metadata_are_told_from_its_features(saved, rows, ids, columns):
    path = saved(f"{rows}/Archaea,0,0,0/Bacteria,1,0.5,1/Bacteria|A,0.2,0.1,0/B,0.1,0,0/C,0,0,0.5")
    table, labels = table_of(path, LEFSE), labels_of(path)
    assert list(table.index) == ["Archaea", "Bacteria", "Bacteria|A", "B", "C"]
    assert list(table) == list(labels.index) == list(ids or (f"sample-{n}" for n in "123"))
    assert list(labels) == columns
    assert labels.iloc[1, 0] in ("lo", 1)


@pytest.mark.parametrize(
    ("form", "text", "message"),
    [
        (METAPHLAN, "", "separated by tabs"),
        (METAPHLAN, "id;a;b/x;1;2", "separated by tabs"),
        (METAPHLAN, "id,a,b/", "no features"),
        (METAPHLAN, "#clade_name,NCBI_tax_id,relative_abundance/k__A,2,100", "Merge the samples"),
        (KRAKEN, "d__A,30,20/d__A|p__B,3,2", "Merge the samples"),
        (KRAKEN, " 1.5,15,15,U,0,unclassified/98.5,985,1,R,1,root", "kreport2mpa"),
        (METAPHLAN, "class,a,a,b/x,1,2,3", "more than once.*LEfSeTSVFormat"),
        (METAPHLAN, "id,a,b/x,1,2/x,1,2", "feature names 'x' occur more than once"),
        (METAPHLAN, "id,a,b/x,1,2/y,1", r"Line 3 \('y'\) has '' for sample 'b'"),
        (METAPHLAN, "id,a,b/x,1,2/y,1,2,3", "Line 3 has 4 cells"),
        (HUMANN, "id,a,b/x,1,nan", "has 'nan' for sample 'b'"),
        (HUMANN, "id,a,b/x,-1,2", "has '-1' for sample 'a'"),
        (PICRUST, "sample,function,taxon,taxon_function_abun/a,K1,x,many", "must hold a number"),
        (LEFSE, "class,a,b/class,c,d/x,1,2", "same name"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(saved, form, text, message):
    with pytest.raises(ValidationError, match=message):
        table_of(saved(text), form)


@pytest.mark.parametrize(
    ("suffix", "remedy"), [("_Abundance-RPKs", "HUMAnNTSVFormat"), ("_profile", "rename-ids")]
)
def test_a_suffix_on_the_sample_names_is_pointed_out(suffix, remedy):
    ids = [f"S_{number}" for number in range(6)]
    table = pd.DataFrame({"a": range(1, 7), "b": 1}, [name + suffix for name in ids])
    with pytest.raises(InputError, match=f"ids end in '{suffix}'.*may be 'S_0'.*{remedy}"):
        take_in(table, pd.Series(list("aaabbb"), ids))


def test_the_example_files_hold_one_study(tmp_path):
    write_tool_files(tmp_path)
    labels = labels_of(tmp_path / "lefse.tsv")["group"]
    assert table_of(tmp_path / "lefse.tsv", LEFSE).equals(
        table_of(tmp_path / "metaphlan.tsv", METAPHLAN)
    )
    selections = []
    for name, form in [("metaphlan", METAPHLAN), ("kraken", KRAKEN)]:
        table = table_of(tmp_path / f"{name}.tsv", form).T
        selections.append(set(table.columns[NPFSSelector().fit(table, labels).selected_].str[1:]))
    assert selections[0]
    assert selections[0] == selections[1]
    (tmp_path / "groups.tsv").write_text("mine")
    with pytest.raises(FileExistsError):
        write_tool_files(tmp_path)


@pytest.mark.parametrize(
    ("name", "form", "shape"),
    [
        ("kraken2-all-ranks.txt", KRAKEN, (5862, 16)),
        ("humann-pathways.tsv", HUMANN, (2678, 16)),
        ("hmp-metahit-all-ranks.txt", LEFSE, (890, 238)),
    ],
)
def test_real_files(name, form, shape):
    assert table_of(require(DATA / "as-saved" / name), form).shape == shape


def test_hmps_stool_against_vagina():
    path = require(DATA / "as-saved" / "hmp-species-with-metadata-rows.txt")
    table, sites = table_of(path, LEFSE).T, labels_of(path)["STSite"]
    fitted = NPFSSelector(classes=["Stool", "Posterior_fornix"]).fit(table, sites)
    assert "Lactobacillus_crispatus" in table.columns[fitted.selected_]
    assert fitted.record_.adjusted.depth.reads_kept is None
