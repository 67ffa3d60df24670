"""FeatureData[SelectionDetails]: TSVs of the features and the cohorts, and a JSON for the run."""

import pandas as pd
import qiime2
from q2_types.feature_data import FeatureData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.records import from_plain, to_plain
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.types.migrations import migrate_details
from q2_featsel.types.records import check_record, read_record, write_record
from q2_featsel.types.tsv import read_header, read_tsv, write_tsv
from q2_featsel.wording import listed

FORMAT_VERSION = 3
_TEXT_COLUMNS = ("id", "selected", "eligible", "direction", "higher_in", "rests_on", "cohort")

SelectionDetails = SemanticType("SelectionDetails", variant_of=FeatureData.field["type"])


def _check_header(table: model.TextFileFormat, *names: str) -> None:
    header = read_header(table.path)
    if header[:1] != ["id"] or not set(names) <= set(header):
        raise ValidationError(f"The header must start with id and have {listed(names)}.")


class SelectionFeaturesFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        _check_header(self, "rank", "selected", "score")


class SelectionCohortsFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        _check_header(self, "cohort", "n_samples")


class SelectionRunFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        check_record(self.path, FORMAT_VERSION)


class SelectionDetailsDirectoryFormat(model.DirectoryFormat):
    features = model.File("features.tsv", format=SelectionFeaturesFormat)
    cohorts = model.File("cohorts.tsv", format=SelectionCohortsFormat, optional=True)
    run = model.File("run.json", format=SelectionRunFormat)


def write_details(details: Details) -> SelectionDetailsDirectoryFormat:
    folder = SelectionDetailsDirectoryFormat()
    features = details.features.rename_axis("id").reset_index().astype({"rank": "Int64"})
    write_tsv(features, folder.path / "features.tsv")
    if details.cohorts is not None:
        write_tsv(details.cohorts, folder.path / "cohorts.tsv")
    write_record(folder.path / "run.json", to_plain(details.run), FORMAT_VERSION)
    return folder


def read_details(folder: SelectionDetailsDirectoryFormat) -> Details:
    features = read_tsv(folder.path / "features.tsv", _TEXT_COLUMNS)
    features = features.set_index("id").astype({"rank": float})
    features, run = migrate_details(features, read_record(folder.path / "run.json"))
    path = folder.path / "cohorts.tsv"
    cohorts = read_tsv(path, _TEXT_COLUMNS) if path.exists() else None
    return Details(features, from_plain(SelectionRun, run), cohorts)


def read_features(folder: SelectionDetailsDirectoryFormat) -> pd.DataFrame:
    return read_details(folder).features


def read_metadata(folder: SelectionDetailsDirectoryFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_features(folder))
