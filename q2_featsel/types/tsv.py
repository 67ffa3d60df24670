"""Tables as TSV files that read back exactly."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

_CELLS_AT_ONCE = 1_000_000
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns, without the index; a missing value is blank.

    Most of a wide table's cells are blank or repeat, so each distinct value is spelt only once.
    """
    step = max(1, _CELLS_AT_ONCE // frame.shape[1])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_quoted, frame.columns)) + "\n")
        for first in range(0, len(frame), step):
            cells = [_cells(column) for _, column in frame.iloc[first : first + step].items()]
            file.write("\n".join(map("\t".join, zip(*cells, strict=True))) + "\n")


def read_tsv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Only a blank is missing, so that ids such as NA and 0012 stay as they are."""
    return pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text_columns, object),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )


def read_header(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as file:
        return file.readline().rstrip("\r\n").split("\t")


def _cells(column: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(column)
    spell = repr if pd.api.types.is_numeric_dtype(column) else _quoted
    return np.array([*map(spell, distinct.tolist()), ""], dtype=object)[codes].tolist()


def _quoted(value: object) -> str:
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
