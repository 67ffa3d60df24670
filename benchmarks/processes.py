"""Starting commands, and the measurements of drivers/ours.py."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

CHILD = Path(__file__).with_name("drivers") / "ours.py"


def execute(command, **options):
    """Run a command to its end and return what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def measure(task, *arguments, **options):
    return json.loads(
        execute([sys.executable, CHILD, task, *arguments], **options).splitlines()[-1]
    )


def save_for_fit(table, folder):
    path = folder / "table.pickle"
    with path.open("wb") as file:
        pickle.dump((table.values, table.labels), file, protocol=5)
    return path
