"""Files as people save them give the clean file's result, or a message that the manual explains."""

from pathlib import Path

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.metadata import MetadataFileError
from qiime2.plugin import ValidationError

from q2_featsel import InputError
from q2_featsel.methods.intake import read_study
from q2_featsel.stats.enrichment import column_terms
from tests.shared_data import DATA, load, require

MANUAL = (Path(__file__).parents[1] / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
IDS = ["0012", "1e5", *(f"s{index}" for index in range(6))]
CLEAN = "sample-id\tstatus\n" + "".join(
    f"{name}\t{('healthy', 'très malade')[index % 2]}\n" for index, name in enumerate(IDS)
)
TAXONOMY = "Feature ID\tTaxon\na\tk__Bacteria; p__Firmicutes\n"


def labels(table, path, column):
    study = read_study(table, qiime2.Metadata.load(str(path)).get_column(column))
    return dict(zip(study.sample_ids, study.outcome.values.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("\n", "\t\t\n") + "\t\t\n",
        "# exported today\n" + CLEAN.replace("sample-id", "#SampleID"),
        CLEAN.replace("healthy", '"Healthy"', 2),
        CLEAN.replace("très malade", "tre\u0300s\u00a0malade", 2),
    ],
)
def test_harmless_differences(text, tmp_path):
    (tmp_path / "metadata.tsv").write_bytes(text.encode())
    table = biom.Table(np.ones((2, 8)), ["a", "b"], IDS)
    assert labels(table, tmp_path / "metadata.tsv", "status") == dict(
        zip(IDS, [0, 1] * 4, strict=True)
    )


def test_spaces_inside_annotations_do_not_matter():
    name = "Glycine, serine and threonine metabolism"
    cells = pd.Series({"a": name.replace(" ", "\u00a0")})
    assert column_terms(cells.index, cells, None)["term"].tolist() == [name]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("\t", ";").encode(), "unrecognized ID column name"),
        (f"My study\n{CLEAN}".encode(), "unrecognized ID column name"),
        (CLEAN.encode("utf-16"), "must be encoded as UTF-8"),
        (CLEAN.encode("cp1252"), "must be encoded as UTF-8"),
        (f"{CLEAN}\tmg\n".encode(), "empty metadata ID"),
        (f"{CLEAN}s0\thealthy\n".encode(), "IDs must be unique"),
    ],
)
def test_metadata_that_the_framework_refuses(content, message, tmp_path):
    (tmp_path / "metadata.tsv").write_bytes(content)
    with pytest.raises(MetadataFileError, match=message):
        qiime2.Metadata.load(str(tmp_path / "metadata.tsv"))
    assert f"`{message}`" in MANUAL


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("FeatureData[Taxonomy]", TAXONOMY.lower(), "must be the first two header values"),
        ("FeatureTable[Frequency]", "#OTU ID\ts1\na\t1\n", "is not a(n) BIOMV210Format file"),
    ],
)
def test_imports_that_the_framework_refuses(kind, text, message, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValidationError) as refusal:
        qiime2.Artifact.import_data(kind, str(tmp_path / "file"))
    assert message in str(refusal.value)
    assert f"`{message}`" in MANUAL


@pytest.mark.parametrize(
    ("study", "clean_column", "file", "column"),
    [
        ("agp-diet", "diet", "agp-diet-ov-map.txt", "DIET_TYPE"),
        ("agp-diet", "diet", "agp-diet-ov-map-padded.txt", "DIET_TYPE"),
        ("moving-pictures", "body_site", "moving-pictures-sample-metadata.tsv", "BodySite"),
        ("ravel-bv", "ph", "ravel-map.txt", "pH"),
    ],
)
def test_real_mapping_files(study, clean_column, file, column):
    data = load(study)
    clean = labels(data.biom, data.folder / "metadata.tsv", clean_column)
    assert labels(data.biom, require(DATA / "as-saved" / file), column) == clean


def test_real_tables():
    folder = require(DATA / "as-saved")
    fasting = biom.load_table(str(folder / "fasting-otu-table.biom"))
    assert sum(labels(fasting, folder / "fasting-map.txt", "Treatment").values()) == 4
    with pytest.raises(InputError, match="blank id"):
        labels(biom.load_table(str(folder / "ravel-taxatable.txt")), folder / "ravel-map.txt", "pH")
