"""Tab-separated tables of features by samples, as profiling tools write them."""

import csv
import gzip
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import biom
import numpy as np
from biom.util import is_gzip
from qiime2.plugin import ValidationError
from scipy import sparse

from q2_featsel.errors import quote_some

# A spreadsheet's last row.
_SUMS = {"total", "totals", "sum", "grand total"}


@dataclass(frozen=True)
class Row:
    line: int
    # Stripped, and without the blank ones at the end.
    cells: list[str]

    def padded(self, width: int) -> list[str]:
        if len(self.cells) > width:
            raise ValidationError(
                f"Line {self.line:,} has {len(self.cells):,} cells, but the first row has "
                f"{width:,}. Give every column a sample name, and remove stray tabs."
            )
        return self.cells + [""] * (width - len(self.cells))


def open_text(path: str) -> IO[str]:
    return (gzip.open if is_gzip(path) else open)(path, "rt", encoding="utf-8-sig", newline="")


def read_rows(path: str) -> Iterator[Row]:
    """From the first line that has several cells: titles and versions come before it."""
    started = False
    try:
        with open_text(path) as file:
            reader = csv.reader(file, delimiter="\t")
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if len(cells) > (0 if started else 1):
                    started = True
                    yield Row(reader.line_num, cells)
    except (UnicodeError, csv.Error, OSError, EOFError) as error:
        raise ValidationError(
            f"This file cannot be read as text ({error}). Save it as tab-separated UTF-8. A BIOM "
            "file needs no --input-format."
        ) from error
    if not started:
        raise ValidationError(
            "No line of this file has cells separated by tabs. Give the tool's own table, or save "
            "it from the spreadsheet as tab-separated text."
        )


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def build_table(
    samples: Sequence[str], features: Iterable[tuple[str, Row, Sequence[str]]]
) -> biom.Table:
    """From each feature's id, its row, and its cells, one for each sample. It stays sparse."""
    _check_ids(samples, "sample")
    ids, places, values = [], [], []
    for name, row, cells in features:
        if name.casefold() in _SUMS:
            continue
        if not name:
            raise ValidationError(f"Line {row.line:,} has no feature name. Name it, or remove it.")
        numbers = _abundances(cells, row, samples)
        ids.append(name)
        places.append(np.flatnonzero(numbers).astype(np.int32))
        values.append(numbers[places[-1]])
    _check_ids(ids, "feature")
    pointers = np.cumsum([0, *map(len, places)])
    parts = np.concatenate(values), np.concatenate(places), pointers
    return biom.Table(sparse.csr_matrix(parts, (len(ids), len(samples))), ids, list(samples))


def _abundances(cells: Sequence[str], row: Row, samples: Sequence[str]) -> np.ndarray:
    try:
        numbers = np.array(cells, dtype=float)
    except ValueError:
        numbers = np.array([float(cell) if is_number(cell) else np.nan for cell in cells])
    faulty = ~(np.isfinite(numbers) & (numbers >= 0))
    if faulty.any():
        place = int(faulty.argmax())
        raise ValidationError(
            f"Line {row.line:,} ({quote_some(row.cells[:1])}) has {cells[place]!r} for sample "
            f"{samples[place]!r}. Abundances are numbers of at least 0, with a decimal point, and "
            "0 where a feature was not seen. A table with rows of metadata is read by "
            "--input-format LEfSeTSVFormat."
        )
    return numbers


def _check_ids(ids: Sequence[str], axis: str) -> None:
    if not ids or "" in ids:
        raise ValidationError(
            f"The table has no {axis}s, or one without a name. It needs a row of sample names, "
            "and under it a row for each feature."
        )
    if repeated := [name for name, times in Counter(ids).items() if times > 1]:
        remedy = " If the first row holds classes, use --input-format LEfSeTSVFormat."
        raise ValidationError(
            f"The {axis} names {quote_some(repeated, 3)} occur more than once. Make each unique."
            + (remedy if axis == "sample" else "")
        )
