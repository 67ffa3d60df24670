"""SampleData[SignaturePredictions]: a TSV with a row for each sample."""

import pandas as pd
import qiime2
from q2_types.sample_data import SampleData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.types.tsv import read_tsv, write_tsv

SignaturePredictions = SemanticType("SignaturePredictions", variant_of=SampleData.field["type"])


class SignaturePredictionsFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        header = _header(self)
        if header[:2] != ["id", "prediction"] or "coverage" not in header:
            raise ValidationError(
                "The header must start with id and prediction, and have coverage."
            )


SignaturePredictionsDirectoryFormat = model.SingleFileDirectoryFormat(
    "SignaturePredictionsDirectoryFormat", "predictions.tsv", SignaturePredictionsFormat
)


def write_predictions(predictions: pd.DataFrame) -> SignaturePredictionsFormat:
    file = SignaturePredictionsFormat()
    write_tsv(predictions.rename_axis("id").reset_index(), file.path)
    return file


def read_predictions(file: SignaturePredictionsFormat) -> pd.DataFrame:
    # Classes stay text, even where they look like numbers.
    classes = any(name.lstrip('"').startswith("probability:") for name in _header(file))
    return read_tsv(file.path, ["id", "unusual", *["prediction"] * classes]).set_index("id")


def read_metadata(file: SignaturePredictionsFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_predictions(file))


def _header(file: SignaturePredictionsFormat) -> list[str]:
    with file.open() as text:
        return text.readline().rstrip("\r\n").split("\t")
