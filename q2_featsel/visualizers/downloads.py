"""The data behind figures and tables, as JSON values and as TSV files."""

import csv
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def plain(value: Any) -> Any:
    """The same value in JSON's own types. What is missing or infinite becomes None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value


def rounded(data: pd.DataFrame, digits: int = 5) -> pd.DataFrame:
    """With so many significant digits: the others would be most of a large file."""
    floats = data.select_dtypes(float)
    return data.assign(
        **{name: [float(f"{x:.{digits}g}") for x in floats[name].tolist()] for name in floats}
    )


def plain_rows(data: pd.DataFrame) -> list[list[Any]]:
    return [plain(row) for row in data.itertuples(index=False, name=None)]


def write_tsv(path: Path, columns: list[str], rows: list[list[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerows([_as_text(cell) for cell in row] for row in [columns, *rows])


def write_json(path: Path, columns: list[str], rows: list[list[Any]]) -> None:
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    path.write_text(json.dumps(records, ensure_ascii=False), encoding="utf-8")


def _as_text(cell: Any) -> Any:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
