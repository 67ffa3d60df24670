"""The mouse diet study as inputs to usage examples."""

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


def mouse_taxonomy(use: Any) -> Any:
    return use.init_artifact("taxonomy", _taxonomy)


def mouse_study(use: Any) -> dict[str, Any]:
    """The arguments `table`, `metadata`, `groups` and `time`."""
    metadata = use.init_metadata("sample_metadata", _metadata)
    columns = {"metadata": "diet", "groups": "mouse", "time": "day"}
    return {
        "table": use.init_artifact("table", _table),
        **{role: use.get_metadata_column(name, name, metadata) for role, name in columns.items()},
    }


def run(use: Any, action: str, outputs: dict[str, str], **arguments: Any) -> Any:
    return use.action(
        use.UsageAction(plugin_id="featsel", action_id=action),
        use.UsageInputs(**arguments),
        use.UsageOutputNames(**outputs),
    )


def show(use: Any, action: str, page: str, **arguments: Any) -> None:
    """Run a visualizer, with the taxonomy."""
    (shown,) = run(use, action, {"visualization": page}, **arguments, taxonomy=mouse_taxonomy(use))
    shown.assert_output_type("Visualization")


def select(use: Any, action: str, study: dict[str, Any], **own: Any) -> Any:
    """Run a selector, and give its importance and details."""
    outputs = {name: f"{action}_{name}" for name in ("importance", "details")}
    return run(use, action, outputs, **study, **own)


def selector_example(spec: SelectorSpec) -> dict[str, Example]:
    def example(use: Any) -> None:
        study = mouse_study(use)
        if not spec.takes_design:
            del study["groups"], study["time"]
        importance, details = select(use, spec.function_name, study, **spec.example)
        importance.assert_output_type("FeatureData[Importance]")
        details.assert_has_line_matching("features.tsv", r".*\t1\tyes\t.*")

    return {"mouse_diet": example}
