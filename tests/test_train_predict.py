"""`train` and `predict` through the framework, and their pages."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
import qiime2
from qiime2.plugin import ValidationError
from qiime2.plugins import featsel
from sklearn.metrics import brier_score_loss, roc_auc_score

from q2_featsel import InputError, SignatureClassifier, SignatureRegressor
from q2_featsel.evaluation.scores import Scores
from tests.interruption import LOOPBACK
from tests.page_inputs import KINDS, Inputs, study
from tests.test_evaluation import assert_same_scores
from tests.test_pipelines import artifact, needs_parsl

PANEL = {"n_features": 6, "folds": 3}
AWKWARD = ['</script><b>"a.b[0]', "=é'1"]


def halves(inputs):
    parts = slice(60), slice(60, None)
    return [Inputs(inputs.counts[rows], inputs.labels[rows], inputs.taxonomy) for rows in parts]


@cache
def trained(kind="two classes"):
    old, _ = halves(study(kind))
    lineages = old.taxonomy.rename("Taxon").rename_axis("Feature ID")
    taxonomy = qiime2.Artifact.import_data("FeatureData[Taxonomy]", lineages)
    return featsel.pipelines.train(artifact(old), old.metadata, taxonomy, **PANEL)


@pytest.mark.parametrize("kind", KINDS)
def test_a_panel_is_handed_over_and_scored(kind, open_page, tmp_path):
    old, new = halves(study(kind))
    model = qiime2.Artifact.load(trained(kind).model.save(str(tmp_path / "model")))
    shares = artifact(Inputs(new.relative, new.labels), "RelativeFrequency")
    predictions, visualization = featsel.pipelines.predict(model, shares, metadata=new.metadata)
    predictions.validate()
    found = predictions.view(qiime2.Metadata).to_dataframe().loc[new.counts.index]

    make = SignatureRegressor if kind == "number" else SignatureClassifier
    for own in (make(n_features=6).fit(old.counts, old.labels), make.from_json(model.view(str))):
        if kind == "number":
            np.testing.assert_allclose(found["prediction"], own.predict(new.counts))
        else:
            probabilities = found[[f"probability:{name}" for name in own.classes_]]
            np.testing.assert_allclose(probabilities, own.predict_proba(new.counts))
            assert found["prediction"].tolist() == own.predict(new.counts).tolist()

    page = open_page(visualization)
    if kind == "number":
        errors = [new.labels - each for each in (found["prediction"], old.labels.mean())]
        score = 1 - (errors[0] ** 2).sum() / (errors[1] ** 2).sum()
    else:
        score = roc_auc_score(pd.get_dummies(new.labels), probabilities)
    assert f"is {score:.2f} (95% interval" in page.answer.replace("−", "-")
    assert ("performance-confusion" in page.figures) == (kind == "several classes")


@pytest.mark.parametrize("kind", KINDS)
def test_the_models_page_has_its_weights_names_and_scores(kind, open_page):
    model, scores, visualization = trained(kind)
    plain, page = json.loads(model.view(str)), open_page(visualization)
    shown = page.tsv("model-features")
    assert [row["Feature ID"] for row in shown] == [each["id"] for each in plain["features"]]
    for row, each in zip(shown, plain["features"], strict=True):
        assert "Genus" in row["Name"]
        weights = [float(row[name]) for name in row if name.startswith("Weight")]
        assert weights == pytest.approx(each["weights"])
    assert "Σ weight × term" in page.text
    headline = scores.view(Scores).headline.score
    assert plain["training"]["scores"][0]["score"] == pytest.approx(headline, abs=1e-4)
    assert f"of {headline:.2f} (95% interval" in page.answer.replace("−", "-")


def test_the_brier_score_is_that_of_the_held_out_predictions():
    model, scores, _ = trained()
    held_out = scores.view(Scores).predictions
    recorded = {s["label"]: s["score"] for s in json.loads(model.view(str))["training"]["scores"]}
    expected = brier_score_loss(held_out["observed"] == "case", held_out["probability:case"])
    assert recorded["Brier score"] == pytest.approx(expected, abs=1e-4)


@needs_parsl
def test_parsl_gives_the_serial_model():
    from qiime2.sdk.parallel_config import ParallelConfig

    old, _ = halves(study())
    with ParallelConfig(LOOPBACK):
        found = featsel.pipelines.train.parallel(artifact(old), old.metadata, **PANEL)._result()
    assert found.model.view(str) == trained().model.view(str)
    assert_same_scores(found.scores.view(Scores), trained().scores.view(Scores))


def test_users_text_stays_text(open_page):
    inputs = study()
    labels = inputs.labels.map(dict(zip(["case", "control"], AWKWARD, strict=True)))
    inputs = Inputs(inputs.counts.add_prefix(AWKWARD[0]), labels.rename(AWKWARD[1]))
    covariates = qiime2.Metadata(inputs.column(AWKWARD * 45, AWKWARD[0]).to_dataframe())
    given = {"table": artifact(inputs), "metadata": inputs.metadata, "covariates": covariates}
    model, _, visualization = featsel.pipelines.train(**given, **PANEL)
    page = open_page(visualization)
    assert any(cell.startswith(AWKWARD[0]) for cell in page.rows("model-features")[0].values())
    assert AWKWARD[0] in page.rows("model-baseline")[1]["Term"]
    assert "the features add" in page.answer

    predictions, visualization = featsel.pipelines.predict(model, **given)
    assert set(predictions.view(pd.DataFrame)["prediction"]) == set(AWKWARD)
    page = open_page(visualization)
    assert {row["observed"] for row in page.rows("predictions")} == set(AWKWARD)
    assert "the features add" in page.answer


def test_classes_that_look_like_numbers_stay_text():
    old, new = halves(study())
    labels = old.column(old.labels.map({"case": "01", "control": "1e5"}), "status")
    model = featsel.pipelines.train(artifact(old), labels, outcome="classes", **PANEL).model
    predictions = featsel.pipelines.predict(model, artifact(new)).predictions
    assert set(predictions.view(pd.DataFrame)["prediction"]) == {"01", "1e5"}


def test_the_page_names_absent_features_and_unlike_or_empty_samples(open_page):
    _, new = halves(study())
    first = json.loads(trained().model.view(str))["features"][0]["id"]
    counts = new.counts.drop(columns=first).assign(stranger=0.0)
    counts.iloc[0, -1], counts.iloc[1] = 1e9, 0
    table = artifact(Inputs(counts, new.labels))
    page = open_page(featsel.pipelines.predict(trained().model, table).visualization)
    assert "lacks 1 of the model’s 6 features" in page.text
    assert first in page.rows("absent-features")[0].values()
    assert "unlike the training samples (another community: 1" in page.text
    assert "Not predicted" in page.text
    assert page.answer.startswith("Of 29 samples")


def test_what_does_not_belong_to_the_model_is_refused():
    _, new = halves(study())
    model, other = trained().model, trained("number").model
    panel = [each["id"] for each in json.loads(model.view(str))["features"]]
    with pytest.raises(InputError, match="cut down"):
        featsel.pipelines.predict(model, artifact(Inputs(new.counts[panel], new.labels)))
    with pytest.raises(InputError, match="but the model predicts"):
        featsel.pipelines.predict(model, artifact(new), metadata=new.column("ab" * 15, "x"))
    predictions = featsel.pipelines.predict(model, artifact(new)).predictions
    with pytest.raises(InputError, match="Another model"):
        featsel.visualizers.show_predictions(predictions, other)
    with pytest.raises(InputError):
        featsel.visualizers.show_model(other, trained().scores)


def test_a_model_from_python_is_imported_and_a_newer_one_is_not(tmp_path):
    old, new = halves(study())
    path, text = (
        tmp_path / "model.json",
        SignatureClassifier().fit(old.counts, old.labels).to_json(),
    )
    path.write_text(text)
    model = qiime2.Artifact.import_data("SignatureModel", str(path))
    assert len(featsel.pipelines.predict(model, artifact(new)).predictions.view(pd.DataFrame)) == 30
    path.write_text(text.replace('"format": 1', '"format": 2'))
    with pytest.raises(ValidationError, match="Upgrade"):
        qiime2.Artifact.import_data("SignatureModel", str(path))
