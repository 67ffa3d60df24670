"""FoldScores: some of an evaluation's folds, as they pass between the steps of one run."""

import base64
import json
from typing import Any

import numpy as np
from qiime2.plugin import SemanticType, model

from q2_featsel.errors import InputError
from q2_featsel.evaluation.records import Part
from q2_featsel.records import from_plain, to_plain
from q2_featsel.types.records import read_record, write_record
from q2_featsel.types.scores import FORMAT_VERSION, ScoresRecordFormat

FoldScores = SemanticType("FoldScores")


class FoldScoresDirectoryFormat(model.DirectoryFormat):
    records = model.File("records.json", format=ScoresRecordFormat)


def write_part(part: Part) -> FoldScoresDirectoryFormat:
    folder = FoldScoresDirectoryFormat()
    write_record(folder.path / "records.json", to_plain(part, _packed), FORMAT_VERSION)
    return folder


def read_plain(folder: FoldScoresDirectoryFormat) -> dict:
    return read_record(folder.path / "records.json")


def read_part(folder: FoldScoresDirectoryFormat) -> Part:
    plain = json.loads((folder.path / "records.json").read_bytes(), object_hook=_unpacked)
    if plain["format_version"] < FORMAT_VERSION:
        raise InputError(
            "An earlier q2-featsel scored these folds, and they cannot be mixed with this one's. "
            "Run the command again with --no-recycle."
        )
    return from_plain(Part, plain)


def _packed(array: np.ndarray) -> Any:
    """Hundreds of thousands of predictions would take a second to write out in decimals."""
    if array.dtype.kind != "f":
        return array.tolist()
    return {
        "shape": array.shape,
        "float64": base64.b64encode(array.astype("<f8").tobytes()).decode(),
    }


def _unpacked(plain: dict[str, Any]) -> Any:
    if {"serves", "strata"} <= plain.keys():  # The name that 0.2 wrote.
        plain["used_by"] = plain.pop("serves")
    if plain.keys() != {"shape", "float64"} or not isinstance(plain["float64"], str):
        return plain
    return np.frombuffer(base64.b64decode(plain["float64"]), "<f8").reshape(plain["shape"])
