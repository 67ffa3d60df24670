"""Each action's usage example, on the mouse diet study."""

from collections.abc import Callable
from typing import Any

import qiime2

from q2_featsel.selectors.spec import SelectorSpec

Example = Callable[[Any], None]


def _example_file(name: str) -> str:
    from q2_featsel.datasets.example import MOUSE_DIET

    return str(MOUSE_DIET / name)


def _table() -> qiime2.Artifact:
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", _example_file("table.biom"))


def _taxonomy() -> qiime2.Artifact:
    return qiime2.Artifact.import_data("FeatureData[Taxonomy]", _example_file("taxonomy.tsv"))


def _metadata() -> qiime2.Metadata:
    return qiime2.Metadata.load(_example_file("metadata.tsv"))


def _mouse_taxonomy(use: Any) -> Any:
    return use.init_artifact("taxonomy", _taxonomy)


def _mouse_study(use: Any) -> dict[str, Any]:
    """The arguments `table`, `metadata`, `groups` and `time`."""
    metadata = use.init_metadata("sample_metadata", _metadata)
    columns = {"metadata": "diet", "groups": "mouse", "time": "day"}
    return {
        "table": use.init_artifact("table", _table),
        **{role: use.get_metadata_column(name, name, metadata) for role, name in columns.items()},
    }


def _run(use: Any, action: str, outputs: dict[str, str], **arguments: Any) -> Any:
    return use.action(
        use.UsageAction(plugin_id="featsel", action_id=action),
        use.UsageInputs(**arguments),
        use.UsageOutputNames(**outputs),
    )


def _show(use: Any, action: str, page: str, **arguments: Any) -> None:
    """Run a visualizer, with the taxonomy."""
    arguments["taxonomy"] = _mouse_taxonomy(use)
    (shown,) = _run(use, action, {"visualization": page}, **arguments)
    shown.assert_output_type("Visualization")


def _select(use: Any, action: str, study: dict[str, Any], **own: Any) -> Any:
    """Run a selector, and give its importance and details."""
    outputs = {name: f"{action}_{name}" for name in ("importance", "details")}
    return _run(use, action, outputs, **study, **own)


def selector(spec: SelectorSpec) -> Example:
    def example(use: Any) -> None:
        study = _mouse_study(use)
        if not spec.takes_design:
            del study["groups"], study["time"]
        importance, details = _select(use, spec.function_name, study, **spec.example)
        importance.assert_output_type("FeatureData[Importance]")
        details.assert_has_line_matching("features.tsv", r".*\t1\tyes\t.*")

    return example


def filter_table(use: Any) -> None:
    study = _mouse_study(use)
    importance, _ = _select(use, "npfs", study)
    outputs = {"filtered_table": "markers"}
    (markers,) = _run(use, "filter_table", outputs, table=study["table"], importance=importance)
    markers.assert_output_type("FeatureTable[Frequency]")


def _evaluate_on_mice(use: Any, **own: Any) -> Any:
    outputs = {"scores": "scores", "visualization": "performance"}
    return _run(use, "evaluate", outputs, **_mouse_study(use), folds=3, **own)


def evaluate(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, sizes=[5, 20], classifiers=["svm", "logistic"])
    scores.assert_has_line_matching("estimates.tsv", r"nested\tsignature\t(0\.9|1\.0).*")


def performance(use: Any) -> None:
    scores, _ = _evaluate_on_mice(use, selectors=["jmi"], sizes=[5], classifiers=["lda"])
    _show(use, "performance", "named", scores=scores)


def discover(use: Any) -> None:
    outputs = {name: name for name in ("importance", "details", "scores")}
    outputs |= {"filtered_table": "markers", "visualization": "report"}
    study, taxonomy = _mouse_study(use), _mouse_taxonomy(use)
    results = _run(use, "discover", outputs, **study, taxonomy=taxonomy, folds=3)
    results.filtered_table.assert_output_type("FeatureTable[Frequency]")
    results.details.assert_has_line_matching("features.tsv", r".*\t1\tyes\t.*")


def _train_on_mice(use: Any, study: dict[str, Any]) -> Any:
    outputs = {"model": "model", "scores": "scores", "visualization": "training"}
    return _run(use, "train", outputs, **study, n_features=10, folds=3)


def _predict_mice(use: Any, study: dict[str, Any]) -> tuple[Any, Any]:
    fitted = _train_on_mice(use, study).model
    outputs = {"predictions": "predictions", "visualization": "predicted"}
    return fitted, _run(use, "predict", outputs, model=fitted, table=study["table"])[0]


def train(use: Any) -> None:
    fitted = _train_on_mice(use, _mouse_study(use)).model
    fitted.assert_has_line_matching("model.json", r'.*"label": "AUC", "score": (0\.9|1\.0).*')


def show_model(use: Any) -> None:
    fitted, scores, _ = _train_on_mice(use, _mouse_study(use))
    _show(use, "show_model", "named", model=fitted, scores=scores)


def predict(use: Any) -> None:
    _, predicted = _predict_mice(use, _mouse_study(use))
    predicted.assert_has_line_matching("predictions.tsv", r"PM1\.20071211\tLF/PP\t.*")


def show_predictions(use: Any) -> None:
    study = _mouse_study(use)
    fitted, predicted = _predict_mice(use, study)
    inputs = {"predictions": predicted, "model": fitted, "metadata": study["metadata"]}
    (page,) = _run(use, "show_predictions", {"visualization": "scored"}, **inputs)
    page.assert_output_type("Visualization")


def with_table(action: str) -> Example:
    def example(use: Any) -> None:
        study = _mouse_study(use)
        importance, details = _select(use, "npfs", study)
        del study["time"]
        _show(use, action, f"{action}_page", importance=importance, details=details, **study)

    return example


def summarize(use: Any) -> None:
    _, details = _select(use, "npfs", _mouse_study(use))
    _show(use, "summarize", "summarize_page", details=details)


def compare(use: Any) -> None:
    study = _mouse_study(use)
    first, _ = _select(use, "npfs", study)
    second, _ = _select(use, "mutual_info", study)
    _show(use, "compare", "compare_page", first=first, second=second, names=["NPFS", "JMI"])


def annotate(use: Any) -> None:
    importance, details = _select(use, "npfs", _mouse_study(use))
    _show(use, "annotate", "annotate_page", importance=importance, details=details, rank="family")
