"""The one wrapper around numba's compiler."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba.core.compiler import Compiler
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
    file, so kernels that call each other stay in one file. `options` go to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    options |= {"nogil": True, "error_model": "numpy", "pipeline_class": _AnnouncingCompiler}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return numba.njit(**options)(function)


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """The same for a function that only kernels call. It is compiled and cached within them."""
    register = register_jitable(error_model="numpy", **options)
    return register if function is None else register(function)


@cache
def _say_compiling() -> None:
    LOGGER.info("Compiling for this computer. That takes up to half a minute, on first use only.")


class _AnnouncingCompiler(Compiler):
    """numba's usual compiler. It is called only for a kernel that is not in the cache."""

    def define_pipelines(self) -> Any:
        _say_compiling()
        return super().define_pipelines()
