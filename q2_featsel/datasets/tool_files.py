"""Write one simulated study as MetaPhlAn, Kraken, HUMAnN, PICRUSt2 and LEfSe would have it."""

from pathlib import Path

import numpy as np
import pandas as pd

from q2_featsel.datasets.files import run_command, write_files
from q2_featsel.datasets.simulation import simulate

_SPECIES_PER_GENUS = 2


def write_tool_files(folder: str | Path) -> list[Path]:
    """Write the five tables and their metadata. Other data is never overwritten."""
    study = simulate(40, 64, 4, density=0.5, effect=0.7)
    counts = pd.DataFrame(study.table.toarray().T.astype(int), columns=study.sample_ids)
    groups = pd.Series(study.labels, counts.columns, name="group").rename_axis("sample-id")
    taxa = _with_sums(counts.set_axis([_lineage(number) for number in counts.index]))
    percent = (100 * taxa / counts.sum()).round(5)

    functions = pd.Index(counts.index // _SPECIES_PER_GENUS)
    strata = [f"PWY-{f}|g__Genus{f}.s__Species{n}" for n, f in enumerate(functions)]
    pathways = _with_sums(1.7 * counts.set_axis(strata)).round(4)
    pathways.loc["UNMAPPED"] = 2.0 * counts.sum()
    enzymes = counts.set_axis(
        pd.MultiIndex.from_arrays(
            ["EC:1.1.1." + functions.astype(str), "ASV" + counts.index.astype(str)],
            names=["function", "sequence"],
        )
    )
    texts = {
        "metaphlan.tsv": "#mpa_vJan21_CHOCOPhlAnSGB_202103\n" + _tsv(percent, "clade_name"),
        "kraken.tsv": _tsv(taxa, "#Classification").replace("k__", "d__"),
        "humann.tsv": _tsv(pathways.add_suffix("_Abundance"), "# Pathway"),
        "picrust2.tsv": _tsv(enzymes),
        "lefse.tsv": "\t".join(["group", *groups]) + "\n" + _tsv(percent, "subject_id"),
        "groups.tsv": _tsv(groups.to_frame()),
    }
    return write_files(folder, {name: text.encode() for name, text in texts.items()})


def _lineage(species: int) -> str:
    names = "Phylum", "Class", "Order", "Family", "Genus", "Species"
    numbers = species // _SPECIES_PER_GENUS ** np.arange(len(names))[::-1]
    levels = (f"{name[0].lower()}__{name}{n}" for name, n in zip(names, numbers, strict=True))
    return "|".join(["k__Bacteria", *levels])


def _with_sums(leaves: pd.DataFrame) -> pd.DataFrame:
    levels = leaves.index.str.split("|")
    sums = [
        leaves.groupby(levels.str[:end].str.join("|")).sum() for end in range(1, len(levels[0]))
    ]
    return pd.concat([*sums, leaves]).sort_index()


def _tsv(frame: pd.DataFrame, corner: str | None = None) -> str:
    return frame.to_csv(sep="\t", index_label=corner, lineterminator="\n")


if __name__ == "__main__":
    run_command(write_tool_files, "q2_featsel.datasets.tool_files", __doc__)
