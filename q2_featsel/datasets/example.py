"""The humanised-mouse diet study of Turnbaugh et al. 2009. CREDIT.txt has its source."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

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
    copies = {source: Path(folder, source.name) for source in sorted(MOUSE_DIET.iterdir())}
    for source, copy in copies.items():
        if copy.exists() and copy.read_bytes() != source.read_bytes():
            raise FileExistsError(f"{copy} holds other data. Move it, or name another folder.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(source, copy) for source, copy in copies.items()]
