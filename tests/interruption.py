"""Ctrl-C as a terminal sends it: to a command and to the processes that it started."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

LOOPBACK = Path(__file__).with_name("parsl-loopback.toml")
PATIENCE = 120


@dataclass(frozen=True)
class Ending:
    seconds: float
    printed: str
    survivors: list


def interrupt(command, folder, seconds_of_work, before_press=None):
    """Run a `qiime` command, and press Ctrl-C once, when it has worked for so long."""
    # A shell ignores Ctrl-C in background jobs, and commands started from here would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    log = folder / "printed.txt"
    with log.open("w") as file:
        process = subprocess.Popen(
            [*command, "--verbose"],
            cwd=folder,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    signal.signal(signal.SIGINT, previous)
    try:
        _wait_for(lambda: process.poll() is not None or _is_working(folder))
        time.sleep(seconds_of_work)
        if before_press:
            before_press(_started_by(process))
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        pressed = time.perf_counter()
        _wait_for(lambda: not _started_by(process))
        return Ending(time.perf_counter() - pressed, log.read_text(), _started_by(process))
    finally:
        for survivor in _started_by(process):
            survivor.kill()
        process.wait()


def _is_working(folder):
    """Whether the command, or one of Parsl's workers, has reported progress."""
    logs = [folder / "printed.txt", *folder.glob("runinfo/**/*.sh.out")]
    return any(word in log.read_text() for log in logs for word in ("Selecting from", "Part "))


def _started_by(process):
    found = []
    for other in psutil.process_iter():
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                found.append(other)
    return found


def _wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
