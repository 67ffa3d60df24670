"""What `abundance-differences` draws, against values worked out here from the table."""

from hashlib import md5

import numpy as np
import pandas as pd
import pytest
import qiime2
from scipy import stats

from q2_featsel.datasets import load_mouse_diet
from q2_featsel.errors import InputError
from q2_featsel.methods.selection import mutual_info
from q2_featsel.methods.views import abundance_differences
from q2_featsel.stats.intervals import interval, resampled_correlations, resampled_means
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.numbers import Number
from tests.browser import in_both_browsers
from tests.page_inputs import Inputs, importance_of, study

CORNER = {"x": 2, "y": 2}  # of a bar, clear of its interval


def show(view, inputs, selected=None, **options):
    selected = inputs.counts.columns[:40] if selected is None else selected
    importance = importance_of(selected, inputs.counts.columns)
    return view(abundance_differences, inputs.table, importance, inputs.metadata, **options)


def bar_lengths(page):
    """Each bar's value as read off the axis, from top to bottom."""
    lengths = {}
    for bar in sorted(page.marks("differences", "rect"), key=lambda bar: bar["drawn"]["y"]):
        ends = [bar["drawn"]["x"], bar["drawn"]["x"] + bar["drawn"]["width"]]
        lengths[bar["id"]] = sum(page.value_at("differences", "x", end) for end in ends)
    return pd.Series(lengths)


def assert_largest(drawn, effects, size):
    expected = effects.sort_values(key=abs, ascending=False)[:size]
    assert list(drawn.index) == list(expected.index)
    np.testing.assert_allclose(drawn, expected, atol=1e-9)


def test_two_classes(view):
    inputs = study()
    page = show(view, inputs, taxonomy=inputs.taxonomy, n_features=10)
    by_class = inputs.relative.iloc[:, :40].groupby(inputs.labels)
    means, deviations = by_class.mean(), by_class.std()
    assert_largest(bar_lengths(page), means.loc["case"] - means.loc["control"], 10)
    assert {"← Higher in control", "Higher in case →"} <= set(page.labels("differences"))
    assert "not corrected for the selection" in page.text

    ranks = [text for text in page.marks("differences", "text") if text["drawn"]["x"] < 0][:10]
    for text in ranks:
        assert int(text["drawn"]["text"]) == inputs.counts.columns.get_loc(text["id"]) + 1
    page.tab.locator("#differences .role-axis-label").get_by_text(ranks[0]["label"]).hover()
    assert inputs.taxonomy[ranks[0]["id"]] in page.tab.inner_text("#hover")

    table = pd.DataFrame(page.tsv("features")).set_index("Feature ID").loc[means.columns]
    assert list(table["Lineage"]) == list(inputs.taxonomy[:40])
    for label in means.index:
        np.testing.assert_allclose(table[f"Mean in {label}"].astype(float), means.loc[label], 1e-5)
        np.testing.assert_allclose(
            table[f"SD in {label}"].astype(float), deviations.loc[label], 1e-5
        )


def test_each_pair_of_classes_has_its_own_top_features(view):
    inputs = study("several classes")
    page = show(view, inputs, n_features=5)
    means = inputs.relative.iloc[:, :40].groupby(inputs.labels).mean()
    pairs = page.tab.locator("#differences option").all_text_contents()
    assert len(pairs) == 3
    for pair in pairs:
        page.pick("differences", pair)
        other, reference = pair.split(" versus ")
        assert_largest(bar_lengths(page), means.loc[other] - means.loc[reference], 5)
        assert f"Higher in {other} →" in page.labels("differences")
        page.tab.locator("#differences .mark-rect.role-mark path").first.hover(position=CORNER)
        assert {f"Mean in {other}", f"Mean in {reference}"} <= set(page.each("#hover span"))


@in_both_browsers
@pytest.mark.parametrize("named", [True, False])
def test_hashed_ids_leave_every_class_in_view(view, named):
    plain = study()
    hashes = [md5(id_.encode()).hexdigest() for id_ in plain.counts.columns]
    labels = pd.Series([f"body site {i % 5}" for i in range(90)], plain.labels.index, name="site")
    inputs = Inputs(plain.counts.set_axis(hashes, axis=1), labels)
    page = show(
        view, inputs, taxonomy=plain.taxonomy.set_axis(hashes) if named else None, width=1400
    )
    right = "node.getBoundingClientRect().right"
    for table in ("features", "markers"):
        (edge,) = page.each(f"#{table} .scroll", right)
        assert max(page.each(f"#{table} .number", right)) <= edge + 1
    label = page.marks("differences", "rect")[0]["label"]
    page.browser.fill("#features input", label)
    assert [row["Name" if named else "Feature ID"] for row in page.rows("features")] == [label]


def test_a_number(view):
    inputs = study("number")
    page = show(view, inputs)
    correlations = inputs.relative.iloc[:, :40].loc[:, inputs.counts.any()]
    correlations = correlations.corrwith(inputs.labels, method="spearman")
    assert_largest(bar_lengths(page), correlations, 15)
    dots = page.marks("scatter", "symbol")
    assert len(dots) == 6 * len(inputs.labels)
    for dot in dots:
        expected = inputs.labels[dot["sample"]], inputs.relative.loc[dot["sample"], dot["id"]]
        assert (dot["outcome"], dot["abundance"]) == pytest.approx(expected)


def test_signed_importances_with_a_column_for_each_class(view):
    inputs = study()
    weights = {"importance0": [0.2, 0.0, -0.1, -3], "importance1": [0.1, 0.0, 0.6, 0.5]}
    importance = pd.DataFrame(weights, inputs.counts.columns[:4])
    page = view(abundance_differences, inputs.table, importance, inputs.metadata)
    ranks = {row["Feature ID"]: row["Rank"] for row in page.rows("features")}
    assert [ranks.get(id_) for id_ in importance.index] == ["3", None, "2", "1"]


def widths(page):
    lines = [line for line in page.marks("differences", "rule") if line["drawn"]["x2"] is not None]
    read = lambda pixel: page.value_at("differences", "x", pixel)  # noqa: E731
    return pd.Series({x["id"]: read(x["drawn"]["x2"]) - read(x["drawn"]["x"]) for x in lines})


def test_copies_of_a_subject_do_not_narrow_the_intervals(view, tmp_path):
    once = study()
    subjects = once.counts.index.repeat(4)
    ids = [f"{subject}.{copy % 4}" for copy, subject in enumerate(subjects)]
    copied = Inputs(once.counts.loc[subjects].set_axis(ids), once.labels[subjects].set_axis(ids))
    groups = copied.column(subjects, "subject")
    importance, details = copied.select(mutual_info, groups=groups)

    def written(inputs, **options):
        abundance_differences(tmp_path, inputs.table, importance, inputs.metadata, **options)
        rows = pd.read_csv(tmp_path / "data" / "differences.tsv", sep="\t", index_col="id")
        return rows["high"] - rows["low"]

    true, expected = written(once), written(copied, groups=groups)
    with pytest.raises(ValueError, match="repeat the values of another"):
        written(copied)
    np.testing.assert_allclose(expected, true, rtol=0.1)

    # The details bring the groups with them.
    given = (abundance_differences, copied.table, importance, copied.metadata)
    page = view(*given, details=details)
    np.testing.assert_allclose(widths(page), expected)
    assert "Samples that share “subject” were kept together (90 groups)" in page.text


@pytest.mark.parametrize("paired", [False, True])
def test_intervals_match_students_on_the_subjects(paired):
    """Subjects differ far more than their samples, whether or not they change class."""
    rng = np.random.default_rng(0)
    subjects = np.arange(16).repeat(4)
    codes = np.arange(64) % 2 if paired else subjects % 2
    values = 5 * rng.normal(size=(16, 30))[subjects] + rng.normal(size=(64, 30))
    means = resampled_means(
        Design.build(Classes(codes, classes=("a", "b")), subjects), values, codes
    )
    low, high = interval(means[:, 1] - means[:, 0], 16 if paired else 8)

    per_subject = pd.DataFrame(values).groupby([codes, subjects]).mean()
    test = stats.ttest_rel if paired else stats.ttest_ind
    expected = test(per_subject.loc[1].to_numpy(), per_subject.loc[0].to_numpy())
    ratios = (high - low) / np.subtract(*expected.confidence_interval()[::-1])
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


def test_intervals_cover_zero_when_real_mice_are_labelled_at_random():
    data = load_mouse_diet()
    counts = data.table.matrix_data.T.toarray()
    common = (counts / counts.sum(axis=1, keepdims=True))[:, (counts > 0).mean(axis=0) > 0.5]
    mice = pd.factorize(data.metadata["mouse"][data.table.ids()])[0]
    rng, covered = np.random.default_rng(0), {"mice": [], "samples": []}
    for _ in range(12):
        codes = (rng.permutation(12) % 2)[mice]
        for units, groups, n_units in [("mice", mice, 6), ("samples", None, 69)]:
            means = resampled_means(
                Design.build(Classes(codes, classes=("a", "b")), groups), common, codes
            )
            low, high = interval(means[:, 1] - means[:, 0], n_units)
            covered[units].append(np.mean((low <= 0) & (high >= 0)))
    assert np.mean(covered["mice"]) > 0.9
    assert np.mean(covered["samples"]) < 0.88


def test_correlation_intervals_match_fishers():
    rng = np.random.default_rng(0)
    target = rng.normal(size=300)
    values = np.column_stack([target + rng.normal(size=300), np.ones(300)])
    ends = interval(resampled_correlations(Design.build(Number(target)), values, target), 300)
    expected = stats.pearsonr(values[:, 0], target).confidence_interval()
    np.testing.assert_allclose(ends, np.column_stack([expected, [0, 0]]), atol=0.02)


def test_details_bring_the_classes_samples_and_adjustments(view):
    inputs = study("several classes")
    reference, other = sorted(set(inputs.labels))[:0:-1]
    ages = pd.Series(np.arange(90.0) % 7, inputs.labels.index).mask(np.arange(90) < 12)
    covariates = qiime2.Metadata(inputs.column(ages, "age").to_dataframe())
    importance, details = inputs.select(
        mutual_info, classes=[reference, other], covariates=covariates, n_features=8
    )
    page = view(abundance_differences, inputs.table, importance, inputs.metadata, details=details)
    means = inputs.relative[ages.notna()][importance.index[:8]].groupby(inputs.labels).mean()
    assert_largest(bar_lengths(page), means.loc[other] - means.loc[reference], 8)
    assert "Adjusted for “age”" in page.text
    assert "No value for 'age': 12 samples" in page.text


def test_blank_labels_and_absent_features_are_counted(view):
    plain = study()
    inputs = Inputs(plain.counts, plain.labels.mask(np.arange(90) < 3, "not provided"))
    page = show(view, inputs, ["elsewhere", *plain.counts.columns[:2]])
    assert [row["Sample ID"] for row in page.rows("left-out")] == list(plain.counts.index[:3])
    assert "lacks 1 selected feature" in page.text
    assert {row["Rank"] for row in page.rows("features")} == {"2", "3"}


def test_inputs_that_do_not_belong_together(tmp_path):
    inputs = study()
    importance, details = inputs.select(mutual_info, n_features=30)
    cut = Inputs(inputs.counts[importance.index[:30]], inputs.labels).table
    for message, table, ranking, more in [
        ("only the selected features", cut, importance, {}),
        ("no feature in common", inputs.table, importance.rename("x{}".format), {}),
        ("not the table of the run", cut, importance, {"details": details}),
        ("different selections", inputs.table, importance[1:], {"details": details}),
    ]:
        with pytest.raises(InputError, match=message):
            abundance_differences(tmp_path, table, ranking, inputs.metadata, **more)
