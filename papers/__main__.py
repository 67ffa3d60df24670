"""Rerun the experiments of the Fizzy and T2D papers, and set the results beside theirs."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from papers import fizzy, manual, simulations, t2d, transfer
from papers.cohorts import CHINESE, EUROPEAN
from papers.run import FULL, QUICK, AbsentTableError, Run
from q2_featsel.errors import InputError
from q2_featsel.visualizers.page import write_page
from q2_featsel.visualizers.parts import Paragraph, Part, Section
from tests.shared_data import DATA

EXPERIMENTS: dict[str, Callable[[Run], list[Part]]] = {
    "Fizzy: diet": fizzy.diet,
    "Fizzy: MetaHIT": fizzy.metahit,
    "Fizzy: run time": fizzy.run_times,
    "T2D: Chinese cohort": partial(t2d.accuracy, CHINESE),
    "T2D: European cohort": partial(t2d.accuracy, EUROPEAN),
    "T2D: between cohorts": transfer.between_cohorts,
    "T2D: simulations": simulations.simulations,
}
OPENING = (
    "The experiments of Ditzler et al. 2015 (Fizzy) and Cai et al. 2015 (T2D), rerun with "
    "q2-featsel and set beside the published results. Each section names its table. On any but "
    "the papers’ own, equal figures are not to be expected."
)


def reproduce(run: Run) -> None:
    opening = [Paragraph(OPENING, "answer")]
    if run.effort == QUICK:
        opening.append(Paragraph("This was a quick run: do not quote its figures.", "caution"))
    sections, complete = [Section("", opening)], True
    run.output.mkdir(parents=True, exist_ok=True)
    for title, experiment in EXPERIMENTS.items():
        print(title, flush=True)
        try:
            parts = experiment(run)
        except AbsentTableError as reason:
            print(f"  Not run: {reason}.", file=sys.stderr)
            parts, complete = [Paragraph(f"Not run: {reason}.", "caution")], False
        sections.append(Section(title, parts))
    write_page(run.output, "The two papers, rerun", sections)
    if complete and run.effort == FULL:
        manual.write_figures(run.output)


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m papers", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="the tables, laid out as docs/papers.md says; default: ../shared/data",
    )
    parser.add_argument("--output", type=Path, metavar="FOLDER", default=Path("paper-output"))
    parser.add_argument("--quick", action="store_true", help="few repeats, to see that all runs")
    arguments = parser.parse_args(words)
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    try:
        reproduce(Run(arguments.data or DATA, arguments.output, QUICK if arguments.quick else FULL))
    except InputError as error:
        sys.exit(str(error))
    print(f"Open {arguments.output / 'index.html'}")


if __name__ == "__main__":
    main()
