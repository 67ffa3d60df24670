"""The report's figures of effects and of the design, against the details and the table."""

import gzip
import io
from dataclasses import replace
from functools import cache
from hashlib import md5

import numpy as np
import pandas as pd
import pytest
import qiime2

from q2_featsel.methods.selection import lasso, mutual_info, npfs
from q2_featsel.methods.views import abundance_differences, report, summarize
from tests.browser import in_both_browsers
from tests.page_inputs import KINDS, Inputs, in_format_2, study

EFFECTS = ["effect_size", "log2_fold_change", "log_odds_ratio"]
QUICK = {"n_bootstraps": 20, "n_permutations": 199}


def shown(view, inputs, action=npfs, **settings):
    importance, details = inputs.select(action, **(QUICK if action is npfs else {}), **settings)
    given = inputs.table, importance, details, inputs.metadata
    return view(report, *given, taxonomy=inputs.taxonomy), details


def read_off(page, figure, panel, marks, end="x"):
    """The marks of one panel, each with the value that its axis gives."""
    script = "([id, scale, all]) => all.map(document.getElementById(id).view.scale(scale).invert)"
    own = [mark for mark in marks if mark["drawn"]["panel"] == panel and mark["drawn"]["size"] != 0]
    pixels = [mark["drawn"][end] for mark in own]
    values = page.browser.evaluate(script, [figure, f"concat_{panel}_x", pixels])
    return pd.DataFrame(own).assign(value=values)


def estimates(page, figure, panel):
    dots = [dot for dot in page.marks(figure, "symbol") if "tri" not in str(dot["drawn"]["shape"])]
    return read_off(page, figure, panel, dots)


@pytest.mark.parametrize("kind", KINDS)
def test_the_report_opens_with_the_effects_of_the_features_that_it_names(view, kind):
    page, details = shown(view, study(kind))
    features, classes = details.features, details.run.outcome.classes
    assert page.figures[:2] == ["effects", "differences"]
    for row in page.rows("markers")[:3]:
        assert row["Name"] in page.answer
        assert row["Name"] in page.labels("effects")

    for panel, effect in enumerate(EFFECTS):
        dots = estimates(page, "effects", panel)
        suffixes = ":" + dots["other"] if len(classes) > 2 else [""] * len(dots)
        expected = [features[effect + s][id_] for id_, s in zip(dots["id"], suffixes, strict=True)]
        assert len(dots) >= 2
        np.testing.assert_allclose(dots["value"], expected, atol=1e-9)
    if len(classes) == 2:
        lines = [line for line in page.marks("effects", "rule") if "id" in line]
        for end, part in [("x", "low"), ("x2", "high")]:
            ends = read_off(page, "effects", 0, lines, end)
            np.testing.assert_allclose(ends["value"], features[f"{EFFECTS[0]}_{part}"][ends["id"]])

    everything = pd.read_csv(page.folder / "data" / "all-features.tsv", sep="\t", index_col="id")
    numbers = features[features["eligible"] == "yes"].select_dtypes(float)
    pd.testing.assert_frame_equal(
        everything[numbers.columns], numbers, check_dtype=False, rtol=1e-3
    )
    markers = qiime2.Metadata.load(str(page.folder / "data" / "markers.tsv")).to_dataframe()
    np.testing.assert_allclose(markers["q_value"], features["q_value"][: len(markers)], 1e-3)


def test_the_volcano_and_the_tree(view):
    inputs = study()
    page, details = shown(view, inputs)
    features = details.features.set_index("rank")
    dots = estimates(page, "volcano", 0)
    assert len(dots) == features[EFFECTS[0]].notna().sum()
    coloured = dots.dropna(subset="side").set_index("rank")
    assert len(coloured) == details.run.n_selected
    np.testing.assert_allclose(coloured["value"], features[EFFECTS[0]][coloured.index], 1e-2)
    np.testing.assert_allclose(
        10 ** -coloured["evidence"], features["p_value"][coloured.index], 1e-2
    )

    chosen = details.features[: details.run.n_selected]
    leaves = pd.DataFrame(page.marks("tree", "symbol")).set_index("id")
    assert leaves["side"].to_dict() == chosen["higher_in"].to_dict()
    families = inputs.taxonomy[chosen.index].str.extract(r"f__(\w+)")[0]
    forks = {row["name"]: row for row in page.marks("tree", "rule") if row["level"] == "family"}
    assert set(forks) == set(families)
    for name, fork in forks.items():
        within = leaves.index[leaves["y"].between(fork["top"], fork["bottom"])]
        assert set(within) == set(families.index[families == name])
        assert bool(fork["side"]) == (chosen["higher_in"][within].nunique() == 1)


@pytest.mark.parametrize("kind", KINDS)
def test_details_of_format_2_are_drawn_with_the_effects_that_they_have(view, kind):
    inputs = study(kind)
    importance, details = inputs.select(npfs, **QUICK)
    page = view(report, inputs.table, importance, in_format_2(details), inputs.metadata)
    assert {"effects", "volcano"} <= set(page.figures)
    assert "Log odds ratio of presence" in "".join(page.labels("volcano"))
    assert "effect size" not in page.text.lower()


def test_raw_values_are_drawn_as_they_are_even_where_format_2_recorded_shares(view):
    inputs = study()
    importance, details = inputs.select(mutual_info, n_features=3, abundance="raw")
    shares = inputs.select(mutual_info, n_features=3)[1].features.filter(regex="^(mean|sd)")
    earlier = in_format_2(replace(details, features=details.features.assign(**shares)))
    means = inputs.counts[inputs.labels == "case"].mean()
    for each in (details, earlier):
        page = view(report, inputs.table, importance, each, inputs.metadata)
        bars = pd.DataFrame(page.marks("differences", "rect"))
        np.testing.assert_allclose(bars["other_mean"], means[bars["id"]])
        assert "Differences in mean value" in page.text


@cache
def four_cohorts():
    """`shared` rises in every cohort and `local` in one; `dosed` follows a drug alone."""
    rng, places = np.random.default_rng(0), np.arange(240)
    case, cohort = places % 2, places // 60
    drug = rng.random(240) < 0.15 + 0.6 * case
    logs = pd.DataFrame(rng.normal(5, 0.6, (240, 30)), [f"s{i:03}" for i in places]).add_prefix("f")
    logs["shared"] = rng.normal(3 + case, 0.5)
    logs["local"] = rng.normal(3 + 3 * case * (cohort == 2), 0.5)
    logs["dosed"] = rng.normal(3 + 2 * drug - 0.6 * case, 0.3)
    inputs = Inputs(
        np.exp(logs), pd.Series(np.where(case, "case", "control"), logs.index, name="y")
    )
    drugs = qiime2.Metadata(inputs.column(np.where(drug, "yes", "no"), "drug").to_dataframe())
    return inputs, {
        "cohorts": inputs.column([f"c{i}" for i in cohort], "site"),
        "covariates": drugs,
    }


@in_both_browsers
def test_cohorts_and_covariates(view):
    inputs, design = four_cohorts()
    page, details = shown(view, inputs, **design)
    features, effect = details.features, EFFECTS[1]

    dots = estimates(page, "forest", 0).query("id == 'shared'").set_index("text")["value"]
    own = details.cohorts.query("id == 'shared'")
    expected = [*own[effect], features[f"pooled_{effect}"]["shared"]]
    assert list(dots.index) == [*(own["cohort"] + " (60)"), "Random effects"]
    np.testing.assert_allclose(dots, expected, 1e-3)
    i2 = f"I² {features[f'{effect}_i2']['shared']:.0%}"
    assert any(label.startswith(i2) for label in page.labels("forest"))
    pooled = next(row for row in page.rows("pooled") if row["Name"] == "shared")
    ends = (features[f"pooled_{effect}{end}"]["shared"] for end in ("", "_low", "_high"))
    assert pooled["Log₂ fold change"] == "{:.2f} ({:.2f}, {:.2f})".format(*ends)
    assert "Two cohorts" not in page.text
    apart = {row["Feature ID"]: row["Rests on"] for row in page.rows("one-cohort")}
    markers = {row["Feature ID"]: row for row in page.rows("markers")}
    assert apart["local"] == "c2"
    assert "local" not in markers

    # The drug makes it higher in the cases, in whom it is otherwise lower.
    dosed = estimates(page, "adjustment", 0).query("id == 'dosed'").set_index("model")["value"]
    assert dosed["Before adjustment"] > 0 > dosed["After adjustment"]
    assert markers["dosed"]["Higher in (adjusted)"] == "control"
    assert markers["dosed"]["Log₂ fold change"].startswith("−")
    counts = pd.crosstab(design["covariates"].to_dataframe()["drug"], inputs.labels)
    for row in page.rows("covariates")[:2]:
        assert int(row["In case"]) == counts["case"][row["Level"]]


def test_two_cohorts_and_a_marker_that_rests_on_one(view):
    inputs, _ = four_cohorts()
    halves = inputs.column(np.where(np.arange(240) < 120, "east", "west"), "site")
    page, details = shown(view, inputs, cohorts=halves)
    assert page.each(".caution")[0].startswith("Two cohorts can show")
    assert "resting on one cohort" in page.answer
    assert "rests_on" in page.each("li code")
    states = {row["id"]: row["state"] for row in view(summarize, details).tsv("scores")}
    assert (states["shared"], states["local"]) == ("Selected", "Rests on one cohort")


def test_a_saved_figure_names_the_comparison_that_was_picked(view):
    page, details = shown(view, study("several classes"))
    reference, _, last = details.run.outcome.classes
    page.pick("volcano", f"{last} versus {reference}")
    assert f"{last} versus {reference}" in page.download("volcano", "SVG").decode()
    assert f"each class versus {reference}" in page.download("effects", "SVG").decode()


def test_with_many_classes_the_figure_opens_on_the_best_markers_own(view):
    plain = study(n_markers=0)
    labels = pd.Series([f"c{i % 6}" for i in range(90)], plain.labels.index, name="y")
    inputs = Inputs(plain.counts.assign(own=(labels == "c4") * 50.0), labels)
    page, _ = shown(view, inputs)
    assert "own, highest in “c4”" in page.answer
    assert "c4 versus c0" in "".join(page.labels("effects"))


def test_without_details_the_direction_comes_from_the_effects(view):
    plain = study()
    counts = plain.counts.assign(odd=(plain.labels == "case") * 5.0)
    counts.loc[plain.labels.index[plain.labels == "control"][0], "odd"] = 1e7
    inputs, importance = Inputs(counts, plain.labels), pd.DataFrame({"importance": [1.0]}, ["odd"])
    page = view(abundance_differences, inputs.table, importance, inputs.metadata)
    assert page.marks("differences", "rect")[0]["difference"] < 0
    assert page.rows("markers")[0]["Higher in"] == "case"


@pytest.mark.parametrize("changes", [False, True])
def test_trajectories(view, changes):
    plain = study()
    order = plain.labels.sort_values(kind="stable").index if not changes else plain.labels.index
    inputs = Inputs(plain.counts.loc[order], plain.labels[order])
    within = inputs.labels.groupby(inputs.labels).cumcount()
    subjects = (
        pd.Series(np.arange(90) // 3, order)
        if changes
        else inputs.labels + (within // 3).astype(str)
    )
    days = pd.Series(np.arange(90) % 7 * 1.5 + np.arange(90) / 100, order)
    design = {
        "groups": inputs.column(subjects.astype(str) + "x", "subject"),
        "time": inputs.column(days, "day"),
    }
    page, _ = shown(view, inputs, mutual_info, n_features=2, **design)
    points = pd.DataFrame(page.marks("trajectories", "line")).dropna(subset="sample")
    assert len(points) == 2 * 90
    ids = {row["Name"]: row["Feature ID"] for row in page.tsv("features") if "Name" in row}
    expected = [inputs.relative[ids.get(p.label, p.label)][p.sample] for p in points.itertuples()]
    np.testing.assert_allclose(points["abundance"], expected, 1e-2)
    np.testing.assert_allclose(points["time"], days[points["sample"]])
    assert (subjects[points["sample"]].groupby(points["subject"].to_numpy()).nunique() == 1).all()
    assert ("Thick lines" in page.text) != changes
    assert ("pairs" in page.figures) == changes
    assert changes or "The effects weigh each “subject” alike" in page.text


def test_pairs_are_joined(view):
    inputs = study()
    subjects = inputs.labels.groupby(inputs.labels).cumcount().map("p{:02}".format)
    page, _ = shown(view, inputs, mutual_info, n_features=1, groups=inputs.column(subjects, "pair"))
    assert "They compare samples within each “pair”." in page.text
    (id_,) = [row["id"] for row in page.tsv("markers")]
    drawn = pd.DataFrame(page.marks("pairs", "line")).pivot_table("abundance", "subject", "group")
    expected = inputs.relative[id_].groupby([subjects, inputs.labels]).mean().unstack()
    np.testing.assert_allclose(drawn, expected, 1e-2)


def test_a_run_that_selects_nothing_says_what_it_could_have_found(view):
    page, details = shown(view, study(n_markers=0))
    reach = details.run.detectable
    assert f"{100 * reach.prevalence_difference:.0f} percentage points" in page.text
    assert "raise min_prevalence" in page.text
    assert "raise min_prevalence" in view(summarize, details).text


def test_each_coefficient_has_its_class(view):
    _, details = study("several classes", n_features=300).select(lasso, n_features=54)
    page = view(summarize, details)
    for row in page.rows("features"):
        assert row["Coefficient class"] == details.features["coefficient_class"][row["Feature ID"]]
    assert "the first 50 of the 54 selected features" in page.text
    best = details.features.index[0]
    assert f"{best}, for {details.run.curves.paths.classes[best]}" in page.labels("paths")


def test_a_nested_table_is_shown_at_the_level_that_was_used(view):
    plain = study()
    genera = [f"k__Bacteria|g__G{i % 5}" for i in range(60)]
    species = plain.counts.set_axis([f"{g}|s__S{i}" for i, g in enumerate(genera)], axis=1)
    totals = plain.counts.T.groupby(genera).sum().T.assign(k__Bacteria=species.sum(axis=1))
    inputs = Inputs(pd.concat([species, totals], axis=1), plain.labels)
    page, details = shown(view, inputs, mutual_info, n_features=3)
    assert "only its species rows were used (60 of 66 rows)" in page.text
    assert details.run.adjusted.depth.summary in page.text
    assert "`" not in page.text
    means = Inputs(species, plain.labels).relative.groupby(plain.labels).mean()
    for bar in page.marks("differences", "rect"):
        assert bar["other_mean"] == pytest.approx(means[bar["id"]]["case"])


@pytest.mark.parametrize(("n_classes", "n_markers"), [(12, 400), (2, 5000)])
def test_a_report_stays_under_5_mb(tmp_path, n_classes, n_markers):
    rng, places = np.random.default_rng(0), np.arange(240)
    ids = [md5(b"%d" % i).hexdigest() for i in range(n_markers + 1000)]
    counts = rng.poisson(rng.gamma(0.5, 40, (240, len(ids))))
    frame = pd.DataFrame(counts, [f"sample-{i:05}.stool" for i in places], ids)
    inputs = Inputs(
        frame, pd.Series([f"condition {i % n_classes}" for i in places], frame.index, name="y")
    )
    lineage = "d__Bacteria; p__Firmicutes; c__Clostridia; o__Oscillospirales; f__Oscillospiraceae; "
    taxonomy = pd.Series(
        [f"{lineage}g__Oscillibacter; s__bacterium_{i % 900}" for i in range(len(ids))], ids
    )
    design = {
        "groups": inputs.column([f"p{i % 120}" for i in places], "subject"),
        "time": inputs.column(places // 120, "visit"),
        "cohorts": inputs.column([f"site {i % 120 // 60}" for i in places], "site"),
    }
    importance, details = inputs.select(npfs, n_features=n_markers, n_bootstraps=2, **design)
    # A ranking has no p-values, and so would lack the volcano plot.
    details = replace(
        details, features=details.features.assign(p_value=rng.random(len(ids)), q_value=0.5)
    )
    report(tmp_path, inputs.table, importance, details, inputs.metadata, taxonomy=taxonomy)
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 5e6
    (packed,) = tmp_path.glob("data/all-features.tsv.gz")
    listed = pd.read_csv(io.BytesIO(gzip.decompress(packed.read_bytes())), sep="\t")["id"]
    assert list(listed) == list(details.features.index[: len(listed)])
    assert len(listed) >= n_markers
