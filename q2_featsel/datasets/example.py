"""The humanised-mouse diet study of Turnbaugh et al. 2009. CREDIT.txt has its source."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from q2_featsel.datasets.files import write_files

if TYPE_CHECKING:
    import biom

MOUSE_DIET = Path(__file__).with_name("mouse-diet")


@dataclass(frozen=True)
class Example:
    table: "biom.Table"
    metadata: pd.DataFrame
    taxonomy: pd.DataFrame


def load_mouse_diet() -> Example:
    """Counts of 10,172 OTUs in 139 faecal samples from 12 mice. Needs biom-format.

    The metadata has the columns `diet` (LF/PP, low in fat and rich in plant polysaccharides,
    or Western), `mouse` and `day`. Six mice change to the Western diet after day 21.
    """
    import biom

    return Example(
        table=biom.load_table(str(MOUSE_DIET / "table.biom")),
        metadata=pd.read_csv(MOUSE_DIET / "metadata.tsv", sep="\t", index_col=0),
        taxonomy=pd.read_csv(MOUSE_DIET / "taxonomy.tsv", sep="\t", index_col=0),
    )


def copy_mouse_diet(folder: str | Path) -> list[Path]:
    """Copy the study's files, with their credit and licence. Other data is never overwritten."""
    sources = sorted(MOUSE_DIET.iterdir())
    return write_files(folder, {source.name: source.read_bytes() for source in sources})
