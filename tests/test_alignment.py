"""Tables and columns from Python: ids, row numbers, and scikit-learn's cross-validation."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    cross_val_score,
    cross_validate,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline

import q2_featsel
from q2_featsel import InputError, MutualInfoSelector, Plan, evaluate, take_in
from q2_featsel.datasets import simulate

PLAN = Plan(["jmi"], [5], ["logistic"], folds=3, grid_only=True)
DATA = simulate(90, 60, n_markers=5, effect=0.5, seed=1)
TABLE = pd.DataFrame(DATA.table.toarray(), DATA.sample_ids, DATA.feature_ids)
LABELS = pd.Series(DATA.labels, DATA.sample_ids, name="status")


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32 - 1), st.booleans())
def test_every_column_is_matched_by_id(seed, numbered):
    rng = np.random.default_rng(seed)
    columns = {
        "groups": np.arange(90) // 2,
        "time": np.arange(90) % 2,
        "cohorts": np.arange(90) // 30,
    }
    columns |= {"covariates": rng.normal(size=90), "labels": DATA.labels}
    ids = pd.Index(np.arange(90) + 5000) if numbered else TABLE.index

    def study(order):
        table = TABLE.set_axis(ids).iloc[order(90), order(60)]
        series = {k: pd.Series(v, ids, name=k).iloc[order(90)] for k, v in columns.items()}
        return take_in(table, **series)

    plain, mixed = study(np.arange), study(rng.permutation)
    assert plain.describe() == mixed.describe()
    assert list(plain.feature_ids) == list(mixed.feature_ids)
    np.testing.assert_array_equal(mixed.table.toarray(), TABLE.loc[:, mixed.feature_ids])


def test_the_order_of_labels_and_test_columns_changes_no_score():
    train, test = TABLE[:60], TABLE[60:]

    def scores(labels, test):
        found = evaluate(take_in(train, labels), PLAN, test=take_in(test, labels))
        return found.estimates["score"].tolist()

    expected = scores(LABELS, test)
    assert min(expected) > 0.7
    assert scores(LABELS.sample(frac=1, random_state=0), test.iloc[:, ::-1]) == expected


@pytest.mark.parametrize("ids", [TABLE.index, None])
def test_training_samples_in_the_test_table_are_refused(ids):
    table = TABLE if ids is not None else TABLE.to_numpy()
    with pytest.raises(InputError, match="test on training samples"):
        evaluate(take_in(table, DATA.labels), PLAN, test=take_in(table[60:], DATA.labels[60:]))


def test_training_subjects_in_the_test_table_are_refused():
    subjects = pd.Series([f"P{i % 15}" for i in range(90)], TABLE.index)
    train, test = (take_in(half, LABELS, groups=subjects) for half in (TABLE[:45], TABLE[45:]))
    with pytest.raises(InputError, match=r"15 group.*both trained and tested"):
        evaluate(train, PLAN, test=test)


def is_numbered(data):
    return isinstance(getattr(data, "index", None), pd.RangeIndex)


def pipeline():
    return make_pipeline(MutualInfoSelector(n_features=5), LogisticRegression(max_iter=1000))


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        (TABLE.reset_index(drop=True), LABELS.reset_index(drop=True)),
        (TABLE, LABELS.reset_index(drop=True)),
        (TABLE.reset_index(drop=True), LABELS),
        (TABLE.to_numpy(), LABELS.reset_index(drop=True)),
    ],
)
def test_scikit_learns_folds_and_permutations_give_what_arrays_give(table, labels):
    for run in (cross_val_score, permutation_test_score):
        options = {"cv": 3} | ({"n_permutations": 4} if run is permutation_test_score else {})
        expected = run(pipeline(), TABLE.to_numpy(), DATA.labels, **options)
        if run is permutation_test_score and all(map(is_numbered, (table, labels))):
            with pytest.raises(InputError, match="an array in place of a Series"):
                run(pipeline(), table, labels, **options)
            labels = labels.to_numpy()
        assert np.hstack(run(pipeline(), table, labels, **options)) == pytest.approx(
            np.hstack(expected)
        )


def test_groups_are_routed_to_a_selector():
    groups = np.arange(90) // 3
    with sklearn.config_context(enable_metadata_routing=True):
        model = pipeline()
        model[0].set_fit_request(groups=True)
        options = {"cv": GroupKFold(3), "params": {"groups": groups}, "return_estimator": True}
        fits = cross_validate(model, TABLE, LABELS, **options)["estimator"]
    assert [fit[0].record_.adjusted.n_groups for fit in fits] == [20, 20, 20]


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (TABLE.reset_index(drop=True), LABELS.reset_index(drop=True)[::-1], "same row numbers"),
        (TABLE, LABELS[1:], "1 of the table's 90 samples are missing"),
        (TABLE, pd.concat([LABELS, LABELS[:1]]), "repeats the sample ids"),
        (TABLE.set_axis(range(1, 91)), LABELS.set_axis(range(2, 92)), "are missing"),
        (TABLE.set_axis(range(1, 91)), LABELS.set_axis(range(2, 92))[::-1], "are missing"),
        (TABLE.T, LABELS, "transposed"),
        (TABLE.assign(status=LABELS), LABELS, "not a rectangle of numbers"),
        ([[1, 2], [3]], [0, 1], "not a rectangle of numbers"),
        ([1, 2, 3], [0, 1, 0], "not two-dimensional"),
    ],
)
def test_rows_are_never_mismatched_silently(table, labels, message):
    with pytest.raises(InputError, match=message):
        take_in(table, labels)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: take_in(TABLE.iloc[:, [0, 1, 1]], LABELS), "repeats the feature ids"),
        (lambda: take_in(TABLE, None), "`labels` is None"),
        (lambda: take_in(TABLE, LABELS, groups="subject"), "column's values"),
        (lambda: take_in(TABLE, LABELS, covariates="age"), "columns themselves"),
        (lambda: take_in(TABLE, np.arange(90) % 2, classes=1), "only one class"),
        (lambda: MutualInfoSelector().fit(TABLE, "status"), "column's values"),
        (lambda: evaluate(TABLE, LABELS), "take_in"),
    ],
)
def test_arguments_of_the_wrong_kind_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_lists_and_sparse_frames_are_tables():
    expected = take_in(DATA.table, DATA.labels).describe()
    assert take_in(TABLE.to_numpy().tolist(), list(DATA.labels)).describe() == expected
    sparse = TABLE.astype(pd.SparseDtype(float, 0))
    assert take_in(sparse, LABELS).describe() == take_in(TABLE, LABELS).describe()


def test_a_biom_table_is_taken_as_its_frame_is():
    biom = pytest.importorskip("biom")
    table, labels = (
        biom.Table(DATA.table.T.toarray(), DATA.feature_ids, DATA.sample_ids),
        LABELS[::-1],
    )
    found, expected = (MutualInfoSelector(n_features=5).fit(x, labels) for x in (table, TABLE))
    assert list(found.get_feature_names_out()) == list(expected.get_feature_names_out())
    np.testing.assert_array_equal(found.transform(table).toarray(), expected.transform(TABLE))
    model = q2_featsel.SignatureClassifier().fit(table, labels)
    turned = table.sort_order(DATA.feature_ids[::-1], "observation")
    assert model.predict_proba(turned) == pytest.approx(model.predict_proba(TABLE))


THREE = simulate(90, 60, n_markers=6, effect=0.6, n_classes=3, seed=2)


def renamed(labels):
    """The same classes, in the opposite alphabetical order and with another reference."""
    names = sorted(set(labels))
    return pd.Series(labels).map(dict(zip(names, "zyx", strict=False))).to_numpy()


@pytest.mark.parametrize("data", [DATA, THREE], ids=["two", "three"])
@pytest.mark.parametrize("name", [name for name in q2_featsel.__all__ if name.endswith("Selector")])
def test_the_names_of_classes_change_no_selection(name, data):
    selector = getattr(q2_featsel, name)()
    quick = {"n_estimators": 20, "n_bootstraps": 20}
    selector.set_params(**{key: n for key, n in quick.items() if key in selector.get_params()})
    design = {"covariates": np.cos(np.arange(90))} if selector.spec.takes_design else {}
    first, second = (
        sklearn.clone(selector).fit(data.table, labels, **design)
        for labels in (data.labels, renamed(data.labels))
    )
    assert len(first.selected_)
    assert list(first.selected_) == list(second.selected_)
    assert first.selected_scores_ == pytest.approx(second.selected_scores_, rel=1e-3)


def test_the_names_of_classes_change_no_score():
    plan = Plan(["jmi"], [3, 6], ["lda", "weighted-ridge"], folds=4)
    first, second = (
        evaluate(take_in(THREE.table, labels), plan)
        for labels in (THREE.labels, renamed(THREE.labels))
    )
    assert list(first.folds["auc"]) == pytest.approx(list(second.folds["auc"]))
