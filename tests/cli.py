"""The real command line, run inside the test process to spare its start-up."""

import shlex
import subprocess
import sys
from functools import cache

import click


@cache
def _root_command():
    from q2cli.__main__ import qiime
    from q2cli.core.cache import CACHE

    CACHE.refresh()
    return qiime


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
