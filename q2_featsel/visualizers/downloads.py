"""The data behind figures and tables, as JSON values and as TSV files."""

import csv
import io
import json
import math
import re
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


def plain_rows(data: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(zip(*(_plain_column(values) for _, values in data.items()), strict=True))


def _plain_column(values: pd.Series) -> list[Any]:
    cells = values.astype(object).where(values.notna() & ~values.isin([np.inf, -np.inf]), None)
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells.tolist()]


def tsv_bytes(data: pd.DataFrame, digits: int | None = None) -> bytes:
    """The table as a TSV, with every digit of its numbers unless told how many."""

    def texts(values: pd.Series) -> list[Any]:
        if values.dtype.kind == "f" and digits:
            return ["" if x != x else f"{x:.{digits}g}" for x in values.tolist()]
        cells = _plain_column(values)
        return cells if values.dtype.kind in "fiu" else list(map(_as_text, cells))

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(_as_text(str(name)) for name in data.columns)
    writer.writerows(zip(*(texts(values) for _, values in data.items()), strict=True))
    return text.getvalue().encode()


def json_bytes(data: pd.DataFrame) -> bytes:
    columns = list(map(str, data.columns))
    records = [dict(zip(columns, row, strict=True)) for row in plain_rows(data)]
    return json.dumps(records, ensure_ascii=False, separators=(",", ":")).encode()


def _as_text(cell: Any) -> Any:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
