"""FeatureData[Importance]: our view of it, and the type itself where no other plugin provides it.

The type and its formats have the names that q2-sample-classifier and q2-types give them, so
artifacts pass both ways.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd
import qiime2
from q2_types import feature_data
from qiime2.plugin import SemanticType, ValidationError, model

# QIIME 2 compares types by name, so this equals q2-sample-classifier's without importing that.
Importance = SemanticType("Importance", variant_of=feature_data.FeatureData.field["type"])


class ImportanceTable(pd.DataFrame):
    """The view that our actions take. Other plugins' readers lose ids such as NA and None."""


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


def format_in_use() -> type:
    """Ours only if no other plugin has one: a type registered twice takes every plugin down."""
    if hasattr(feature_data, "Importance"):
        return feature_data.ImportanceFormat
    if find_spec("q2_sample_classifier"):
        return import_module("q2_sample_classifier").ImportanceFormat
    return ImportanceFormat


FormatInUse: Any = format_in_use()


def read_table(file: FormatInUse) -> ImportanceTable:
    return ImportanceTable(read_importance(file))
