"""Copy the example data into a folder, as files that `qiime tools import` takes."""

import argparse

from q2_featsel.datasets.example import copy_mouse_diet


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m q2_featsel.datasets", description=__doc__)
    parser.add_argument("folder", help="made if it does not exist")
    try:
        print(*copy_mouse_diet(parser.parse_args().folder), sep="\n")
    except OSError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
