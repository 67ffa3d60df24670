"""FeatureData[Importance], for deployments in which no other plugin provides it.

The type and its formats have the names that q2-sample-classifier and q2-types give them, so
artifacts pass both ways.
"""

from importlib.util import find_spec

import pandas as pd
import qiime2
from q2_types import feature_data
from qiime2.plugin import SemanticType, ValidationError, model

# Types are equal by name, so this one stands for theirs without importing scikit-learn.
Importance = SemanticType("Importance", variant_of=feature_data.FeatureData.field["type"])


def is_provided_elsewhere() -> bool:
    """Registering a type twice would take every plugin down."""
    return hasattr(feature_data, "Importance") or find_spec("q2_sample_classifier") is not None


class ImportanceFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            frame = read_importance(self)
        except ValueError as error:
            raise ValidationError(f"Expected ids and columns of numbers: {error}") from error
        if frame.empty:
            raise ValidationError("Expected a header, then an id and a number on each line.")


class ImportanceDirectoryFormat(model.SingleFileDirectoryFormatBase):
    file = model.File("importance.tsv", format=ImportanceFormat)


def write_importance(importance: pd.DataFrame) -> ImportanceFormat:
    file = ImportanceFormat()
    importance.to_csv(file.path, sep="\t", na_rep="nan")
    return file


def read_importance(file: ImportanceFormat) -> pd.DataFrame:
    frame = pd.read_csv(file.path, sep="\t", dtype=str, keep_default_na=False)
    return frame.set_index(frame.columns[0]).rename_axis("id").astype(float)


def read_metadata(file: ImportanceFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_importance(file))
