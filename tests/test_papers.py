"""The papers' command, on a small data folder with planted markers."""

import re
import shutil
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
from biom.util import biom_open

from papers import manual, published, simulations
from papers.__main__ import EXPERIMENTS, main
from q2_featsel.datasets import simulate
from validation.page import DOCS

N_SAMPLES, N_FEATURES, N_MARKERS = 60, 100, 4
OTUS = [*map(str, published.JMI_OTUS[:N_MARKERS])]
PATHWAYS = SPECIES = [f"marker{index}" for index in range(N_MARKERS)]


def write_table(folder, seed, marker_ids, lineage=None, **columns):
    """Each column is given as its values for the controls and for the cases, used in turn."""
    data = simulate(N_SAMPLES, N_FEATURES, N_MARKERS, seed, density=0.3, effect=0.8)
    # The markers keep their ids in every table, but not their places.
    ids = np.empty(N_FEATURES, object)
    ids[data.markers] = marker_ids
    others = np.setdiff1d(np.arange(N_FEATURES), data.markers)
    ids[others] = [f"other{index}" for index in range(len(others))]
    samples = pd.Index([f"{folder.name}.{index}" for index in range(N_SAMPLES)], name="id")
    metadata = {
        name: np.where(data.labels == "case", *(np.resize(v, N_SAMPLES) for v in (cases, controls)))
        for name, (controls, cases) in columns.items()
    }
    folder.mkdir()
    pd.DataFrame(metadata, samples).to_csv(folder / "metadata.tsv", sep="\t")
    with biom_open(str(folder / "table.biom"), "w") as file:
        biom.Table(data.table.T.toarray(), ids, samples).to_hdf5(file, "test")
    if lineage:
        taxonomy = pd.Series(lineage, pd.Index(marker_ids, name="Feature ID"), name="Taxon")
        taxonomy.to_csv(folder / "taxonomy.tsv", sep="\t")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, no_yes, sexes = tmp_path_factory.mktemp("data"), ("no", "yes"), ["female", "male"]
    write_table(folder / "agp-diet", 0, OTUS, "k__Bacteria; g__Dyella", diet=("Veggie", "Omnivore"))
    write_table(folder / "metahit-kegg", 1, PATHWAYS, ibd=no_yes, obese=(no_yes, no_yes))
    write_table(folder / "caporaso-oral", 2, OTUS, sex=sexes)
    write_table(folder / "t2d-qin2012", 3, SPECIES, t2d=("control", "T2D"), sex=(sexes, sexes))
    write_table(folder / "t2d-karlsson2013", 4, SPECIES, glucose_status=("NGT", ["T2D", "IGT"]))
    return folder


@pytest.fixture(scope="module")
def output(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers") / "new"
    main(["--data", str(data), "--output", str(folder), "--quick"])
    return folder


@pytest.fixture
def read(output):
    return lambda name: pd.read_csv(output / "data" / f"{name}.tsv", sep="\t")


def test_fizzys_tables_find_the_planted_markers(read):
    for number, column in [(1, "Our defaults"), (2, "Fizzy’s settings"), (3, "Our defaults")]:
        assert set(read(f"fizzy-table-{number}")[column]) >= {f"Dyella ({otu})" for otu in OTUS}
    ranks = read("fizzy-table-1")["Its rank here"]
    assert (ranks.notna() == (ranks.index < N_MARKERS)).all()
    taxa = read("fizzy-table-4").set_index("Published taxon")
    assert taxa["Selected here"].sum() == taxa.loc["Dyella", "Selected here"] == N_MARKERS
    pathways = read("fizzy-table-5").groupby("Outcome")["Our defaults"].agg(set)
    assert pathways["ibd"] > set(PATHWAYS)
    assert not pathways["obese"] > set(PATHWAYS)


def test_differences_are_omnivores_less_vegetarians_in_thousandths(read, data):
    table = biom.load_table(str(data / "agp-diet" / "table.biom")).norm().to_dataframe(dense=True)
    diet = pd.read_csv(data / "agp-diet" / "metadata.tsv", sep="\t", index_col=0)["diet"]
    means = table.loc["197367"].groupby(diet).mean()
    [row] = read("fizzy-figure-2").dropna().to_dict("records")
    assert row["OTU"] == "Dyella (197367)"
    assert row["Here"] == pytest.approx(1000 * (means["Omnivore"] - means["Veggie"]))


@pytest.mark.parametrize(
    ("cohort", "number", "best"), [("chinese", 3, 0.97), ("european", 5, 0.99)]
)
def test_only_selecting_first_scores_well_on_noise(read, cohort, number, best):
    rows = read(f"t2d-{cohort}").set_index("Selector")
    assert rows["Nested"].mean() > 0.7
    assert rows["Select-first, on noise"].mean() > 0.75
    assert rows["Nested, on noise"].mean() < 0.65

    isis = rows.loc["ISIS-SCAD"]
    svm = read(f"t2d-table-{number}").query("Classifier == 'SVM'").set_index("Source")
    assert isis["Published"] == best
    assert svm[f"{isis.Features:.0f}"].to_dict() == isis[svm.index].to_dict()


def test_cohorts_with_the_same_markers_predict_each_other(read):
    scores, overlap = read("t2d-cross-cohort"), read("t2d-overlap")
    assert len(scores) == 2 * 4 * 4
    assert (scores.groupby("Scored in")[["Refitted", "Carried over"]].mean() > 0.7).all(axis=None)
    assert (overlap["Shared"] >= N_MARKERS).all()


def test_the_non_linear_simulation_follows_its_formula():
    data = simulations.simulate_non_linear(20_000, 5, 0.5, seed=0)
    x, y = data.table, data.labels
    assert np.cov(x.T) == pytest.approx(0.5 + 0.5 * np.eye(5), abs=0.05)
    terms = np.column_stack([x[:, 0], np.sin(x[:, 1]), x[:, 2] ** 2, x[:, 3]])
    assert np.linalg.lstsq(terms, y, rcond=None)[0] == pytest.approx([2, 3, 2, 0], abs=0.05)


def test_isis_finds_the_hidden_marker_that_sis_misses(read):
    rows = read("t2d-table-7")
    assert rows["ISIS-SCAD"].mean() > 0.8
    assert rows["SIS-SCAD"].mean() < 0.3


def test_the_index_draws_and_leads_to_every_page(output, open_page):
    index = open_page(output)
    assert "Not run" not in index.text
    assert "30 samples" in index.text  # The Chinese women.
    assert "60 samples (control 30, case 30)" in index.text.split("t2d-karlsson2013")[1]
    assert len({mark["selector"] for mark in index.marks("run-time", "symbol")}) == 6
    links = index.tab.eval_on_selector_all("li a", "all => all.map(a => a.getAttribute('href'))")
    assert sorted(output / link for link in links) == sorted(output.glob("*/index.html"))
    assert len(links) == 5


def test_the_manual_gets_the_runs_figures(output, read, tmp_path, monkeypatch):
    page = Path(shutil.copy(DOCS / "papers.md", tmp_path))
    monkeypatch.setattr("validation.page.DOCS", tmp_path)
    manual.write_figures(output)
    isis = read("t2d-chinese").set_index("Selector").loc["ISIS-SCAD"]
    row = f"|Chinese|ISIS-SCAD|48|0.97|{isis['Select-first']:.2f}|{isis['Nested']:.2f}|"
    assert row in page.read_text("utf-8")
    assert row not in (DOCS / "papers.md").read_text("utf-8")  # A quick run leaves the page alone.


def test_absent_tables_are_named_and_the_rest_is_run(data, tmp_path, capsys):
    shutil.copytree(data / "metahit-kegg", tmp_path / "metahit-kegg")
    main(["--data", str(tmp_path), "--output", str(tmp_path), "--quick"])
    assert (tmp_path / "data" / "fizzy-table-5.tsv").exists()
    assert "no agp-diet/table.biom" in capsys.readouterr().err
    assert (tmp_path / "index.html").read_text("utf-8").count("Not run") == len(EXPERIMENTS) - 2


def test_a_wrong_folder_is_refused(data, tmp_path, capsys):
    shutil.copytree(data / "metahit-kegg", tmp_path / "agp-diet")
    with pytest.raises(SystemExit, match=r"agp-diet/metadata\.tsv needs a column 'diet'"):
        main(["--data", str(tmp_path), "--output", str(tmp_path), "--quick"])
    with pytest.raises(SystemExit):
        main(["--data", str(tmp_path / "absent")])
    assert "is not a folder" in capsys.readouterr().err


def test_the_manuals_way_to_import_fizzys_csv_keeps_ids_and_counts(tmp_path, monkeypatch):
    page = DOCS / "from-fizzy.md"
    code = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[-1]
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(',001,2.10\r\n0012,1,0\r\n1e5,2,3\r\nNA,0,4\r\n"a, b",5,6\r\n')
    exec(code, {})
    table = qiime2.Artifact.load("from-csv.qza").view(biom.Table)
    assert list(table.ids("sample")) == ["001", "2.10"]
    assert list(table.ids("observation")) == ["0012", "1e5", "NA", "a, b"]
    assert table.matrix_data.toarray().tolist() == [[1, 0], [2, 3], [0, 4], [5, 6]]
