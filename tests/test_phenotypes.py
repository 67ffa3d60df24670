import json

import biom
import h5py
import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.plugin import ValidationError

from q2_featsel.datasets import simulate
from q2_featsel.datasets.example import MOUSE_DIET
from tests.shared_data import DATA, require

IDS = ["0012", "1e5", "000013989.1259608"]


def save_biom(path, kind, columns, ids=IDS, counts=None):
    counts = np.ones((2, len(ids))) if counts is None else counts
    records = columns and [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]
    features = [f"otu{index}" for index in range(counts.shape[0])]
    table = biom.Table(counts, features, ids, sample_metadata=records)
    if kind == "json":
        path.write_text(table.to_json("test"), "utf-8")
    else:
        with h5py.File(path, "w") as file:
            table.to_hdf5(file, "test")
    return path


def phenotypes(path):
    return qiime2.Artifact.import_data("SampleData[Phenotypes]", str(path))


@pytest.fixture(params=["json", "hdf5"])
def imported(request, tmp_path):
    """Columns in a BIOM file, as they come back from a saved artifact."""

    def round_trip(columns, ids=IDS):
        artifact = phenotypes(save_biom(tmp_path / "table.biom", request.param, columns, ids))
        loaded = qiime2.Artifact.load(artifact.save(str(tmp_path / "phenotypes.qza")))
        return loaded.view(qiime2.Metadata).to_dataframe()

    return round_trip


def test_ids_text_and_numbers_come_back_unchanged(imported):
    columns = {"site": ["côlon", "=gut", "NA"], "age": [3, 40, 7], "ph": [0.1 + 0.2, 7.0, 1e-9]}
    frame = imported(columns)
    assert frame.index.tolist() == IDS
    assert frame.to_dict("list") == columns
    assert frame["age"].dtype == float


def test_text_is_typed_as_in_a_metadata_file(imported, tmp_path):
    columns = {
        "bmi": ["21.5", "", " 3e1 "],
        "dose": ["1", "NA", "2"],
        "limit": ["1", "inf", "2"],
        "diet": [" vegan", "", "omnivore"],
    }
    pd.DataFrame(columns, pd.Index(IDS, name="sample-id")).to_csv(tmp_path / "map.tsv", sep="\t")
    expected = qiime2.Metadata.load(str(tmp_path / "map.tsv")).to_dataframe()
    pd.testing.assert_frame_equal(imported(columns), expected, check_like=True)


def test_booleans_become_text_and_a_reserved_name_is_kept_under_another(imported):
    frame = imported({"ill": [True, False, True], "#SampleID": ["a", "b", "c"]})
    expected = {"ill": ["True", "False", "True"], "biom-#SampleID": ["a", "b", "c"]}
    assert frame.to_dict("list") == expected


def test_json_may_have_gaps_and_lists(tmp_path):
    path = save_biom(tmp_path / "table.biom", "json", {"age": [1, 2, 3]})
    content = json.loads(path.read_text())
    records = [{"age": 1, "drugs": ["a", "b"]}, None, {"age": None, "drugs": []}]
    for sample, record in zip(content["columns"], records, strict=True):
        sample["metadata"] = record
    path.write_text(json.dumps(content))
    frame = phenotypes(path).view(qiime2.Metadata).to_dataframe()
    assert frame.iloc[0].to_dict() == {"age": 1, "drugs": "a; b"}
    assert frame.isna().sum(axis=1).tolist() == [0, 2, 2]


@pytest.mark.parametrize("columns", [None, {"diet": ["", "", ""]}])
def test_a_file_without_sample_metadata_is_refused(imported, columns):
    with pytest.raises(ValidationError, match=r"no sample metadata.*--m-metadata-file"):
        imported(columns)


def test_an_id_that_qiime_forbids_is_named(imported):
    with pytest.raises(ValidationError, match=r"cannot use.*#2"):
        imported({"diet": ["a", "b"]}, ids=["1", "#2"])


@pytest.mark.parametrize(
    "content", [b"", b"id\tdiet\na\tvegan\n", b"id\tage\na\t1\n", b'{"a": 1}', b"\x89HDF\r\n\x1a\n"]
)
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValidationError, match="--m-metadata-file"):
        phenotypes(tmp_path / "other")


def test_one_file_gives_a_selector_its_table_and_its_labels(tmp_path):
    from qiime2.plugins import featsel

    data = simulate(120, 30, 2, effect=0.5)
    columns = {"status": data.labels.tolist()}
    path = save_biom(
        tmp_path / "table.biom", "hdf5", columns, data.sample_ids, data.table.T.toarray()
    )
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", str(path))
    status = phenotypes(path).view(qiime2.Metadata).get_column("status")
    importance, _ = featsel.methods.mutual_info(table, status, n_features=2)
    assert set(importance.view(pd.DataFrame).index[:2]) == {f"otu{index}" for index in data.markers}


def test_the_example_table_holds_its_metadata_file():
    inside = phenotypes(MOUSE_DIET / "table.biom").view(qiime2.Metadata).to_dataframe()
    beside = qiime2.Metadata.load(str(MOUSE_DIET / "metadata.tsv")).to_dataframe()
    pd.testing.assert_frame_equal(inside, beside, check_like=True)


def test_a_published_file():
    path = require(DATA / "as-saved" / "chaillou.biom")
    expected = {
        sample["id"]: sample["metadata"] for sample in json.loads(path.read_text())["columns"]
    }
    assert phenotypes(path).view(qiime2.Metadata).to_dataframe().to_dict("index") == expected
