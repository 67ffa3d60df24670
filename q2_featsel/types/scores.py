"""SelectionScores: a TSV for each table and a JSON for the run."""

from dataclasses import fields

import pandas as pd
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.evaluation.scores import EvaluationRun, Scores
from q2_featsel.records import from_plain
from q2_featsel.types.migrations import migrate_scores
from q2_featsel.types.records import check_record, read_record, write_record
from q2_featsel.types.tsv import read_header, read_tsv

FORMAT_VERSION = 2
_TABLES = [field.name for field in fields(Scores) if field.name != "record"]
_USERS_TEXT = ("id", "class", "predicted_class", "held_out", "trained_on")

SelectionScores = SemanticType("SelectionScores")


class ScoresRecordFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        check_record(self.path, FORMAT_VERSION)


class ScoresTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        if not {"selector", "protocol"} & set(read_header(self.path)):
            raise ValidationError("The header must have a column selector or protocol.")


def _table_file(name: str, optional: bool = False) -> model.File:
    return model.File(f"{name}.tsv", format=ScoresTableFormat, optional=optional)


class SelectionScoresDirectoryFormat(model.DirectoryFormat):
    folds = _table_file("folds")
    grid = _table_file("grid")
    estimates = _table_file("estimates")
    predictions = _table_file("predictions")
    roc = _table_file("roc")
    stability = _table_file("stability")
    frequencies = _table_file("frequencies")
    learning_curve = _table_file("learning_curve")
    timings = _table_file("timings")
    # Format 1 lacks these.
    measures = _table_file("measures", optional=True)
    precision_recall = _table_file("precision_recall", optional=True)
    calibration = _table_file("calibration", optional=True)
    confusion = _table_file("confusion", optional=True)
    cohorts = _table_file("cohorts", optional=True)
    run = model.File("run.json", format=ScoresRecordFormat)


def write_scores(scores: Scores) -> SelectionScoresDirectoryFormat:
    folder = SelectionScoresDirectoryFormat()
    for name in _TABLES:
        getattr(scores, name).to_csv(folder.path / f"{name}.tsv", sep="\t", index=False)
    write_record(folder.path / "run.json", scores.run, FORMAT_VERSION)
    return folder


def read_scores(folder: SelectionScoresDirectoryFormat) -> Scores:
    run = read_record(folder.path / "run.json")
    # The observed outcome is a class's name, where there are classes.
    text = (*_USERS_TEXT, "observed") if run["outcome"]["classes"] else _USERS_TEXT
    paths = {name: folder.path / f"{name}.tsv" for name in _TABLES}
    tables = {name: read_tsv(path, text) for name, path in paths.items() if path.exists()}
    tables, run = migrate_scores(tables, run)
    return Scores(from_plain(EvaluationRun, run), **tables)


def read_folds(folder: SelectionScoresDirectoryFormat) -> pd.DataFrame:
    return read_scores(folder).folds
