"""A run's main figures, written into docs/papers.md."""

from pathlib import Path

import pandas as pd

from papers.cohorts import CHINESE, EUROPEAN
from validation.page import publish


def write_figures(output: Path) -> None:
    """From the tables that a complete run left in `output`."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(output / "data" / f"{name}.tsv", sep="\t")

    differences, taxa = read("fizzy-figure-2"), read("fizzy-table-4")
    remark = (
        f"Of Fig. 2's {len(differences)} OTUs, {differences['JMI rank here'].count()} are in JMI's "
        f"ranking with Fizzy's settings, and "
        f"{(differences['Published'] * differences['Here'] > 0).sum()} have the published sign. "
        f"Our table has {(taxa['Its OTUs here'] > 0).sum()} of LEfSe's {len(taxa)} published taxa "
        f"(Table 4); {(taxa['Selected here'] > 0).sum()} hold a selected OTU."
    )
    _publish("fizzy", read("fizzy-sizes"), ".0f", remark)

    aucs = {each.name: read(f"t2d-{each.name.lower()}") for each in (CHINESE, EUROPEAN)}
    _publish("accuracy", pd.concat(aucs, names=["Cohort"]).reset_index("Cohort"))

    # The paper gives one combination of selector and classifier: its best.
    across = read("t2d-cross-cohort").dropna().drop(columns=["Selector", "Classifier"])
    _publish("across", across)

    halves = [
        read(f"t2d-table-{number}")
        .set_index(["p", "ρ"])
        .rename(columns={"Published": f"Table {number}, published"})
        for number in (7, 6)
    ]
    _publish("simulations", pd.concat(halves, axis=1).reset_index().astype({"ρ": str}))


def _publish(name: str, table: pd.DataFrame, floats: str = ".2f", remark: str = "") -> None:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else format(value, floats if isinstance(value, float) else "")

    rows = [list(map(cell, row)) for row in table.itertuples(index=False)]
    publish("papers", name, list(table.columns), rows, remark)
