"""Real tables from an optional folder: `../shared/data`, or the one that FEATSEL_DATA names.

Each table's folder holds table.biom and metadata.tsv, and may hold taxonomy.tsv.
"""

import os
from functools import cache, cached_property
from pathlib import Path

import pandas as pd
import pytest
from scipy import sparse

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = Path(os.environ.get("FEATSEL_DATA", SHARED / "data"))


def require(path):
    """`path`, or a skipped test where it is absent."""
    if not path.exists():
        pytest.skip(f"the optional data {path} is absent", allow_module_level=True)
    return path


class RealTable:
    """Shared between tests: copy a part before changing it."""

    def __init__(self, folder):
        import biom  # Here, so that the other tests of a file run without it.

        self.folder = folder
        self.biom = biom.load_table(str(folder / "table.biom"))
        self.table = sparse.csc_array(self.biom.matrix_data.T, dtype=float)
        self.sample_ids = self.biom.ids("sample").astype(object)
        self.feature_ids = self.biom.ids("observation").astype(object)

    @cached_property
    def frame(self):
        return pd.DataFrame(self.table.toarray(), self.sample_ids, self.feature_ids)

    @cached_property
    def metadata(self):
        """In the table's order of samples. Blank cells are NaN."""
        frame = self._read("metadata.tsv")
        numeric = frame.columns[frame.reindex(["#q2:types"]).iloc[0] == "numeric"]
        return frame.loc[self.sample_ids].astype(dict.fromkeys(numeric, float))

    @cached_property
    def taxonomy(self):
        return self._read("taxonomy.tsv") if (self.folder / "taxonomy.tsv").exists() else None

    def _read(self, name):
        frame = pd.read_csv(
            self.folder / name, sep="\t", dtype=str, keep_default_na=False, na_values=[""]
        )
        return frame.set_index(frame.columns[0])


@cache
def load(name):
    return RealTable(require(DATA / name))
