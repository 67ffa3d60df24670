"""The real command line, run inside the test process to spare its start-up."""

import shlex
import subprocess
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import click

# q2cli was renamed in 2026.
PACKAGE = "rachis_cli" if find_spec("rachis_cli") else "q2cli"


@cache
def _root_command():
    import_module(f"{PACKAGE}.core.cache").CACHE.refresh()
    return import_module(f"{PACKAGE}.__main__").qiime


def commands(script):
    """The words of each command in a shell script with no pipes or variables."""
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def run(words):
    if words[0] != "qiime":
        program = sys.executable if words[0] == "python" else words[0]
        subprocess.run([program, *words[1:]], check=True)
        return
    try:
        status = _root_command()(words[1:], standalone_mode=False)
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    assert not status, shlex.join(words)
