"""The one wrapper around numba's compiler."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from q2_featsel.runtime import LOGGER

# For a kernel that allocates nothing. Counting references to the search's many arrays makes JMI
# up to four times slower. numba's switch for that is private, so it is used only if it exists.
WITHOUT_REFERENCE_COUNTS: dict[str, Any]
try:
    from numba.core.cpu import CPUTargetOptions

    WITHOUT_REFERENCE_COUNTS = {"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}
except ImportError:
    WITHOUT_REFERENCE_COUNTS = {}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function on first use, release the GIL, and keep the machine code on disk.

    Kernels are serial and run under a thread pool: numba's own parallel loops abort under
    two Python threads and in forked workers. The cache does not notice a change in another
    file, so kernels that call each other stay in one file.

    Parameters
    ----------
    function : callable, optional
        Left out in ``@kernel(**options)``.
    **options
        Handed to `numba.njit`.

    Returns
    -------
    callable
        The compiled function or, without `function`, a decorator.
    """
    if function is None:
        return partial(kernel, **options)
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return numba.njit(nogil=True, error_model="numpy", **options)(function)


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """The same for a function that only kernels call. It is compiled and cached within them."""
    register = register_jitable(error_model="numpy", **options)
    return register if function is None else register(function)


@cache
def _say_compiling() -> None:
    LOGGER.info("Compiling for this computer. That takes up to half a minute, on first use only.")


class _CompilationNotice(event.Listener):
    """numba's event API reports a compilation only when the cache lacks the function."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].__module__.startswith(__package__):
            _say_compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
