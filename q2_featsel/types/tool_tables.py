"""The merged tables of MetaPhlAn, Kraken, HUMAnN and PICRUSt2, as they are written."""

import re
from itertools import chain

import biom
import numpy as np
import pandas as pd
from q2_types.feature_table import BIOMV210Format
from qiime2.plugin import ValidationError, model
from scipy import sparse

from q2_featsel import __version__
from q2_featsel.types.sheets import Row, build_table, is_number, open_text, read_rows

_ANNOTATIONS = {"ncbi_tax_id", "clade_taxid", "description", "taxonomy"}
_HUMANN_UNITS = re.compile(r"_(Abundance|Coverage)(-\w+)*$")
_STRATUM = "sequence"
_CONTRIBUTIONS = ["sample", "function", "taxon", "taxon_function_abun"]


class ToolTableFormat(model.BinaryFileFormat):
    """Tab-separated, and gzipped or not. All its lines are checked as it is converted."""

    def _validate_(self, level: str) -> None:
        next(read_rows(str(self)))


class MetaPhlAnTSVFormat(ToolTableFormat):
    """The output of merge_metaphlan_tables.py."""


class KrakenMpaTSVFormat(ToolTableFormat):
    """Kraken or Bracken reports in MetaPhlAn's style, merged as by combine_mpa.py."""


class HUMAnNTSVFormat(ToolTableFormat):
    """The output of humann_join_tables."""


class PICRUSt2TSVFormat(ToolTableFormat):
    """PICRUSt2's unstratified, stratified or contributional table."""


def read_metaphlan(file: MetaPhlAnTSVFormat) -> BIOMV210Format:
    return write_biom(_read_wide(str(file)))


def read_kraken(file: KrakenMpaTSVFormat) -> BIOMV210Format:
    return write_biom(_read_wide(str(file)))


def read_humann(file: HUMAnNTSVFormat) -> BIOMV210Format:
    return write_biom(_read_wide(str(file), _HUMANN_UNITS))


def read_picrust(file: PICRUSt2TSVFormat) -> BIOMV210Format:
    path = str(file)
    header = next(read_rows(path))
    if set(_CONTRIBUTIONS) <= set(header.cells):
        return write_biom(_with_totals(_read_contributions(path, header)))
    table = _read_wide(path)
    return write_biom(_with_totals(table) if _STRATUM in header.cells[1:3] else table)


def write_biom(table: biom.Table) -> BIOMV210Format:
    file = BIOMV210Format()
    with file.open() as opened:
        table.to_hdf5(opened, generated_by=f"q2-featsel {__version__}")
    return file


def _read_wide(path: str, suffix: re.Pattern[str] | None = None) -> biom.Table:
    rows = read_rows(path)
    header = next(rows)
    # MetaPhlAn 2 repeats its command's name under the samples.
    rows = (row for row in rows if not row.cells[0].startswith("#"))
    first = next(rows, header)
    _check_header(header, first)
    # R leaves out the name of the first column.
    names = ["", *header.cells] if len(first.cells) == len(header.cells) + 1 else header.cells
    named_by = [0, *(place for place in (1, 2) if names[place : place + 1] == [_STRATUM])]
    places = [
        place
        for place, name in enumerate(names)
        if place not in named_by and name.casefold() not in _ANNOTATIONS
    ]

    def feature(row: Row) -> tuple[str, Row, list[str]]:
        cells = row.padded(len(names))
        return "|".join(cells[place] for place in named_by), row, [cells[p] for p in places]

    samples = [suffix.sub("", names[place]) if suffix else names[place] for place in places]
    return build_table(samples, map(feature, rows if first is header else chain([first], rows)))


def _check_header(header: Row, first: Row) -> None:
    name, *rest = header.cells
    lacks_names = re.match(r"[a-z]__|\S+\|", name) and all(map(is_number, rest))
    # A Kraken report starts each line with a percentage, and ends it with a name.
    is_report = is_number(name) and not is_number(first.cells[-1])
    if lacks_names or is_report or "relative_abundance" in rest:
        raise ValidationError(
            f"Line {header.line:,} does not name samples: this looks like one sample's profile, or "
            "a table without its first row. Merge the samples with merge_metaphlan_tables.py or, "
            "for Kraken, with KrakenTools' kreport2mpa.py --display-header and combine_mpa.py."
        )


def _read_contributions(path: str, header: Row) -> biom.Table:
    *names, amount = _CONTRIBUTIONS
    types = dict.fromkeys(names, "category") | {amount: "float64"}
    try:
        with open_text(path) as file:
            frame = pd.read_csv(
                file, sep="\t", skiprows=header.line - 1, usecols=_CONTRIBUTIONS, dtype=types,
                na_filter=False,
            )  # fmt: skip
    except ValueError as error:
        raise ValidationError(
            f"Column {amount!r} must hold a number on every line: {error}"
        ) from error
    if frame.empty:
        raise ValidationError("The table has no line under its header. Check the PICRUSt2 run.")
    rows, strata = pd.MultiIndex.from_frame(frame[names[1:]]).factorize()
    samples = frame["sample"].cat
    matrix = sparse.csr_matrix((frame[amount], (rows, samples.codes)))
    return biom.Table(matrix, ["|".join(pair) for pair in strata], list(samples.categories))


def _with_totals(strata: biom.Table) -> biom.Table:
    """PICRUSt2 keeps them in another file. With both, `level` chooses, as it does for HUMAnN."""
    ids = list(strata.ids("observation"))
    owners, functions = pd.factorize(pd.Index([name.rpartition("|")[0] for name in ids]))
    sums = sparse.csr_matrix((np.ones(len(ids)), (owners, np.arange(len(ids)))))
    matrix = sparse.vstack([sums @ strata.matrix_data, strata.matrix_data], format="csr")
    return biom.Table(matrix, [*functions, *ids], strata.ids())
