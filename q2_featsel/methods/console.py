"""What an action prints while it runs."""

import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import qiime2.core.exceptions

from q2_featsel.methods.interrupts import lost_interrupts_repeated
from q2_featsel.runtime import LOGGER, progress


@contextmanager
def running() -> Iterator[None]:
    """Progress goes to standard output, which the command line shows under --verbose."""
    handler, level = logging.StreamHandler(sys.stdout), LOGGER.level
    if not LOGGER.handlers:
        LOGGER.addHandler(handler)
        LOGGER.setLevel(level or logging.INFO)
    try:
        with lost_interrupts_repeated():
            yield
    finally:
        if handler in LOGGER.handlers:
            LOGGER.removeHandler(handler)
            LOGGER.setLevel(level)


def tell(notices: Iterable[str]) -> None:
    """Recent command lines show the framework's own kind of warning even without --verbose."""
    shown = getattr(qiime2.core.exceptions, "RachisWarning", None)
    for notice in notices:
        if shown is None:
            progress(notice)
        else:
            warnings.warn(notice, shown, stacklevel=2)
