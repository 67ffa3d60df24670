"""Tables and metadata as the actions receive them."""

import warnings

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.plugins import featsel

import q2_featsel
from q2_featsel import InputError
from q2_featsel.methods.filtering import filter_table
from q2_featsel.methods.intake import read_study
from q2_featsel.selectors.record import Details

N = 24
SAMPLES = ["0012", "1e5", "000013989.1259608", *(f"s{index:02}" for index in range(3, N))]
FEATURES = ["0012", "1e5", "000013989.1259608", "a=b", "never seen"]
TWO_CLASSES = ["case", "control"] * (N // 2)


def counts():
    values = np.random.default_rng(0).integers(20, 60, (len(FEATURES), N)).astype(float)
    values[1, 1::2] = values[-1] = 0
    return values


def table(values=None):
    return biom.Table(counts() if values is None else values, FEATURES, SAMPLES)


def metadata(ids=SAMPLES, **columns):
    return qiime2.Metadata(pd.DataFrame(columns, index=pd.Index(ids, name="id")))


def column(values, ids=SAMPLES, name="status"):
    return metadata(ids, **{name: values}).get_column(name)


def outcome_of(values, **options):
    return read_study(table(), column(values), **options).outcome


def artifact(values=None):
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", table(values))


def test_missing_labels_and_empty_samples_are_left_out_and_counted():
    values = counts()
    values[:, -1] = 0
    labels = [np.nan, "NA", "Not provided", "not_collected", "UNKNOWN", *TWO_CLASSES[5:]]
    run = featsel.methods.npfs(artifact(values), column(labels)).details.view(Details).run
    assert run.samples.used == N - 6
    assert run.samples.left_out == {
        "No value for 'status'": sorted(SAMPLES[:5]),
        "Every feature is zero": SAMPLES[-1:],
    }


def test_a_named_label_is_always_a_class():
    outcome = outcome_of(["Unknown", "known", "other"] * 8, classes=["unknown", "KNOWN"])
    assert (outcome.classes, outcome.class_sizes()) == (("Unknown", "known"), [8, 8])


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["Yes", "no", "yes", "No", "YES", "no"] * 4, {}, ("no", "YES")),
        ([1, 0] * 12, {}, ("0", "1")),
        (["1", "0", "1.0", "NA"] * 6, {}, ("0", "1")),
        ([2.5, 10] * 12, {}, ("2.5", "10")),
        (["b", "Healthy", "A"] * 8, {}, ("Healthy", "A", "b")),
        (["none", "-", "+"] * 8, {}, ("-", "none", "+")),
        (["café", "cafe\u0301", "x  y", "x\u00a0y"] * 6, {}, ("café", "x y")),
        (["1", "2", "3"] * 8, {}, ("1", "2", "3")),
        ([1, 2, 3] * 8, {"outcome": "classes"}, ("1", "2", "3")),
        ([1, 2, 3] * 8, {"classes": ["3", "1.0"]}, ("3", "1")),
        (["a", "b", "c"] * 8, {"classes": ["c, a"]}, ("c", "a")),
        (["a,b", "a", "b"] * 8, {"classes": ["a,b", "a"]}, ("a,b", "a")),
        (["AA", "Aa", "aa"] * 8, {"classes": ["aa", "Aa", "AA"]}, ("aa", "Aa", "AA")),
    ],
)
def test_classes(labels, options, classes):
    assert outcome_of(labels, **options).classes == classes


def test_a_score_with_one_odd_cell_is_a_number():
    assert outcome_of(["ND", *(str(index % 7) for index in range(1, N))]).kind == "number"


@pytest.mark.parametrize("blank", ["NA", "not provided", "-", "#DIV/0!"])
def test_numbers_with_missing_cells_are_numbers(blank):
    study = read_study(table(), column([blank, *(str(index * 3) for index in range(1, N))]))
    assert study.outcome.kind == "number"
    assert dict(zip(study.sample_ids, study.outcome.values, strict=True)) == {
        SAMPLES[index]: index * 3 for index in range(1, N)
    }


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "A"] * 12, {}, "only one class, 'A'.*Choose a column"),
        ([*TWO_CLASSES[:-2], "rare", "rare"], {}, r"'rare' \(2\).*`classes`"),
        ([f"P{index}" for index in range(N)], {}, "looks like ids.*Choose the column"),
        (list(range(101, 101 + N)), {}, "looks like ids"),
        ([f"{index},5" for index in range(N)], {}, "decimal commas.*decimal point"),
        ([f"{index + 1} 000" for index in range(N)], {}, "thousands separators"),
        (["<0.1", *(f"{index}.5" for index in range(1, N))], {}, "'<0.1'.*leave those cells"),
        ([1, 2, 3] * 8, {}, "Set `outcome` to 'classes' or 'number'"),
        (["1", "2", "3", "NA"] * 6, {}, "Set `outcome` to 'classes' or 'number'"),
        (TWO_CLASSES, {"classes": ["case", "ctrl"]}, "'ctrl'.*Choose among: 'case', 'control'"),
        (TWO_CLASSES, {"outcome": "number"}, "not finite numbers: 'case'"),
        (["NA"] * N, {}, "No sample is left.*No value for 'status': 24"),
    ],
)
def test_unusable_outcomes(labels, options, message):
    with pytest.raises(InputError, match=message):
        outcome_of(labels, **options)


@pytest.mark.parametrize(("value", "cause"), [(-1, "Negative"), (np.nan, "NaN"), (np.inf, "inf")])
def test_unusable_counts_are_located(value, cause):
    values = counts()
    values[3, 1] = value
    with pytest.raises(InputError, match=f"{cause}.*feature 'a=b' in sample '1e5'"):
        read_study(table(values), column(TWO_CLASSES))


def test_ids_that_do_not_match():
    mangled = column(TWO_CLASSES, ["12", *SAMPLES[1:]])
    with pytest.raises(InputError, match=r"missing from.*'0012' may be.*'12'.*'ignore'"):
        read_study(table(), mangled)
    study = read_study(table(), mangled, missing_samples="ignore")
    assert study.left_out == {"Not in the metadata": ["0012"]}
    with pytest.raises(InputError, match="no sample ids in common"):
        read_study(table(), column(TWO_CLASSES, [f"x{index}" for index in range(N)]))
    with pytest.raises(InputError, match=r"transposed.*feature-table transpose"):
        read_study(table_of_other_features().transpose(), column(TWO_CLASSES))


def test_a_blank_feature_id_is_refused():
    with pytest.raises(InputError, match=r"blank id.*Unassigned"):
        read_study(biom.Table(counts(), ["", *FEATURES[1:]], SAMPLES), column(TWO_CLASSES))


def table_of_other_features():
    return biom.Table(counts(), list("abcde"), SAMPLES)


def test_covariate_columns_are_named_unless_there_is_one():
    labels, age, batch = column(TWO_CLASSES), np.arange(N) + 0.5, ["a", "A", "b", "NA"] * 6

    def adjusted(names, **columns):
        file = metadata(status=TWO_CLASSES, **columns)
        return read_study(table(), labels, covariates=file, covariate_columns=names)

    assert adjusted(None, age=age).describe().adjusted.covariates == ["age"]
    both = adjusted(["batch,Age"], age=age, batch=batch)
    assert both.design.covariates.shape == (18, 2)
    assert len(both.left_out["No value for 'batch'"]) == 6
    with pytest.raises(InputError, match="Name the ones to adjust for"):
        adjusted(None, age=age, batch=batch)
    with pytest.raises(InputError, match=r"'sex'.*Choose among: 'age'"):
        adjusted(["sex"], age=age)
    with pytest.raises(InputError, match="no `covariates` file"):
        read_study(table(), labels, covariate_columns=["age"])


def test_outputs_keep_ids_and_hold_the_class_means():
    importance, details = featsel.methods.mutual_info(
        artifact(), column(TWO_CLASSES), n_features=2, depth_correction="none"
    )
    frame, features = importance.view(pd.DataFrame), details.view(pd.DataFrame)
    assert list(frame.columns) == ["importance"]
    assert frame["importance"].tolist() == [1, 0.5, 0, 0, 0]
    assert sorted(frame.index) == sorted(FEATURES)
    assert list(features.index) == list(frame.index) == list(details.view(qiime2.Metadata).ids)
    assert features["selected"].tolist() == ["yes", "yes", "no", "no", "no"]

    by_class = pd.DataFrame((counts() / counts().sum(axis=0)).T, columns=FEATURES).groupby(
        np.array(TWO_CLASSES)
    )
    for label in ("case", "control"):
        for name, expected in [("mean", by_class.mean()), ("sd", by_class.std())]:
            found = features.loc[FEATURES, f"{name}:{label}"].to_numpy()
            assert found == pytest.approx(expected.loc[label].to_numpy())
    assert features.loc["1e5", ["direction", "higher_in"]].tolist() == ["positive", "case"]
    assert features.loc["never seen", "eligible"] == "no"


def test_the_order_of_the_files_changes_nothing():
    reversed_table = table().sort_order(SAMPLES[::-1]).sort_order(FEATURES[::-1], "observation")
    inputs = [
        (artifact(), column(TWO_CLASSES)),
        (qiime2.Artifact.import_data("FeatureTable[Frequency]", reversed_table),
         column(TWO_CLASSES[5:] + TWO_CLASSES[:5], SAMPLES[5:] + SAMPLES[:5])),
    ]  # fmt: skip
    first, second = (featsel.methods.npfs(*pair).details.view(Details) for pair in inputs)
    assert first.run == second.run
    assert first.features.equals(second.features)


def test_progress_is_printed(capsys):
    featsel.methods.npfs(artifact(), column(TWO_CLASSES))
    assert "Selecting from 4 features" in capsys.readouterr().out


@pytest.mark.parametrize("name", [name for name in q2_featsel.__all__ if name.endswith("Selector")])
def test_an_action_and_its_class_have_the_same_defaults(name):
    action = {"MutualInfo": "mutual_info", "Forest": "random_forest"}.get(
        name[:-8], name[:-8].lower()
    )
    of_action = getattr(featsel.methods, action).signature.parameters
    of_class = getattr(q2_featsel, name)().get_params()
    assert {key: of_action[key].default for key in of_class} == of_class


def importance_of(**values):
    return pd.DataFrame({"importance": values}, dtype=float)


def test_filter_table_keeps_every_sample():
    cut = filter_table(table(), importance_of(**{"0012": 0, "1e5": 1}))
    assert (list(cut.ids("observation")), list(cut.ids())) == (["1e5"], SAMPLES)
    assert (cut.matrix_data.toarray() == counts()[[1]]).all()


def test_filter_table_takes_an_empty_selection():
    nothing = qiime2.Artifact.import_data("FeatureData[Importance]", importance_of(**{"1e5": 0}))
    (cut,) = featsel.methods.filter_table(artifact(), nothing)
    cut.validate()
    assert cut.view(biom.Table).shape == (0, N)


def test_filter_table_names_absent_features():
    importance = importance_of(**{"1e5": 1, "gone": 2})
    with pytest.raises(InputError, match=r"lacks 1 of the 2.*'gone'"):
        filter_table(table(), importance)
    assert filter_table(table(), importance, missing_features="ignore").shape == (1, N)


def test_columns_that_differ_by_case_are_told_apart():
    columns = {"Age": np.cos(np.arange(N)), "age": np.sin(np.arange(N))}
    try:
        file = metadata(**columns)
    except ValueError:
        pytest.skip("this framework refuses such columns itself")

    def adjusted(name):
        return read_study(table(), column(TWO_CLASSES), covariates=file, covariate_columns=[name])

    for name in columns:
        assert adjusted(name).describe().adjusted.covariates == [name]
    with pytest.raises(InputError, match="could be any of 'Age', 'age'"):
        adjusted("AGE")


def test_what_a_user_must_know_is_announced(capsys):
    labels = column([np.nan, *TWO_CLASSES[1:]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        featsel.methods.npfs(artifact(), labels)
    shown = [str(w.message) for w in caught if w.category.__name__ == "RachisWarning"]
    assert "Left out. No value for 'status': 1 sample." in (shown or capsys.readouterr().out)
