"""SampleData[Phenotypes]: the sample metadata inside a BIOM file, which FeatureTable drops."""

from typing import Any

import biom
import numpy as np
import pandas as pd
import qiime2
from q2_types.sample_data import SampleData
from qiime2.metadata.base import is_id_header
from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.study.columns import has_padded_twins

Phenotypes = SemanticType("Phenotypes", variant_of=SampleData.field["type"])


class BIOMPhenotypesV1Format(model.BinaryFileFormat):
    """A BIOM file, JSON or HDF5, with sample metadata. It is stored as it came."""

    def _validate_(self, level: str) -> None:
        read_phenotypes(self)


BIOMPhenotypesV1DirFmt = model.SingleFileDirectoryFormat(
    "BIOMPhenotypesV1DirFmt", "phenotypes.biom", BIOMPhenotypesV1Format
)


def read_phenotypes(file: BIOMPhenotypesV1Format) -> qiime2.Metadata:
    try:
        table = biom.load_table(str(file))
    except Exception as error:  # biom raises a dozen kinds, depending on where parsing stops.
        raise ValidationError(
            f"This is not a JSON or HDF5 BIOM file ({error}). A tab-separated metadata file needs "
            "no import: give it to --m-metadata-file as it is."
        ) from error

    records = [
        {name: _as_text(value) for name, value in (record or {}).items()}
        for record in table.metadata() or ()
    ]
    if not any(any(record.values()) for record in records):
        raise ValidationError(
            "This BIOM file holds no sample metadata. Give the study's metadata (mapping) file to "
            "--m-metadata-file instead, or add it to the table with `biom add-metadata`."
        )
    frame = pd.DataFrame(records, pd.Index(table.ids(), dtype=object, name="sample-id"))
    # QIIME 2 keeps names such as SampleID for the id column.
    frame.columns = [f"biom-{name}" if is_id_header(name.strip()) else name for name in frame]
    try:
        return qiime2.Metadata(frame.apply(_typed))
    except ValueError as error:
        raise ValidationError(
            f"QIIME 2 cannot use this file's sample metadata. Correct it in the file. {error}"
        ) from error


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | tuple | np.ndarray):
        return "; ".join(filter(None, map(_as_text, value))) or None
    if pd.isna(value):
        return None
    return (value.decode() if isinstance(value, bytes) else str(value)).strip() or None


def _typed(column: pd.Series) -> pd.Series:
    """Numeric where every value is a number, as in a metadata file: BIOM often stores text.

    Labels that differ only as text, such as 01 and 1, stay text.
    """
    present = column.notna()
    numbers = pd.to_numeric(column[present], errors="coerce").astype(float)
    if np.isfinite(numbers).all() and not has_padded_twins(column[present].unique()):
        return column.astype(float)
    return column.where(present, np.nan)
