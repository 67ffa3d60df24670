"""LEfSe's input: rows of metadata, then rows of features, with a column for each sample."""

import re
from itertools import chain, islice

import biom
from q2_types.feature_table import BIOMV210Format
from qiime2.metadata.base import is_id_header
from qiime2.plugin import ValidationError

from q2_featsel.types.phenotypes import BIOMPhenotypesV1Format
from q2_featsel.types.sheets import Row, build_table, is_number, read_rows
from q2_featsel.types.tool_tables import ToolTableFormat, write_biom

_MOST_METADATA_ROWS = 100
_USUAL_NAME = re.compile(
    r"((host|sub)[\W_]?)?(class|group|subject|patient|sample|individual|id|label|status|age|sex"
    r"|gender|bmi|ph|visit|time|day|week|batch|site)([\W_]?(id|name|no|number|point|years|s))?",
    re.IGNORECASE,
)
_NO_VALUE = {"", "na", "n/a", "nd", "null"}


class LEfSeTSVFormat(ToolTableFormat):
    """The file that LEfSe's format_input.py takes, with features in rows."""


def read_lefse_table(file: LEfSeTSVFormat) -> BIOMV210Format:
    return write_biom(_read(str(file))[0])


def read_lefse_labels(file: LEfSeTSVFormat) -> BIOMPhenotypesV1Format:
    table, labels = _read(str(file))
    if not labels:
        raise ValidationError(
            "This table has no row of metadata above its features. Give the study's metadata file "
            "to --m-metadata-file instead."
        )
    table.add_metadata(
        {
            sample: {name: cells[place] for name, cells in labels.items()}
            for place, sample in enumerate(table.ids())
        }
    )
    result = BIOMPhenotypesV1Format()
    result.path.write_text(table.to_json("q2-featsel"), encoding="utf-8")
    return result


def _read(path: str) -> tuple[biom.Table, dict[str, list[str]]]:
    rows = read_rows(path)
    top = list(islice(rows, 2 * _MOST_METADATA_ROWS))
    width, n_labels = max(len(row.cells) for row in top), _count_metadata_rows(top)
    labels = {row.cells[0]: row.padded(width)[1:] for row in top[:n_labels]}
    if len(labels) < n_labels:
        raise ValidationError("Two rows of metadata have the same name. Rename one of them.")
    samples = _sample_ids(labels, width - 1)
    features = ((row.cells[0], row, row.padded(width)[1:]) for row in chain(top[n_labels:], rows))
    labels = {
        name or "class": cells
        for name, cells in labels.items()
        if cells != samples or (name and not is_id_header(name))
    }
    return build_table(samples, features), labels


def _count_metadata_rows(top: list[Row]) -> int:
    """LEfSe is told their number. Here they reach the last row of text, or a few numeric more."""
    texts = [place for place, row in enumerate(top[:_MOST_METADATA_ROWS]) if _holds_text(row)]
    count = max(texts, default=0) + 1
    fractions = sum(not _holds_whole_numbers(row) for row in top[count:]) > len(top[count:]) / 2
    roots = {row.cells[0].partition("|")[0] for row in top if "|" in row.cells[0]}
    for row in top[count:]:
        # A feature that is nowhere, or everything, is whole too.
        varies = len(set(_numbers(row))) > 1 and row.cells[0] not in roots
        codes = fractions and varies and _holds_whole_numbers(row)
        if not (codes or _USUAL_NAME.fullmatch(row.cells[0])):
            break
        count += 1
    return count


def _holds_text(row: Row) -> bool:
    cells = [cell for cell in row.cells[1:] if cell.casefold() not in _NO_VALUE]
    # A decimal comma makes a faulty feature, not a label.
    return sum(not is_number(cell.replace(",", ".")) for cell in cells) > len(cells) / 2


def _numbers(row: Row) -> list[float]:
    return [float(cell) for cell in row.cells[1:] if is_number(cell)]


def _holds_whole_numbers(row: Row) -> bool:
    return all(number.is_integer() for number in _numbers(row))


def _sample_ids(labels: dict[str, list[str]], n_samples: int) -> list[str]:
    """The first row that tells all samples apart and is no measurement; else their places."""
    for name, cells in labels.items():
        is_id = not name or re.search(r"id$|sample|subject", name, re.IGNORECASE)
        if len(set(cells) - {""}) == n_samples and (is_id or not all(map(is_number, cells))):
            return cells
    return [f"sample-{place + 1:0{len(str(n_samples))}}" for place in range(n_samples)]
