"""SampleData[SignaturePredictions]: a TSV with a row for each sample, and a JSON for the run."""

from dataclasses import dataclass

import pandas as pd
import qiime2
from q2_types.sample_data import SampleData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.records import from_plain, to_plain
from q2_featsel.types.records import check_record, read_record, write_record
from q2_featsel.types.tsv import read_header, read_tsv, write_tsv

FORMAT_VERSION = 1

SignaturePredictions = SemanticType("SignaturePredictions", variant_of=SampleData.field["type"])


@dataclass(frozen=True)
class PredictionRun:
    model_digest: str
    # Classes stay text, even where they look like numbers.
    predicts_classes: bool
    # The model's features that the table does not list.
    absent_features: list[str]


@dataclass(frozen=True, eq=False)
class Predicted:
    samples: pd.DataFrame
    run: PredictionRun


class SignaturePredictionsFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        header = read_header(self.path)
        if header[:2] != ["id", "prediction"] or "coverage" not in header:
            raise ValidationError("The header must start with id, prediction and have coverage.")


class PredictionRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        check_record(self.path, FORMAT_VERSION)


class SignaturePredictionsDirectoryFormat(model.DirectoryFormat):
    predictions = model.File("predictions.tsv", format=SignaturePredictionsFormat)
    run = model.File("run.json", format=PredictionRunFormat)


def write_predicted(predicted: Predicted) -> SignaturePredictionsDirectoryFormat:
    folder = SignaturePredictionsDirectoryFormat()
    write_tsv(predicted.samples.rename_axis("id").reset_index(), folder.path / "predictions.tsv")
    write_record(folder.path / "run.json", to_plain(predicted.run), FORMAT_VERSION)
    return folder


def read_predicted(folder: SignaturePredictionsDirectoryFormat) -> Predicted:
    run = from_plain(PredictionRun, read_record(folder.path / "run.json"))
    texts = ["id", "above_threshold", "caution"]
    if run.predicts_classes:
        texts.append("prediction")
    return Predicted(read_tsv(folder.path / "predictions.tsv", texts).set_index("id"), run)


def read_samples(folder: SignaturePredictionsDirectoryFormat) -> pd.DataFrame:
    return read_predicted(folder).samples


def read_metadata(folder: SignaturePredictionsDirectoryFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_samples(folder))
