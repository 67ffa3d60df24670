"""Writing example files into a user's folder."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path


def write_files(folder: str | Path, contents: Mapping[str, bytes]) -> list[Path]:
    """By name. The folder is made if need be, and other data is never overwritten."""
    paths = {Path(folder, name): content for name, content in contents.items()}
    for path, content in paths.items():
        if path.exists() and path.read_bytes() != content:
            raise FileExistsError(f"{path} holds other data. Move it, or name another folder.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, content in paths.items():
        path.write_bytes(content)
    return list(paths)


def run_command(write: Callable[[str], list[Path]], module: str, description: str | None) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("folder", help="made if it does not exist")
    try:
        print(*write(parser.parse_args().folder), sep="\n")
    except OSError as error:
        parser.exit(1, f"{error}\n")
