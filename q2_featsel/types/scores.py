"""SelectionScores: a TSV for each table and a JSON for the run. FoldScores: some folds, as JSON."""

import json
from dataclasses import fields

import pandas as pd
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.evaluation.scores import Scores
from q2_featsel.types.records import check_record, write_record

FORMAT_VERSION = 1
_TABLES = [field.name for field in fields(Scores) if field.name != "run"]
_USERS_TEXT = ("id", "class", "held_out")

SelectionScores = SemanticType("SelectionScores")
FoldScores = SemanticType("FoldScores")


class ScoresRecordFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        check_record(self.path, FORMAT_VERSION)


class ScoresTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            header = set(file.readline().rstrip("\r\n").split("\t"))
        if not header & {"selector", "protocol"}:
            raise ValidationError("The header must have a column selector or protocol.")


def _table_file(name: str) -> model.File:
    return model.File(f"{name}.tsv", format=ScoresTableFormat)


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
    run = model.File("run.json", format=ScoresRecordFormat)


class FoldScoresDirectoryFormat(model.DirectoryFormat):
    records = model.File("records.json", format=ScoresRecordFormat)


def write_scores(scores: Scores) -> SelectionScoresDirectoryFormat:
    folder = SelectionScoresDirectoryFormat()
    for name in _TABLES:
        getattr(scores, name).to_csv(folder.path / f"{name}.tsv", sep="\t", index=False)
    write_record(folder.path / "run.json", scores.run, FORMAT_VERSION)
    return folder


def read_scores(folder: SelectionScoresDirectoryFormat) -> Scores:
    run = json.loads((folder.path / "run.json").read_bytes())
    text = (*_USERS_TEXT, *["observed"] * (run["metric"] == "auc"))
    return Scores(**{name: _read_table(folder, name, text) for name in _TABLES}, run=run)


def read_folds(folder: SelectionScoresDirectoryFormat) -> pd.DataFrame:
    return _read_table(folder, "folds", _USERS_TEXT)


def _read_table(
    folder: SelectionScoresDirectoryFormat, name: str, text: tuple[str, ...]
) -> pd.DataFrame:
    return pd.read_csv(
        folder.path / f"{name}.tsv",
        sep="\t",
        dtype=dict.fromkeys(text, object),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )


def write_part(part: dict) -> FoldScoresDirectoryFormat:
    folder = FoldScoresDirectoryFormat()
    write_record(folder.path / "records.json", part, FORMAT_VERSION)
    return folder


def read_part(folder: FoldScoresDirectoryFormat) -> dict:
    return json.loads((folder.path / "records.json").read_bytes())
