"""FeatureData[SelectionDetails]: a TSV with a row for each feature, and a JSON for the run."""

import pandas as pd
import qiime2
from q2_types.feature_data import FeatureData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.records import from_plain, to_plain
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.types.migrations import migrate_details
from q2_featsel.types.records import check_record, read_record, write_record

FORMAT_VERSION = 2
_TEXT_COLUMNS = ("id", "selected", "eligible", "direction", "higher_in")

SelectionDetails = SemanticType("SelectionDetails", variant_of=FeatureData.field["type"])


class SelectionFeaturesFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            header = file.readline().rstrip("\r\n").split("\t")
        if header[:1] != ["id"] or not {"rank", "selected", "score"} <= set(header):
            raise ValidationError(
                "The header must start with id and have rank, selected and score."
            )


class SelectionRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        check_record(self.path, FORMAT_VERSION)


class SelectionDetailsDirectoryFormat(model.DirectoryFormat):
    features = model.File("features.tsv", format=SelectionFeaturesFormat)
    run = model.File("run.json", format=SelectionRunFormat)


def write_details(details: Details) -> SelectionDetailsDirectoryFormat:
    folder = SelectionDetailsDirectoryFormat()
    features = details.features.astype({"rank": "Int64"})
    features.to_csv(folder.path / "features.tsv", sep="\t", index_label="id")
    write_record(folder.path / "run.json", to_plain(details.run), FORMAT_VERSION)
    return folder


def read_details(folder: SelectionDetailsDirectoryFormat) -> Details:
    # Only a blank is missing, so that ids such as NA and 0012 stay as they are.
    features = pd.read_csv(
        folder.path / "features.tsv",
        sep="\t",
        dtype=dict.fromkeys(_TEXT_COLUMNS, object),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    features = features.set_index("id").astype({"rank": float})
    features, run = migrate_details(features, read_record(folder.path / "run.json"))
    return Details(features, from_plain(SelectionRun, run))


def read_features(folder: SelectionDetailsDirectoryFormat) -> pd.DataFrame:
    return read_details(folder).features


def read_metadata(folder: SelectionDetailsDirectoryFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_features(folder))
